"""Columns that are set apart by spaces, as programs print them and R's write.table saves them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, zip_longest

from holdwater.errors import HoldwaterError, counted
from holdwater.io.footer import FOOTNOTE
from holdwater.io.header import is_value

Split = Callable[[str], list[str]]
_QUOTED = r'"(?:[^"]|"")*"'
# What a cell is, if any white space ends it, or only two spaces do, or each single space does.
_WORDS = re.compile(rf"{_QUOTED}(?!\S)|\S+")
_PHRASES = re.compile(rf"{_QUOTED}(?!\S| \S)|\S+(?:(?!(?<=\d) -?[\d.]+(?!\S)) \S+)*")
_MAYBE_EMPTY = re.compile(rf"(?:^| )({_QUOTED}(?!\S)|[^ \n]*)")
_NUMBER = re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?")
_RULE = re.compile(r"[-=+\s]*[-=]{3}[-=+\s]*")


@dataclass(frozen=True)
class Spacing:
    split: Split
    width: int
    agreement: float  # the share of the first lines that have that many cells

    def tabbed(self, lines: Iterable[str], name: str, before: int) -> Iterator[str]:
        """The lines with tabs between their cells."""
        started = False
        for number, line in enumerate(lines, before + 1):
            cells = self.split(line) if _has_cells(line) else []
            if not cells or len(cells) == self.width or (not started and self.heads(cells)):
                started = started or bool(cells)
                yield "\t".join(cells) + "\n"
            elif not started or FOOTNOTE.match(line):
                yield " ".join(line.replace('"', "").split()) + "\n"
            else:
                # Filling a short row would move its cells into the wrong columns.
                raise HoldwaterError(
                    f"Line {number:,} of {name} has {counted(len(cells), 'cell')} between spaces, "
                    f"but the others have {self.width:,}. Write NA for an empty cell, and put "
                    "quotes around one that holds spaces."
                )

    def heads(self, cells: list[str]) -> bool:
        """Whether these could name the columns. A column of row names may have no name."""
        if len(cells) == self.width - 1 and (len(cells) > 1 or cells[0].startswith('"')):
            return not all(map(is_value, cells))
        return len(cells) == self.width


def _has_cells(line: str) -> bool:
    return not line.isspace() and not _RULE.fullmatch(line)


def are_numbers(cells: Iterable[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return 2 * sum(_NUMBER.fullmatch(cell) is not None for cell in filled) > len(filled)


def find_spacing(head: list[str]) -> Spacing | None:
    """The way of splitting that gives most lines the same number of cells, two or more."""
    lines = list(filter(_has_cells, head))
    if not lines:
        return None
    splits: list[Split] = [_words, _PHRASES.findall]
    # Of splits that do equally well the first is taken: by position, if the lines end together.
    is_flush = len({len(line.rstrip()) for line in lines}) == 1
    if by_position := _by_position(lines):
        splits.insert(0 if is_flush else 1, by_position)
    # A header that is padded with spaces does not have empty cells.
    if "  " not in lines[0]:
        splits.append(_MAYBE_EMPTY.findall)
    found = []
    for split in splits:
        width, count = Counter(len(split(line)) for line in reversed(lines)).most_common(1)[0]
        if width > 1:
            found.append(Spacing(split, width, count / len(lines)))
    return max(found, key=lambda spacing: spacing.agreement, default=None)


def _words(line: str) -> list[str]:
    """Scientific files often hold their header in a comment."""
    return _WORDS.findall(line.removeprefix("# "))


def _by_position(lines: list[str]) -> Split | None:
    """Cutting where every line has a space, if that gives columns with names above them."""
    if any("\t" in line or '"' in line for line in lines) or not any(
        "  " in each for each in lines
    ):
        return None
    used = "".join(" x"[bool("".join(each).strip())] for each in zip_longest(*lines, fillvalue=""))
    spans = [match.span() for match in re.finditer("x+", used)]
    columns = [[line[start:end].strip() for line in lines] for start, end in spans]
    if not all(map(_is_one_column, columns)):
        return None
    cuts = [
        end
        for ((_, end), left), ((start, _), right) in pairwise(zip(spans, columns, strict=True))
        if start - end > 1 or not _are_halves(left, right)
    ]
    return partial(_cut, cuts) if all(_cut(cuts, lines[0])[1:]) else None


def _is_one_column(cells: list[str]) -> bool:
    spaced = [cell for cell in cells if " " in cell]
    return not any("  " in cell or all(map(_NUMBER.fullmatch, cell.split())) for cell in spaced)


def _are_halves(left: list[str], right: list[str]) -> bool:
    """Of a name such as 'unit price', or of cells such as '2024-01-31 10:00' under one name."""
    if not (any(left[1:]) and any(right[1:])):
        return True
    return not (left[0] and right[0]) and not (are_numbers(left[1:]) or are_numbers(right[1:]))


def _cut(cuts: list[int], line: str) -> list[str]:
    if any(line[at : at + 1].strip() for at in cuts) or FOOTNOTE.match(line):
        return _PHRASES.findall(line)
    return [line[start:end].strip() for start, end in pairwise([0, *cuts, len(line)])]


def is_spaced(head: list[str], spacing: Spacing, separator: str) -> bool:
    """Whether spaces part the columns, and not the separator that the lines otherwise suggest."""
    lines = list(filter(_has_cells, head))
    first = next(at for at, line in enumerate(lines) if spacing.heads(spacing.split(line)))
    names, *rows = map(spacing.split, lines := lines[first:])
    rows = [cells for cells in rows if len(cells) == spacing.width]
    if not rows or len(rows) < 0.8 * (len(lines) - 1):
        return False
    bare = [re.sub(_QUOTED, "", line) for line in lines]
    if separator == "\t" and "\t" in bare[-1]:
        return all(re.search(r"\d {2,}[-.\d]", line) for line in bare[1:])
    # A comma between digits may be a decimal mark.
    parted = sum(separator in re.sub(r"(?<=\d),(?=\d)", "", line) for line in bare)
    if separator in bare[0] or 2 * parted > len(lines):
        return False
    # Otherwise this may be one column of phrases.
    has_numbers = any(map(are_numbers, zip(*rows, strict=True)))
    is_quoted = all(name.startswith('"') for name in names)
    return (is_quoted or has_numbers) and (first == 0 or not any(map(is_value, names)))
