"""CSV and its kin, read block by block into strings."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import IO

import polars as pl

from holdwater.errors import HoldwaterError, counted
from holdwater.io.aligned import are_numbers, find_spacing, is_spaced
from holdwater.io.csv_escaping import unguard
from holdwater.io.sources import read_lines
from holdwater.io.table import ReadOptions, Table, check_width
from holdwater.io.table_bounds import HEAD_ROWS, TableBounds, find_bounds
from holdwater.io.table_rows import tidy_tables
from holdwater.limits import MOST_CELL_LENGTH

# A block that fits the processor's cache parses twice as fast; a wide table needs a larger one.
BLOCK_CHARACTERS, _CHARACTERS_PER_COLUMN = 2**18, 2**11
_HEAD_CHARACTERS = 4 * 2**20
_SAMPLE_CHARACTERS = 20_000
_SEPARATORS = [",", ";", "\t", "|"]
_R_CELL = re.compile(r'"(?:""|[^"])*+"|[^",;\s]+')


def read_delimited(text: IO[str], name: str, options: ReadOptions) -> Iterator[Table]:
    lines = read_lines(text, name)
    skipped = sum(1 for _ in islice(lines, max((options.header_row or 1) - 1, 0)))
    head = _take(lines, _HEAD_CHARACTERS, HEAD_ROWS)
    separator = options.separator or _detect_separator(head)
    check_width(max((line.count(separator) for line in head if '"' not in line), default=0), name)
    if is_from_r := _has_quoted_row_names(head):
        head, lines = list(map(_unescaped, head)), map(_unescaped, lines)
    lines = chain(head, lines)
    # Most files show their separator in every line, and need no search for columns of spaces.
    is_plain = separator != "\t" and all(separator in line for line in head[:3])
    may_be_spaced = separator == " " or not (options.separator or is_plain)
    spacing = find_spacing(head) if may_be_spaced else None
    if spacing and (separator == " " or is_spaced(head, spacing, separator)):
        lines, separator = spacing.tabbed(lines, name, skipped), " "
    parser = _Parser(lines, name, separator)
    rows, ends = parser.records(list(islice(lines, len(head))), skipped)
    header = None if options.header_row is None else min(options.header_row, 1) - 1
    if header != -1:
        _name_row_names(rows, separator, is_from_r)
    bounds = find_bounds(rows, name, header, ragged=True)

    def blocks(rows: list[list[str]], ends: list[int], line: int) -> Iterator[pl.DataFrame]:
        yield parser.frame(rows, ends, bounds)
        size = max(BLOCK_CHARACTERS, _CHARACTERS_PER_COLUMN * bounds.width)
        while block := _take(lines, size, size):
            rows, ends = parser.records(block, line)
            yield parser.frame(rows, ends, bounds)
            line = ends[-1]

    body = blocks(rows[bounds.first_row :], ends[bounds.first_row :], ends[-1])
    for table in tidy_tables(body, bounds, name):
        yield replace(table, separator=separator)


def _take(lines: Iterator[str], characters: int, most: int) -> list[str]:
    taken = []
    for line in islice(lines, most):
        taken.append(line)
        if (characters := characters - len(line)) <= 0:
            break
    return taken


def _detect_separator(head: list[str]) -> str:
    filled = (line[:_SAMPLE_CHARACTERS] for line in head if line.strip())
    sample = "".join(_take(filled, _SAMPLE_CHARACTERS, HEAD_ROWS))
    if not any(other in sample for other in _SEPARATORS[1:]):
        # There is nothing to choose, and the detector takes longer to import than a file to read.
        return ","
    import clevercsv

    dialect = clevercsv.Detector().detect(sample.replace("\0", ""), delimiters=_SEPARATORS)
    return (dialect and dialect.delimiter) or ","


def _has_quoted_row_names(head: list[str]) -> bool:
    """Whether this is from R's write.table, which quotes names and leaves the header one short."""
    if len(head) < 2 or not all(line.startswith('"') for line in head[:2]):
        return False
    header, row = (_R_CELL.findall(re.sub(r'\\"+', "", line)) for line in head[:2])
    return len(row) > len(header)


