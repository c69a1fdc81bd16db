"""Finding the header of a second table, below the rows of the first."""

from functools import partial

import polars as pl

from holdwater.io.header import is_value
from holdwater.io.missing_marks import BLANK_VALUES, is_blank_value
from holdwater.io.table_bounds import TableBounds

# A header is judged with the title and blank rows above it, and the row below it.
ROWS_ABOVE, ROWS_BELOW = 3, 2
_MOST_SUSPECTS = 200


def find_second_header(grid: pl.DataFrame, bounds: TableBounds) -> int | None:
    if len(bounds.names) < 2:
        return None
    rows = [_header_row(grid, bounds), _row_after_break(grid, bounds)]
    return min((row for row in rows if row is not None), default=None)


def _filled_cells(grid: pl.DataFrame, row: int) -> list[str]:
    cells = grid.row(row)[:-1] if 0 <= row < grid.height else ()
    return [cell.strip() for cell in cells if cell and cell.strip()]


def _header_row(grid: pl.DataFrame, bounds: TableBounds) -> int | None:
    suspects = _suspects(grid, bounds).head(_MOST_SUSPECTS)
    return next((row for row in suspects if _is_header(grid, row, bounds)), None)


def _row_after_break(grid: pl.DataFrame, bounds: TableBounds) -> int | None:
    """Years may be the names, or there may be none: then a title or the first name shows it."""
    first, last = (grid.to_series(at).fill_null("") for at in _named_ends(bounds))
    gaps = ((first == "") & (last == "")).arg_true().head(_MOST_SUSPECTS)
    names = [cell for cell in bounds.header.values() if cell]
    for gap in () if bounds.is_double_spaced else gaps:
        cells, below = _filled_cells(grid, gap + 1), _filled_cells(grid, gap + 2)
        if _filled_cells(grid, gap) or len(below) < 2 or not any(map(is_value, below)):
            continue
        if len(cells) > 1 and cells[:1] == names[:1] and cells != names:
            return gap + 1
        if len(cells) == 1 and _is_title(grid, gap + 1, cells[0]):
            return gap + 2
    return None


def _is_title(grid: pl.DataFrame, row: int, cell: str) -> bool:
    """A level of one word with nothing beside it may be a row with its other cells missing."""
    is_unseparated = grid.item(row, 1) is None
    return not is_value(cell) and (is_unseparated or " " in cell) and not _recurs(grid, row)


def _suspects(grid: pl.DataFrame, bounds: TableBounds) -> pl.Series:
    """Rows with no number where the table has numbers, and a word in place of one."""
    if not bounds.value_columns:
        first, last = (grid.to_series(at).fill_null("") for at in _named_ends(bounds))
        return (first.is_in(list(bounds.header.values())) | (last == "").shift(1)).arg_true()
    rows = pl.int_range(grid.height, eager=True)
    for at in bounds.value_columns:
        cells = grid.to_series(at).gather(rows)
        if (rows := rows.filter(~cells.str.contains(r"^\W*\d").fill_null(False))).is_empty():
            return rows
    words = pl.nth(bounds.value_columns).str.strip_chars().str.to_lowercase()
    return rows.filter(grid[rows].select(pl.any_horizontal(~words.is_in(BLANK_VALUES))).to_series())


def _named_ends(bounds: TableBounds) -> tuple[int, int]:
    named = [at for at, cell in bounds.header.items() if cell] or [bounds.last_column]
    return named[0], named[-1]


def _is_header(grid: pl.DataFrame, row: int, bounds: TableBounds) -> bool:
    filled = partial(_filled_cells, grid)
    cells, names = filled(row), [cell for cell in bounds.header.values() if cell]
    if len(set(cells)) < max(len(cells), 2) or any(map(is_blank_value, cells)):
        return False
    below = next(filter(None, map(filled, range(row + 1, grid.height)[:ROWS_BELOW])), [])
    if len(below) < 2 or (bounds.value_columns and not any(map(is_value, below))):
        return False
    above = [filled(at) for at in range(max(row - ROWS_ABOVE, 0), row)]
    nearest = next(filter(None, reversed(above)), [])
    has_title = len(nearest) == 1 and not is_value(nearest[0])
    if cells == names:
        return has_title  # with none, these are files joined end to end
    if 2 * len(set(cells) & set(names)) > len(cells):
        return True
    if _recurs(grid, row):
        return False
    if not bounds.value_columns:
        return has_title and [] in above
    return has_title or above[-1:] == [[]] or len(bounds.value_columns) > 2


def _recurs(grid: pl.DataFrame, row: int) -> bool:
    """Levels and people's own missing marks recur in their columns; names and titles do not."""
    cells = enumerate(grid.row(row)[:-1])
    return any((grid.to_series(at) == cell).sum() > 1 for at, cell in cells if cell)
