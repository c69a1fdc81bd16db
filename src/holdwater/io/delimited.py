"""CSV and its kin, read block by block into strings."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import IO

import polars as pl

from holdwater.errors import HoldwaterError, counted
from holdwater.io.csv_escaping import GUARD_PAIRS, unguard
from holdwater.io.sources import read_lines
from holdwater.io.table import ReadOptions, Table, check_width
from holdwater.io.table_bounds import HEAD_ROWS, TableBounds, find_bounds, tidy_tables
from holdwater.limits import MOST_CELL_LENGTH

BLOCK_CHARACTERS = 4 * 2**20
_SAMPLE_CHARACTERS = 20_000
_SEPARATORS = [",", ";", "\t", "|"]


def read_delimited(text: IO[str], name: str, options: ReadOptions) -> Iterator[Table]:
    lines = read_lines(text, name)
    skipped = sum(1 for _ in islice(lines, max((options.header_row or 1) - 1, 0)))
    head = _take(lines, BLOCK_CHARACTERS, HEAD_ROWS)
    separator = options.separator or _detect_separator(head)
    check_width(max((line.count(separator) for line in head if '"' not in line), default=0), name)
    parser = _Parser(name, separator)
    # A quoted cell may run on past the head, so the lines that the records draw join it.
    records = list(parser.records(head, lines, skipped))
    rows = [cells for _, cells in records]
    header = None if options.header_row is None else min(options.header_row, 1) - 1
    bounds = find_bounds(rows, name, header, ragged=True)
    first = parser.frame(records[bounds.first_row :], bounds)
    blocks = parser.blocks(text, lines, records[-1][0], bounds)
    for table in tidy_tables(chain([first], blocks), bounds, name):
        yield replace(table, separator=separator)


def _take(lines: Iterator[str], characters: int, most: int) -> list[str]:
    taken = []
    for line in islice(lines, most):
        taken.append(line)
        if (characters := characters - len(line)) <= 0:
            break
    return taken


def _detect_separator(head: list[str]) -> str:
    import clevercsv

    filled = (line[:_SAMPLE_CHARACTERS] for line in head if line.strip())
    sample = "".join(_take(filled, _SAMPLE_CHARACTERS, HEAD_ROWS))
    dialect = clevercsv.Detector().detect(sample.replace("\0", ""), delimiters=_SEPARATORS)
    return (dialect and dialect.delimiter) or ","


class _Parser:
    """Polars parses tidy blocks. The csv module takes those with hand-typed quotes or a fault,
    because it reads `5" pipe` and `a, "b"` as people mean them, and knows the line number."""

    def __init__(self, name: str, separator: str) -> None:
        self.name, self.separator = name, separator
        self.padded_quote = re.compile(rf'(?:^|[\n{re.escape(separator)}]) +"(?!"[^,;\t|\n])')

    def blocks(
        self, text: IO[str], lines: Iterator[str], line: int, bounds: TableBounds
    ) -> Iterator[pl.DataFrame]:
        while block := text.read(BLOCK_CHARACTERS):
            block += next(lines, "")
            inside_quotes = '"' in block and block.count('"') % 2 == 1
            if inside_quotes:
                block, inside_quotes = _to_closing_quote(block, lines)
            frame = None if inside_quotes else self._tidy_block(block, bounds)
            if frame is None:
                block_lines = io.StringIO(block).readlines()
                records = self.records(block_lines, lines, line)
                while some := list(islice(records, 20_000)):
                    yield self.frame(some, bounds)
                    line = some[-1][0]
            else:
                yield frame
                line += block.count("\n") if '"' in block else frame.height

    def _tidy_block(self, block: str, bounds: TableBounds) -> pl.DataFrame | None:
        if self._is_padded(block):
            return None
        header = self.separator.join(map(str, range(bounds.width))) + "\n"
        try:
            frame = pl.read_csv(
                (header + block).encode(), separator=self.separator, infer_schema=False
            )
        except pl.exceptions.PolarsError:
            return None
        for cells in frame.get_columns()[bounds.last_column + 1 :]:
            if (cells.str.strip_chars() != "").any():
                return None
        if "'" in block and any(pair in block for pair in GUARD_PAIRS):
            return frame.select(unguard(pl.all()))
        return frame

    def records(
        self, lines: list[str], rest: Iterator[str], before: int
    ) -> Iterator[tuple[int, list[str]]]:
        """Each record that starts in `lines`, with the number of its last line."""
        drawn: list[str] = []

        def draw() -> Iterator[str]:
            for line in chain(lines, rest):
                drawn.append(line)
                yield line

        reader, start = self._reader(draw()), 0
        while start < len(lines):
            try:
                cells = next(reader)
                is_last = start + 1 == len(lines)
                if len(drawn) > 1 or (is_last and drawn[0].count('"') % 2):
                    # A stray quote would swallow the rows after it without a sound.
                    next(self._reader(drawn, strict=True))
            except csv.Error:
                raise HoldwaterError(
                    f"Line {before + start + 1:,} of {self.name} opens a quote that is never "
                    f"closed, or has a cell longer than the limit of {MOST_CELL_LENGTH:,} "
                    'characters. Mend that line; a quote inside a quoted cell is written "".'
                ) from None
            start += len(drawn)
            drawn.clear()
            yield before + start, cells

    def _is_padded(self, text: str) -> bool:
        """Whether spaces after a separator are padding. Otherwise they stay in the cell."""
        if self.separator == " ":
            return True
        return '"' in text and ' "' in text and self.padded_quote.search(text) is not None

    def _reader(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        lines = iter(lines)
        for line in lines:
            record, padded = chain([line], lines), self._is_padded(line)
            yield next(
                csv.reader(record, delimiter=self.separator, skipinitialspace=padded, strict=strict)
            )

    def frame(self, records: list[tuple[int, list[str]]], bounds: TableBounds) -> pl.DataFrame:
        width, used = bounds.width, bounds.last_column + 1
        cells: list[str | None] = []
        for line, row in records:
            if any(cell.strip() for cell in row[used:]):
                raise HoldwaterError(
                    f"Line {line:,} of {self.name} has {counted(len(row), 'cell')} but the header "
                    f"has {used:,}. Put quotes around cells that hold {self.separator!r}, "
                    "or set the separator or header_row option."
                )
            # At the end of a file, an empty line is no row but a line that holds "" is one.
            cells += [""] if row == [""] else [cell or None for cell in row[:width]]
            cells += [None] * (width - len(row))
        flat = pl.select(unguard(pl.lit(pl.Series(cells, dtype=pl.String)))).to_series()
        return pl.DataFrame({str(at): flat.gather_every(width, at) for at in range(width)})


def _to_closing_quote(block: str, lines: Iterator[str]) -> tuple[str, bool]:
    """The block with the lines that finish its last quoted cell, and whether it is still open."""
    more = []
    for line in islice(lines, 100):
        more.append(line)
        if line.count('"') % 2:
            return block + "".join(more), False
    return block + "".join(more), True