def _unescaped(line: str) -> str:
    """R puts a backslash before a quote inside a cell."""
    return re.sub(r'\\"(?![,;\t\n])', '""', line) if "\\" in line else line


def _name_row_names(rows: list[list[str]], separator: str, is_quoted: bool) -> None:
    """Give a header the empty cell that R's write.table leaves out above the row names."""
    filled = [row for row in rows if row and not row[0].startswith("#")]
    if len(filled) < 2:
        return
    header, *body = filled
    is_one_short = all(len(row) == len(header) + 1 for row in body)
    has_row_names = len({row[0] for row in body} - {""}) == len(body)
    if not (is_one_short and has_row_names and any(row[-1].strip() for row in body)):
        return
    # A comma or a space inside a cell of every row, as in 12,5 or Al Smith, would look the same.
    has_numbers = any(are_numbers(row[at] for row in body) for at in (0, 1))
    if is_quoted or separator == "\t" or (separator == " " and has_numbers):
        header.insert(0, "")


class _Parser:
    """The csv module reads hand-typed quotes, as in `5" pipe` and `a, "b"`, as people mean them."""

    def __init__(self, lines: Iterator[str], name: str, separator: str) -> None:
        self.lines, self.name, self.separator = lines, name, separator
        # Lines whose cells were between spaces come with tabs in their place.
        self.delimiter = "\t" if separator == " " else separator
        self.padded_quote = re.compile(rf'(?:^|[\n{re.escape(self.delimiter)}]) +"(?!"[^,;\t|\n])')

    def records(self, block: list[str], before: int) -> tuple[list[list[str]], list[int]]:
        """The records that start in a block of lines, and the number of each one's last line."""
        text, count = "".join(block), len(block)
        # Spaces after a separator stay in the cell, unless they pad a quoted one.
        padded = ' "' in text and bool(self.padded_quote.search(text))
        parse = partial(csv.reader, delimiter=self.delimiter, skipinitialspace=padded)
        reader, rows, ends, start = parse(self._running_on(block)), [], [], 0
        try:
            for cells in reader:
                end = reader.line_num
                if end > start + 1 or (end == count and block[start].count('"') % 2):
                    # A stray quote would swallow the rows after it without a sound.
                    next(parse(block[start:end], strict=True))
                rows.append(cells)
                ends.append(before + end)
                if (start := end) >= count:
                    break
        except csv.Error:
            raise HoldwaterError(
                f"Line {before + start + 1:,} of {self.name} opens a quote that is never "
                f"closed, or has a cell longer than the limit of {MOST_CELL_LENGTH:,} "
                'characters. Mend that line; a quote inside a quoted cell is written "".'
            ) from None
        return rows, ends

    def _running_on(self, block: list[str]) -> Iterator[str]:
        """A quoted cell may run past the block's end; the lines that it draws join the block."""
        yield from block
        for line in self.lines:
            block.append(line)
            yield line

    def frame(self, rows: list[list[str]], ends: list[int], bounds: TableBounds) -> pl.DataFrame:
        width = bounds.last_column + 1
        cells: list[str | None] = []
        for row, line in zip(rows, ends, strict=True):
            if len(row) == width:
                cells += row
                continue
            if any(cell.strip() for cell in row[width:]):
                raise HoldwaterError(
                    f"Line {line:,} of {self.name} has {counted(len(row), 'cell')} but the header "
                    f"has {width:,}. Put quotes around cells that hold {self.separator!r}, "
                    "or set the separator or header_row option."
                )
            cells += row[:width]
            cells += [None] * (width - len(row))
        flat = pl.Series(cells, dtype=pl.String)
        if flat.str.starts_with("'").any():
            flat = pl.select(unguard(pl.lit(flat))).to_series()
        columns = {str(at): flat.gather_every(width, at) for at in range(width)}
        return pl.DataFrame(columns | {"line": pl.Series(ends, dtype=pl.Int64)})
