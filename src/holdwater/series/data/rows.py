"""A table's rows, numbered by series and sorted by time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError, counted
from holdwater.io.column_names import match_columns
from holdwater.io.table import Table
from holdwater.schema.levels import level_key
from holdwater.schema.schema import Schema, local_times
from holdwater.series.data.grid import DAY, Times
from holdwater.series.data.panel import counting_within


@dataclass(frozen=True, eq=False)
class SeriesRows:
    frame: pl.DataFrame
    times: Times
    # A row per series: its id columns as the user wrote them, and a key that ignores spelling.
    ids: pl.DataFrame
    keys: pl.Series
    notes: tuple[str, ...] = ()

    def name(self, series: int) -> str:
        return ", ".join(map(str, self.ids.row(series))) if self.ids.width else ""

    def where(self, kept: np.ndarray) -> "SeriesRows":
        """Some of the rows, and the series that still have any."""
        if kept.all():
            return self
        left, series = np.unique(self.times.series[kept], return_inverse=True)
        times = Times(self.times.instants[kept], self.times.wall[kept], series)
        ids = self.ids[left] if self.ids.width else self.ids
        frame, keys = self.frame.filter(kept), self.keys.gather(left)
        return replace(self, frame=frame, times=times, ids=ids, keys=keys)

    def firsts(self, names: Sequence[str]) -> pl.DataFrame:
        """A row per series, of each column's first filled cell."""
        columns = []
        for name in names:
            filled = np.flatnonzero(self.frame[name].is_not_null())
            heads = filled[np.diff(self.times.series[filled], prepend=-1) > 0]
            rows = pl.repeat(None, len(self.keys), dtype=pl.Int64, eager=True)
            columns.append(self.frame[name].gather(rows.scatter(self.times.series[heads], heads)))
        return pl.DataFrame(columns)

    def place(self, row: int) -> str:
        """A row's time and series, for a message."""
        name = self.name(int(self.times.series[row]))
        return time_text(self.times.wall[row]) + (f" of the series {name!r}" if name else "")


def time_text(time: np.generic) -> str:
    """A float is a numeric clock's time, and an integer is microseconds."""
    if isinstance(time, np.floating):
        return f"{time:.15g}"
    moment = datetime(1970, 1, 1) + timedelta(microseconds=int(time))
    return str(moment) if time % DAY else str(moment.date())  # type: ignore[operator]


def later_rows(
    table: Table, schema: Schema, ids: Sequence[str], time: str | None, source: str
) -> SeriesRows:
    """Of a table that is read with the types of an earlier one."""
    typed = schema.apply(table)
    rows = sorted_rows(typed.frame, written_ids(table, ids), schema, time, source)
    return replace(rows, notes=(*table.notes, *typed.notes, *rows.notes))


def written_ids(table: Table, ids: Sequence[str]) -> pl.DataFrame:
    found = match_columns(ids, table.frame.columns, table.name)
    return pl.DataFrame([table.frame[found[name]].alias(name) for name in ids])


def sorted_rows(
    typed: pl.DataFrame, written: pl.DataFrame, schema: Schema, time: str | None, source: str
) -> SeriesRows:
    """`written` holds the id columns as they came. With no `time`, row order is the clock."""
    notes = []
    if time is not None:
        timed = typed[time].to_physical().cast(pl.Float64).is_finite().fill_null(False)
        if not timed.all():
            notes.append(f"Left out {counted(int((~timed).sum()), 'row')} with no {time!r}.")
            typed, written = (
                typed.filter(timed),
                written.filter(timed) if written.width else written,
            )
    if not typed.height:
        raise HoldwaterError(f"There are no rows with a time in {source}.")
    series, ids, keys = _numbered(typed, written, schema, source)
    clock = np.arange(typed.height) if time is None else typed[time].to_physical().to_numpy()
    change = np.diff(series)
    if (change < 0).any() or (np.diff(clock)[change == 0] < 0).any():
        order = pl.DataFrame({"a": series, "b": clock}).select(pl.arg_sort_by("a", "b"))
        typed, series = typed[order.to_series()], series[order.to_series().to_numpy()]
    if time is None:
        instants = wall = counting_within(np.bincount(series)).astype(float)
    else:
        instants, wall = (
            c.to_physical().to_numpy() for c in (typed[time], local_times(typed, time))
        )
    return SeriesRows(typed, Times(instants, wall, series), ids, keys, tuple(notes))


def _numbered(
    typed: pl.DataFrame, written: pl.DataFrame, schema: Schema, source: str
) -> tuple[np.ndarray, pl.DataFrame, pl.Series]:
    names = written.columns
    if not names:
        return np.zeros(typed.height, np.int32), pl.DataFrame(), pl.Series([""])
    for name in names:
        if empty := typed[name].null_count():
            raise HoldwaterError(
                f"{name!r} is empty in {counted(empty, 'row')} of {source}, which therefore "
                "belong to no series. Fill it in, or remove them."
            )
    # Rows mostly come in runs of one series, and only the first of each needs looking up.
    changes = pl.any_horizontal(typed[name].ne_missing(typed[name].shift()) for name in names)
    heads = pl.select(changes).to_series().arg_true()
    keys = series_keys(typed[heads], names, schema)
    first = keys.arg_unique()
    ids = pl.DataFrame([as_written(written[name].gather(heads.gather(first))) for name in names])
    order = pl.Series(np.lexsort([each.rank("dense").to_numpy() for each in ids][::-1]))
    distinct = keys.gather(first).gather(order)
    numbers = keys.replace_strict(distinct, pl.int_range(len(order), eager=True)).to_numpy()
    sizes = np.diff([*heads, typed.height]).astype(int)
    return np.repeat(numbers.astype(np.int32), sizes), ids[order], distinct


def series_keys(typed: pl.DataFrame, names: Sequence[str], schema: Schema) -> pl.Series:
    columns = pl.DataFrame([typed[name].alias(str(at)) for at, name in enumerate(names)])
    keys = [level_key(pl.nth(at), schema[name].case_sensitive) for at, name in enumerate(names)]
    return columns.select(pl.concat_str(keys, separator="\x1f")).to_series()


def as_written(ids: pl.Series) -> pl.Series:
    """Whole numbers from a text file become numbers again, so that they sort and join as such."""
    if ids.dtype != pl.String:
        return ids
    ids = ids.str.strip_chars()
    numbers = ids.cast(pl.Int64, strict=False)
    return numbers if numbers.cast(pl.String).equals(ids) else ids
