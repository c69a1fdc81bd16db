"""Where the table lies in a grid of cells: below titles and units, beside row numbers."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from holdwater.errors import HoldwaterError, counted, with_examples
from holdwater.io.column_names import distinct_names
from holdwater.io.csv_escaping import unguard
from holdwater.io.header import find_header, is_units, value_columns
from holdwater.io.table import check_width

HEAD_ROWS = 100


@dataclass(frozen=True)
class TableBounds:
    first_row: int  # of data, in the grid
    width: int  # of the grid
    last_column: int  # cells to the right of it belong to no column
    names: dict[int, str]  # by position, for the columns to keep
    header: dict[int, str]  # the same columns' header cells
    value_columns: tuple[int, ...]  # those of them that begin with numbers or dates
    is_double_spaced: bool
    is_chosen: bool  # whether the user named the header's row
    notes: tuple[str, ...]


def find_bounds(head: list[list[str]], name: str, header: int | None, ragged: bool) -> TableBounds:
    """Find a table's bounds from its first rows. `header` is a row of them, -1 for none, or None.

    In a `ragged` grid, a cell to the right of the header is likely a separator gone astray.
    """
    width = max(map(len, head), default=0)
    check_width(width, name)
    rows = [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in head]
    if not any(map(any, rows[max(header or 0, 0) :])):
        where = " from header_row on" if header is not None and header >= 0 else ""
        raise HoldwaterError(f"{name} is empty{where}. Give a table with a header and rows.")
    notes, is_chosen = [], header is not None
    if header is None:
        header = find_header(rows, list(map(len, head)), name)
        if titles := sum(map(any, rows[:header])):
            notes.append(
                f"Skipped {counted(titles, 'row')} above the header of {name}; "
                "header_row sets another."
            )
    cells = rows[header] if header >= 0 else [f"x{at}" for at in range(width)]
    if not any(cells):
        raise HoldwaterError(f"The row that header_row names in {name} is blank. Count from 1.")
    first_row = header + 1
    if header >= 0 and is_units(rows[first_row:]):
        units = filter(None, rows[first_row])
        notes.append(with_examples(f"Skipped a row of units in {name}.", units))
        first_row += 1
    below = rows[first_row:]
    body = [row for row in below if any(row)]
    written = len(head[header]) if header >= 0 else width
    kept, unnamed = _kept_columns(cells, body, written if ragged else None, name)
    tidy = pl.Series([unicodedata.normalize("NFC", cells[at]) for at in kept], dtype=pl.String)
    given = pl.select(unguard(pl.lit(tidy))).to_series()
    names, repeats = distinct_names(
        [cell or f"column {at + 1}" for at, cell in zip(kept, given, strict=True)]
    )
    return TableBounds(
        first_row,
        width,
        kept[-1],
        dict(zip(kept, names, strict=True)),
        {at: cells[at] for at in kept},
        tuple(at for at in value_columns(body) if at in kept),
        len(below) > 3 and not (any(map(any, below[::2])) and any(map(any, below[1::2]))),
        is_chosen,
        (*notes, *unnamed, *repeats),
    )


def _kept_columns(
    header: list[str], body: list[list[str]], written: int | None, name: str
) -> tuple[list[int], list[str]]:
    """Named columns, and unnamed ones that hold something other than saved row numbers."""
    named = [at for at, cell in enumerate(header) if cell]
    kept, notes = [], []
    for at, cell in enumerate(header):
        if cell and not (cell == "Unnamed: 0" and len(named) > 1):
            kept.append(at)
            continue
        values = [row[at] for row in body if row[at]]
        is_astray = (
            written is not None
            and at > named[-1]
            and (at >= written or 2 * len(values) <= len(body))
        )
        if not values or is_astray:
            continue
        numbers = [int(value) for value in values if re.fullmatch(r"0|[1-9][0-9]{0,8}", value)]
        if at > named[0] or len(numbers) < len(values) or not _are_row_numbers(numbers):
            kept.append(at)
        elif numbers[0] > 1 or numbers != list(range(numbers[0], numbers[0] + len(numbers))):
            notes.append(
                f"Skipped column {at + 1} of {name}, which has no name and seems to number "
                "the rows. Name it to keep it."
            )
    return kept, notes


def _are_row_numbers(numbers: list[int]) -> bool:
    """They count from 0 or 1, though rows may since have been dropped, shuffled or joined.

    Years, periods and most ids lie far from 0, a grid has wider steps, and measurements repeat.
    """
    if all(after in (before + 1, numbers[0]) for before, after in pairwise(numbers)):
        return numbers[0] <= 1 and numbers[1:2] != numbers[:1]
    steps = {after - before for before, after in pairwise(numbers)}
    is_near_zero = min(numbers) <= max(1, max(numbers) / 10)
    return len(set(numbers)) == len(numbers) and len(steps) > 1 and is_near_zero
