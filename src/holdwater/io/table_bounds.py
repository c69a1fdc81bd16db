"""Where the table lies in a grid of cells: below titles and units, above totals and footnotes."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from holdwater.errors import HoldwaterError, counted, listed
from holdwater.io.column_names import distinct_names
from holdwater.io.csv_escaping import unguard
from holdwater.io.header import find_header, is_units, is_value
from holdwater.io.missing_marks import is_blank_value
from holdwater.io.table import Table, check_width

HEAD_ROWS = 100
_TOTAL = re.compile(
    r"(grand |overall )?(totals?|sum|summe|gesamt|gesamtsumme|totale|totaal|total général)\W*",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(
    r"```|# |\* |(sources?|notes?):|\(\d+ rows?( affected)?\)|\x1a", re.IGNORECASE
)


@dataclass(frozen=True)
class TableBounds:
    first_row: int  # of data, in the grid
    width: int  # of the grid
    last_column: int  # cells to the right of it belong to no column
    names: dict[int, str]  # by position, for the columns to keep
    header: dict[int, str]  # the same columns' header cells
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
    notes = []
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
        notes.append(f"Skipped a row of units in {name}: {listed(filter(None, rows[first_row]))}.")
        first_row += 1
    body = [row for row in rows[first_row:] if any(row)]
    written = len(head[header]) if header >= 0 else width
    kept = _kept_columns(cells, body, written if ragged else None)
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
        (*notes, *repeats),
    )


def _kept_columns(header: list[str], body: list[list[str]], written: int | None) -> list[int]:
    """Named columns, and unnamed ones that hold something other than the saved row index."""
    named = [at for at, cell in enumerate(header) if cell]
    kept = []
    for at, cell in enumerate(header):
        if cell and not (cell == "Unnamed: 0" and len(named) > 1):
            kept.append(at)
            continue
        values = [row[at] for row in body if row[at]]
        is_index = at <= named[0] and all(value.isdigit() for value in values)
        is_astray = (
            written is not None
            and at > named[-1]
            and (at >= written or 2 * len(values) <= len(body))
        )
        if values and not is_index and not is_astray:
            kept.append(at)
    return kept


def tidy_tables(blocks: Iterable[pl.DataFrame], bounds: TableBounds, name: str) -> Iterator[Table]:
    """Blocks of the grid below the header, named, and without the rows that are not data."""
    notes, held = list(bounds.notes), None
    for block in blocks:
        columns = block.get_columns()
        frame = pl.DataFrame([columns[at].alias(new) for at, new in bounds.names.items()])
        frame = _without_fillers(frame, list(bounds.header.values()))
        # The last block is judged for totals, so it must not be a stub.
        if held is not None and min(held.estimated_size(), frame.estimated_size()) > 2**16:
            yield Table(held, name, tuple(notes))
            notes, held = [], None
        held = frame if held is None else pl.concat([held, frame])
    if held is not None:
        held, footer_notes = _without_footer(held, name)
        yield Table(held, name, (*notes, *footer_notes))


def _without_fillers(frame: pl.DataFrame, header: list[str]) -> pl.DataFrame:
    """Without blank rows, and the repeated headers of files that were joined end to end."""
    if frame.width == 1:
        # Here a blank row is a missing value, and dropping it would shift a series in time.
        is_double_spaced = frame.height > 3 and any(
            not frame.to_series().gather_every(2, start).count() for start in (0, 1)
        )
        return frame.drop_nulls() if is_double_spaced else frame
    # Comparing is far quicker than stripping. White space sorts below "!" or above "~".
    first = frame.to_series()
    is_suspect = (first < "!") | (first > "~")
    if header[0]:
        is_suspect |= first.str.starts_with(header[0])
    suspects = is_suspect.fill_null(True).arg_true()
    rows = pl.concat(_rows_equal(frame, suspects, row) for row in ([""] * frame.width, header))
    return frame.filter(~pl.int_range(pl.len()).is_in(rows.implode())) if len(rows) else frame


def _rows_equal(frame: pl.DataFrame, rows: pl.Series, wanted: list[str]) -> pl.Series:
    """Those of the numbered rows that hold the wanted cells."""
    for cells, cell in zip(frame.iter_columns(), wanted, strict=True):
        if rows.is_empty():
            break
        rows = rows.filter(cells.gather(rows).fill_null("").str.strip_chars() == cell)
    return rows.cast(pl.Int64)


def _without_footer(frame: pl.DataFrame, name: str) -> tuple[pl.DataFrame, list[str]]:
    notes: list[str] = []
    if frame.width == 1:
        cells = frame.to_series()
        written = ((cells == "") | (cells.str.strip_chars() != "")).arg_true()
        frame = frame.head(written[-1] + 1 if len(written) else 0)
    while frame.height > 1 and len(notes) < 10:
        last = [(cell or "").strip() for cell in frame.row(-1)]
        filled = [at for at, cell in enumerate(last) if cell]
        if filled == [0] and (frame.width > 1 or last[0] == "```") and _FOOTNOTE.match(last[0]):
            notes.append(f"Skipped a footnote below the rows of {name}: {last[0][:40]!r}.")
        elif _is_total(frame.head(-1), last):
            notes.append(f"Skipped the totals row of {name}.")
        else:
            break
        frame = frame.head(-1)
    return frame, notes


def _is_total(above: pl.DataFrame, last: list[str]) -> bool:
    """'Total' may be an ordinary level, so the rest of the row has to agree."""
    words = [at for at, cell in enumerate(last) if not (is_blank_value(cell) or is_value(cell))]
    if len(words) != 1 or not _TOTAL.fullmatch(last[words[0]]) or above.height < 2:
        return False
    labels = above.to_series(words[0]).drop_nulls().str.strip_chars()
    if (labels.str.to_lowercase() == last[words[0]].lower()).any():
        return False
    if above.height >= HEAD_ROWS or all(map(is_value, labels)):
        return True
    return any(_is_sum(cell, above.to_series(at)) for at, cell in enumerate(last) if is_value(cell))


def _is_sum(total: str, parts: pl.Series) -> bool:
    """Under either decimal mark, since the columns have no types yet."""
    cells = pl.concat([parts, pl.Series([total])]).str.replace(r"^\s*[(\u2212]", "-")
    for mark in ".,":
        digits = cells.str.replace_all(f"[^-0-9eE{mark}]", "").str.replace(",", ".")
        values = digits.cast(pl.Float64, strict=False)
        if values[-1] and abs(values[-1] - values.head(-1).sum()) <= 0.005 * abs(values[-1]):
            return True
    return False
