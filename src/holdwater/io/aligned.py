"""Columns that are set apart by spaces, as programs print them and R's write.table saves them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from holdwater.errors import HoldwaterError, counted
from holdwater.io.footer import FOOTNOTE
from holdwater.io.header import is_value

_QUOTED = r'"(?:[^"]|"")*"'
# What a cell is, if any white space ends it, or only two spaces do, or each single space does.
_WORDS = re.compile(rf"{_QUOTED}(?!\S)|\S+")
_PHRASES = re.compile(rf"{_QUOTED}(?!\S| \S)|\S+(?: \S+)*")
_MAYBE_EMPTY = re.compile(rf"(?:^| )({_QUOTED}(?!\S)|[^ \n]*)")
_NUMBER = re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?")
_RULE = re.compile(r"[-=+\s]*[-=]{3}[-=+\s]*")


@dataclass(frozen=True)
class Spacing:
    cell: re.Pattern[str]
    width: int
    agreement: float  # the share of the first lines that have that many cells

    def tabbed(self, lines: Iterable[str], name: str, before: int) -> Iterator[str]:
        """The lines with tabs between their cells."""
        started = False
        for number, line in enumerate(lines, before + 1):
            cells = self.cell.findall(line) if _has_cells(line) else []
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


def find_spacing(head: list[str]) -> Spacing | None:
    """The way of splitting that gives most lines the same number of cells, two or more."""
    lines, found = list(filter(_has_cells, head)), []
    for cell in (_WORDS, _PHRASES, _MAYBE_EMPTY) if lines else ():
        widths = Counter(len(cell.findall(line)) for line in reversed(lines))
        width, count = widths.most_common(1)[0]
        # Lines of one length, padded with spaces, are not rows of empty cells.
        if width > 1 and not (cell is _MAYBE_EMPTY and "  " in lines[0]):
            found.append(Spacing(cell, width, count / len(lines)))
    return max(found, key=lambda spacing: spacing.agreement, default=None)


def is_spaced(head: list[str], spacing: Spacing, separator: str) -> bool:
    """Whether spaces part the columns, and not the separator that the lines otherwise suggest."""
    lines = [line for line in head if _has_cells(line)]
    first = next(at for at, line in enumerate(lines) if spacing.heads(spacing.cell.findall(line)))
    lines = lines[first:]
    rows = [
        cells for line in lines[1:] if len(cells := spacing.cell.findall(line)) == spacing.width
    ]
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
    has_numbers = any(
        2 * sum(map(bool, map(_NUMBER.fullmatch, cells))) > len(rows)
        for cells in zip(*rows, strict=True)
    )
    is_quoted = all(cell.startswith('"') for cell in spacing.cell.findall(lines[0]))
    is_named = not any(map(is_value, spacing.cell.findall(lines[0])))
    return (is_quoted or has_numbers) and (is_named or first == 0)
