"""From a grid's rows below the header to the table's rows.

A grid has a column for each position in a row, and a last one with the row's line in the file.
A cell that was written empty is "", and one that was not written is null.
"""

from collections.abc import Iterable, Iterator

import polars as pl

from holdwater.errors import HoldwaterError, counted, listed
from holdwater.io.footer import without_footer
from holdwater.io.second_table import ROWS_ABOVE, ROWS_BELOW, find_second_header
from holdwater.io.table import Table
from holdwater.io.table_bounds import TableBounds


def tidy_tables(grids: Iterable[pl.DataFrame], bounds: TableBounds, name: str) -> Iterator[Table]:
    """Blocks of the grid, named, and without the rows that are not data."""
    notes, held, empty_lines = list(bounds.notes), None, list[int]()
    for grid in _first_table(grids, bounds, name, notes):
        grid, lines = _without_fillers(grid, bounds)
        empty_lines += lines
        frame = pl.DataFrame([grid.to_series(at).alias(new) for at, new in bounds.names.items()])
        # At the end of a table of one column, an empty line is no row but a line with "" is one.
        frame = frame.select(pl.all().replace("", None)) if frame.width > 1 else frame
        # The last block is judged for totals, so it must not be a stub.
        if held is not None and min(held.estimated_size(), frame.estimated_size()) > 2**16:
            yield Table(held, name, tuple(notes))
            notes.clear()
            held = None
        held = frame if held is None else pl.concat([held, frame])
    if empty_lines:
        notes.append(
            f"Skipped {counted(len(empty_lines), 'row')} of {name} with every cell empty: "
            f"line{'s' * (len(empty_lines) > 1)} {listed(empty_lines)}."
        )
    if held is not None:
        held, footer_notes = without_footer(held, name)
        yield Table(held, name, (*notes, *footer_notes))


def _first_table(
    grids: Iterable[pl.DataFrame], bounds: TableBounds, name: str, notes: list[str]
) -> Iterator[pl.DataFrame]:
    """The rows above a second table, which is refused unless the user chose this one."""
    # The last rows of a block wait for the next, in case a header and its title span the two.
    waiting, context = None, ROWS_ABOVE + ROWS_BELOW
    for grid in grids:
        grid = grid if waiting is None else pl.concat([waiting, grid], rechunk=True)
        if (header := find_second_header(grid, bounds)) is not None:
            found = f"Another table starts at line {grid.item(header, -1):,} of {name}"
            if not bounds.is_chosen:
                raise HoldwaterError(
                    f"{found}. Save each table by itself, or set header_row to the line with "
                    "the column names of the one to read."
                )
            notes.append(f"{found}; only the rows above it were read.")
            while header and sum(map(bool, grid.row(header - 1)[:-1])) < 2:
                header -= 1
            yield grid.head(header)
            return
        yield grid.head(-context)
        waiting = grid.tail(context)
    if waiting is not None:
        yield waiting


def _without_fillers(grid: pl.DataFrame, bounds: TableBounds) -> tuple[pl.DataFrame, list[int]]:
    """Without blank rows, and the repeated headers of files that were joined end to end.

    Also the lines of the blank rows that were written out with all their separators.
    """
    kept = [grid.to_series(at) for at in bounds.names]
    if len(kept) == 1:
        # Here a blank row is a missing value, and dropping it would shift a series in time.
        return grid.filter(kept[0].is_not_null()) if bounds.is_double_spaced else grid, []
    # A row with nothing but its row number is still a row.
    columns = kept if 0 in bounds.names else [*kept, grid.to_series(0)]
    blank = _rows_equal(columns, [""] * len(columns))
    rows = pl.concat([blank, _rows_equal(kept, list(bounds.header.values()))])
    if rows.is_empty():
        return grid, []
    written = blank.filter(kept[-1].gather(blank).is_not_null())
    lines = grid.to_series(-1).gather(written).to_list()
    return grid.filter(~pl.int_range(pl.len()).is_in(rows.implode())), lines


def _rows_equal(columns: list[pl.Series], wanted: list[str]) -> pl.Series:
    """The positions of the rows that hold the wanted cells."""
    rows = pl.int_range(len(columns[0]), eager=True)
    for cells, cell in zip(columns, wanted, strict=True):
        if rows.is_empty():
            break
        rows = rows.filter(cells.gather(rows).fill_null("").str.strip_chars() == cell)
    return rows
