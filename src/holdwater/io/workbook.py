"""One sheet of an Excel workbook, read into strings."""

import zipfile
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING
from xml.etree import ElementTree

import polars as pl

from holdwater.errors import HoldwaterError, counted, did_you_mean, listed
from holdwater.io.column_names import name_key
from holdwater.io.sheet_markup import Markup, hidden_sheets, number_kinds, read_markup, sheet_paths
from holdwater.io.sources import ByteSource, check_unpacked_size
from holdwater.io.table import ReadOptions, Table
from holdwater.io.table_bounds import HEAD_ROWS, find_bounds
from holdwater.io.table_rows import tidy_tables
from holdwater.limits import MOST_SHEET_CELLS

if TYPE_CHECKING:
    from fastexcel import ExcelReader


# The reader holds the rectangle around a sheet's cells, at about 60 bytes a cell however few are
# filled. Past this size, it must not be nearly empty.
_SMALL_RECTANGLE, _LEAST_FILLED = 2_000_000, 0.01


def read_workbook(source: ByteSource, options: ReadOptions) -> Iterator[Table]:
    import fastexcel

    name = source.name
    try:
        with zipfile.ZipFile(source.stream) as archive:
            check_unpacked_size(sum(member.file_size for member in archive.infolist()), source)
            paths, kinds = sheet_paths(archive), number_kinds(archive)
            markup = cache(lambda sheet: read_markup(archive, paths[sheet], kinds))
            sheet, notes = _choose_sheet(list(paths), hidden_sheets(archive), markup, options, name)
            found = markup(sheet)
        _check_size(found, name)
        grid = _grid(fastexcel.read_excel(source.read()), sheet)
    except (fastexcel.FastExcelError, KeyError, ElementTree.ParseError) as error:
        raise HoldwaterError(
            f"{name} is damaged or is not an Excel workbook "
            f"({str(error).splitlines()[0]!r}). Save it again as xlsx or CSV."
        ) from error
    skipped = max((options.header_row or 1) - 1, 0)
    # A title that is merged across the columns must not pass for their header.
    down = [(top, left, bottom, left) for top, left, bottom, _ in found.merged]
    grid = _unmerged(grid, down, found)
    head = [[cell or "" for cell in row] for row in grid.slice(skipped, HEAD_ROWS).rows()]
    header = None if options.header_row is None else min(options.header_row, 1) - 1
    bounds = find_bounds(head, name, header, ragged=False)
    first_row = skipped + bounds.first_row
    # Nor is a note or a heading, which runs along one row from the table's edge, a cell's value.
    edge = found.first_column + min(bounds.names)
    across = [
        (top, left, bottom, right)
        for top, left, bottom, right in found.merged
        if top >= first_row and right > left and (left > edge or bottom > top)
    ]
    grid = _unmerged(_as_shown(grid, found, first_row), [*down, *across], found)
    # A stray cell below and beside the table adds no rows to it.
    kept = pl.nth(list(bounds.names))
    last = grid.select(pl.any_horizontal(kept.is_not_null()).arg_true().max()).item()
    grid = grid.head((last or 0) + 1)
    grid = grid.with_columns(kept.fill_null("")) if len(bounds.names) > 1 else grid
    grid = grid.with_columns(line=pl.int_range(1, pl.len() + 1)).slice(first_row)
    for table in tidy_tables([grid], bounds, name):
        yield Table(table.frame, name, (*notes, *table.notes), is_sheet=True)
        notes = []


def _check_size(markup: Markup, name: str) -> None:
    area = markup.rows * (markup.columns - markup.first_column)
    spans = f"A sheet of {name} spans {markup.rows:,} rows and {markup.columns:,} columns"
    if area > max(_SMALL_RECTANGLE, markup.cells / _LEAST_FILLED):
        raise HoldwaterError(
            f"{spans} but has only {counted(markup.cells, 'cell')}. Clear the stray cells far "
            "from the table (Ctrl+End goes to the last), or save the table as CSV."
        )
    if area > MOST_SHEET_CELLS:
        raise HoldwaterError(f"{spans}; the limit is {MOST_SHEET_CELLS:,} cells. Save it as CSV.")


def _unmerged(
    grid: pl.DataFrame, ranges: list[tuple[int, int, int, int]], markup: Markup
) -> pl.DataFrame:
    """With the value of each range's first cell in all of them."""
    columns, changed = grid.get_columns(), dict[int, list[str | None]]()
    for top, left, bottom, right in ranges:
        left, right = left - markup.first_column, right - markup.first_column
        if not (0 <= left < grid.width and 0 <= top < grid.height):
            continue
        rows = slice(top, min(bottom + 1, grid.height))
        for at in range(left, min(right + 1, grid.width)):
            if at not in changed:
                changed[at] = columns[at].to_list()
            changed[at][rows] = [columns[left][top]] * (rows.stop - rows.start)
    return grid.with_columns(
        pl.Series(columns[at].name, cells, pl.String) for at, cells in changed.items()
    )


def _choose_sheet(
    sheets: list[str],
    hidden: set[str],
    markup: Callable[[str], Markup],
    options: ReadOptions,
    name: str,
) -> tuple[str, list[str]]:
    wanted = options.sheet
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
    cells = {sheet: 0 if sheet in hidden else markup(sheet).cells for sheet in sheets}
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
        if not cells.count():
            columns.append(cells)
            continue
        # As strings, numbers come rounded to nine decimals.
        rounded = (cells.cast(pl.Float64, strict=False) != exact).fill_null(False)
        cells = exact.cast(pl.String).zip_with(rounded, cells) if rounded.any() else cells
        # A sheet has no type for a day: it is a moment at midnight.
        if not cells.str.contains(r"^\d{4}-\d\d-\d\d (?:[^0]|0[^0]|00:0?[^0:]|00:00:0?[^0])").any():
            cells = cells.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")
        columns.append(cells)
    return pl.DataFrame(columns)


def _as_shown(grid: pl.DataFrame, markup: Markup, first_row: int) -> pl.DataFrame:
    """With percentages and times as the sheet's CSV export would spell them."""
    columns = grid.get_columns()
    formatted = markup.formatted.filter(pl.col("row") >= first_row)
    for (column, kind), found in formatted.group_by("column", "kind", maintain_order=True):
        cells = columns[column - markup.first_column]
        if kind == "percent":
            # A cell that has lost its format is still a share, so the column goes one way.
            shares = cells.cast(pl.Float64, strict=False)
            rows = (shares.slice(first_row).is_not_null()).arg_true() + first_row
            if 2 * found.height >= len(rows) > 0:
                cells.scatter(rows, [f"{100 * share:.15g}%" for share in shares.gather(rows)])
        else:
            # A moment keeps its date, even if only its time is shown.
            found = found.filter(pl.col("value").abs() < 366) if kind == "time" else found
            cells.scatter(found["row"], pl.Series(map(_duration, found["value"]), dtype=pl.String))
    return pl.DataFrame(columns)


def _duration(days: float) -> str:
    minutes, milliseconds = divmod(round(abs(days) * 86_400_000), 60_000)
    seconds = f"{milliseconds / 1000:06.3f}".removesuffix(".000")
    return f"{'-' * (days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds}"
