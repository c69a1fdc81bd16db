"""A table as it was written, and the options for reading one."""

import io
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import polars as pl

from holdwater.errors import HoldwaterError
from holdwater.io.column_names import find_column
from holdwater.limits import MOST_CELL_LENGTH, MOST_COLUMNS

_NAMED_SEPARATORS = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
}


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for what is otherwise detected.

    `header_row` counts from 1, as editors and spreadsheets do; 0 says that there is no header.
    `sheet` is a name, or a position counted from 1.
    """

    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    sheet: str | int | None = None

    def __post_init__(self) -> None:
        if self.encoding is not None:
            try:
                io.TextIOWrapper(io.BytesIO(), encoding=self.encoding)
            except (LookupError, TypeError, ValueError):
                raise HoldwaterError(
                    f"{self.encoding!r} is not a known encoding. Try 'utf-8', 'utf-16' or 'cp1252'."
                ) from None
        if self.separator is not None:
            separator = _NAMED_SEPARATORS.get(str(self.separator).lower(), str(self.separator))
            if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
                raise HoldwaterError(
                    f"The separator must be one character, such as ';', or 'tab'; "
                    f"got {self.separator!r}."
                )
            object.__setattr__(self, "separator", separator)
        if self.header_row is not None and not (
            isinstance(self.header_row, int) and self.header_row >= 0
        ):
            raise HoldwaterError(
                "header_row is the number of the row with the column names, counted from 1, "
                f"or 0 if there is none; got {self.header_row!r}."
            )


@dataclass(frozen=True)
class Table:
    """Cells as written: strings from text files and workbooks, native types from elsewhere."""

    frame: pl.DataFrame
    name: str
    notes: tuple[str, ...] = ()
    separator: str | None = None  # of a text file; it hints at the decimal mark
    is_sheet: bool = False
    # If this is one batch of a file: cells from all of it, by column, that show how it is written.
    evidence: Mapping[str, pl.Series] | None = None
    # A pandas frame's index as columns, for a model that was fitted on them.
    index: Callable[[], pl.DataFrame] | None = None


def check_width(columns: int, name: str) -> None:
    if columns > MOST_COLUMNS:
        raise HoldwaterError(
            f"There are {columns:,} columns in {name}; the limit is {MOST_COLUMNS:,}. "
            "Keep fewer columns, or transpose the table if its rows run across."
        )


def check_cell_lengths(frame: pl.DataFrame, name: str) -> None:
    for cells in frame.iter_columns():
        # A column's total size is known without a scan, and bounds its longest cell.
        if cells.dtype != pl.String or cells.estimated_size() <= MOST_CELL_LENGTH:
            continue
        if (cells.str.len_bytes() > MOST_CELL_LENGTH).any() and (
            cells.str.len_chars() > MOST_CELL_LENGTH
        ).any():
            raise HoldwaterError(
                f"A cell of {cells.name!r} in {name} is longer than the limit of "
                f"{MOST_CELL_LENGTH:,} characters. Shorten it or remove the column."
            )


def listed_columns(given: Iterable[str], table: Table) -> list[str]:
    """A name may be several with commas between, unless a column is called just that."""
    names = table.frame.columns
    parts = (part for name in given for part in ([name] if name in names else name.split(",")))
    return [find_column(part, names, table.name) for part in parts]


def as_text(cells: pl.Series) -> pl.Series:
    """Native values as a CSV file would spell them."""
    dtype = cells.dtype
    if dtype == pl.String:
        return cells
    if dtype.is_float():
        return cells.cast(pl.String).str.strip_suffix(".0")
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration):
        texts = [None if cell is None else str(cell) for cell in cells.to_list()]
        return pl.Series(cells.name, texts, pl.String)
    return cells.cast(pl.String)
