"""One sheet of an Excel workbook, read into strings."""

import re
import zipfile
from collections.abc import Iterator
from typing import TYPE_CHECKING

import polars as pl

from holdwater.errors import HoldwaterError, did_you_mean, listed
from holdwater.io.column_names import name_key
from holdwater.io.sources import ByteSource, check_unpacked_size
from holdwater.io.table import ReadOptions, Table
from holdwater.io.table_bounds import HEAD_ROWS, find_bounds, tidy_tables
from holdwater.limits import MOST_SHEET_CELLS

if TYPE_CHECKING:
    from fastexcel import ExcelReader


def read_workbook(source: ByteSource, options: ReadOptions) -> Iterator[Table]:
    import fastexcel

    _check_size(source)
    try:
        book = fastexcel.read_excel(source.read())
        sheet, notes = _choose_sheet(book, options.sheet, source.name)
        grid = _grid(book, sheet)
    except fastexcel.FastExcelError as error:
        raise HoldwaterError(
            f"{source.name} is damaged or is not an Excel workbook "
            f"({str(error).splitlines()[0]!r}). Save it again as xlsx or CSV."
        ) from error
    grid = grid.slice(max((options.header_row or 1) - 1, 0))
    head = [[cell or "" for cell in row] for row in grid.head(HEAD_ROWS).rows()]
    header = None if options.header_row is None else min(options.header_row, 1) - 1
    bounds = find_bounds(head, source.name, header, ragged=False)
    for table in tidy_tables([grid.slice(bounds.first_row)], bounds, source.name):
        yield Table(table.frame, table.name, (*notes, *table.notes))


def _check_size(source: ByteSource) -> None:
    """The reader holds the rectangle around a sheet's cells, however few of them are filled."""
    with zipfile.ZipFile(source.stream) as archive:
        check_unpacked_size(sum(member.file_size for member in archive.infolist()), source)
        for member in archive.infolist():
            if "worksheets/" not in member.filename:
                continue
            rows = columns = 0
            with archive.open(member) as sheet:
                while chunk := sheet.read(2**22) + sheet.readline(2**10):
                    # A cell with a format and no value closes itself, and is not held.
                    cells = re.findall(rb'c r="([A-Za-z]{1,9})(\d{1,12})"[^>/]*>', chunk)
                    rows = max(rows, *map(int, {row for _, row in cells}), 0)
                    columns = max(columns, *map(_column_number, {at for at, _ in cells}), 0)
            if rows * columns > MOST_SHEET_CELLS:
                raise HoldwaterError(
                    f"A sheet of {source.name} spans {rows:,} rows and {columns:,} columns; the "
                    f"limit is {MOST_SHEET_CELLS:,} cells. Clear any stray cells far from the "
                    "table, or save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**at for at, letter in enumerate(reversed(letters.upper())))


def _choose_sheet(
    book: "ExcelReader", wanted: str | int | None, name: str
) -> tuple[str, list[str]]:
    sheets = book.sheet_names
    if not sheets:
        raise HoldwaterError(f"{name} has no sheets. Give a workbook that holds a table.")
    if wanted is not None:
        by_key = {str(at + 1): sheet for at, sheet in enumerate(sheets)}
        if not isinstance(wanted, int):
            by_key |= {name_key(sheet): sheet for sheet in sheets}
        if name_key(wanted) not in by_key:
            raise HoldwaterError(f"No sheet {wanted!r} in {name}. {did_you_mean(wanted, sheets)}")
        return by_key[name_key(wanted)], []
    if len(sheets) == 1:
        return sheets[0], []
    cells = {}
    for sheet in sheets:
        loaded = book.load_sheet(sheet, header_row=None, dtypes="string")
        cells[sheet] = loaded.total_height * loaded.width if loaded.visible == "visible" else 0
    # Cover sheets and notes are small beside the data.
    tables = [sheet for sheet in sheets if cells[sheet] >= max(cells.values()) / 10]
    if tables == sheets[:1]:
        return sheets[0], []
    others = [sheet for sheet in sheets if sheet != tables[0]]
    return tables[0], [f"Read sheet {tables[0]!r} of {name}; `sheet` picks from {listed(others)}."]


def _grid(book: "ExcelReader", sheet: str) -> pl.DataFrame:
    texts, floats = (
        pl.DataFrame(book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind))
        for kind in ("string", "float")
    )
    columns = []
    for cells, exact in zip(texts.iter_columns(), floats.iter_columns(), strict=True):
        # As strings, numbers come rounded to nine decimals.
        rounded = (cells.cast(pl.Float64, strict=False) != exact).fill_null(False)
        cells = exact.cast(pl.String).zip_with(rounded, cells) if rounded.any() else cells
        # A sheet has no type for a day: it is a moment at midnight.
        if not cells.str.contains(r"^\d{4}-\d\d-\d\d (?:[^0]|0[^0]|00:0?[^0:]|00:00:0?[^0])").any():
            cells = cells.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")
        columns.append(cells)
    return pl.DataFrame(columns)
