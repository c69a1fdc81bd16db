"""From a table to a panel: finding the time, the ids and the covariates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError, counted, listed
from holdwater.io.column_names import find_column, match_columns
from holdwater.io.table import Table
from holdwater.schema.schema import Schema, infer_schema
from holdwater.series.data.covariates import Covariate
from holdwater.series.data.grid import date_grid, number_grid
from holdwater.series.data.layout import (
    Placed,
    SeriesLayout,
    add_future,
    make_panel,
    observed_rows,
    place,
)
from holdwater.series.data.panel import Panel
from holdwater.series.data.rows import SeriesRows, sorted_rows

CLOCK_NAMES = re.compile(r"(?i)ds|t|time|timestamp|date|step|period|index|year|month|week|day")
OUTPUTS = ("forecast", "low", "high", "origin", "step", "actual")
MOST_COVARIATES = 200


@dataclass(frozen=True, eq=False)
class Roles:
    """What the user said, in the table's own names. None leaves it to be found."""

    horizon: int
    target: str | None = None
    time: str | bool | None = None
    ids: Sequence[str] | None = None
    ahead: Sequence[str] = ()
    static: Sequence[str] = ()
    freq: Any = None
    fill: float | str | None = None
    types: dict[str, str] = field(default_factory=dict)
    na: Any = None


@dataclass(frozen=True, eq=False)
class History:
    source: str
    layout: SeriesLayout
    panel: Panel
    # A row per series.
    ids: pl.DataFrame
    keys: pl.Series
    notes: tuple[str, ...]

    def name(self, series: int) -> str:
        return ", ".join(map(str, self.ids.row(series))) if self.ids.width else self.layout.target


def learn_history(table: Table, roles: Roles, future: Table | None) -> History:
    types = roles.types | dict.fromkeys(roles.ids or (), "category")
    schema, typed = infer_schema(table, types, roles.na)
    frame, notes = typed.frame, [*table.notes, *typed.notes]
    time = _time(schema, frame, roles, notes)
    ids = roles.ids
    if ids is None and (ids := _ids(schema, frame, time, roles.target)):
        again = learn_history(table, replace(roles, ids=ids), future)
        note = f"Took {listed(ids)} as the id of each series."
        return replace(again, notes=tuple(dict.fromkeys([*notes, note, *again.notes])))
    target = _target(schema, table, roles.target, [time, *ids])
    rows = _rows(frame, table, target, time, ids)
    dated = time is not None and schema[time].kind == "date"
    grid = (date_grid if dated else number_grid)(rows.times, roles.freq)
    as_dates = time is None or table.frame[time].dtype != pl.Datetime
    name = time or next(each for each in ("time", "time_") if each not in schema)
    layout = SeriesLayout(
        schema, target, name, tuple(ids), grid, roles.horizon, (), roles.fill, as_dates
    )
    placed = place(rows, layout)
    covariates = _covariates(placed, layout, roles, future, notes)
    used = [target, *[time] * (time is not None), *ids, *(each.name for each in covariates)]
    layout = replace(layout, schema=schema.select(map(str, used)), covariates=covariates)
    return _history(table.name, placed, layout, future, notes)


def read_history(table: Table, layout: SeriesLayout, future: Table | None) -> History:
    """New history for a fitted model."""
    typed = layout.schema.apply(table)
    rows = _rows(typed.frame, table, layout.target, layout.clock, layout.ids)
    placed = place(rows, layout)
    gaps = rows.times.gaps(placed.steps)
    if layout.fill is None and len(gaps) > 2 and gaps.min() > 1:
        raise HoldwaterError(
            f"The model's series run {layout.grid.name}, but no two rows of {table.name} are one "
            "such step apart. Give history at the same frequency."
        )
    return _history(table.name, placed, layout, future, [*table.notes, *typed.notes])


def _history(
    source: str, placed: Placed, layout: SeriesLayout, future: Table | None, notes: list[str]
) -> History:
    panel, gaps = make_panel(placed, layout)
    ahead = None
    if future is not None:
        wanted = [*layout.ids, *layout.named("future")]
        present = match_columns(wanted, future.frame.columns, future.name)
        ids = layout.ids if set(layout.ids) & set(present) else ()
        schema = layout.schema.select([*ids, *present, *filter(None, [layout.clock])])
        ahead = sorted_rows(
            schema.apply(future).frame, _written(future, ids), layout.clock, "future"
        )
    add_future(panel, layout, placed, ahead)
    rows = placed.rows
    if late := int((placed.steps >= placed.lengths[rows.times.series]).sum()):
        gaps.append(
            f"The forecast starts after the last value, and so before {counted(late, 'empty row')}."
        )
    said = (*notes, *rows.notes, *placed.notes, *gaps)
    return History(source, layout, panel, rows.ids, rows.keys, said)


def _written(table: Table, ids: Sequence[str]) -> pl.DataFrame:
    found = match_columns(ids, table.frame.columns, table.name)
    return pl.DataFrame([table.frame[found[name]].alias(name) for name in ids])


def _rows(
    frame: pl.DataFrame, table: Table, target: str, time: str | None, ids: Sequence[str]
) -> SeriesRows:
    """Without the series that have no value at all."""
    rows = sorted_rows(frame, _written(table, ids), time, table.name)
    series = rows.times.series
    valued = np.bincount(series, observed_rows(rows.frame, target)) > 0
    if not valued.any():
        raise HoldwaterError(f"{target!r} has no values in {table.name}.")
    if valued.all():
        return rows
    kept = rows.frame.filter(valued[series])
    names = listed(rows.name(int(each)) for each in np.flatnonzero(~valued))
    again = sorted_rows(kept, rows.ids[series[valued[series]]], time, table.name)
    return replace(again, notes=(*rows.notes, f"Left out the series {names}, with no values."))


def _target(schema: Schema, table: Table, given: str | None, taken: list[str | None]) -> str:
    numbers = [c.name for c in schema.columns if c.kind == "number" and c.name not in taken]
    if given is None and len(numbers) != 1:
        raise HoldwaterError("Say which column to forecast, with target (--target).")
    if given in taken and given is not None:
        raise HoldwaterError(f"{given!r} cannot be both the target and the time or id.")
    if given is not None and given not in numbers:
        shown = listed(table.frame[given].drop_nulls().cast(pl.String).head(3))
        raise HoldwaterError(
            f"A forecast needs numbers, but {given!r} holds {shown or 'nothing'}. If only some "
            f"cells are not numbers, pass types={{{given!r}: 'number'}}."
        )
    if clash := [name for name in taken if name in OUTPUTS[:3]]:
        raise HoldwaterError(f"The result has its own column {clash[0]!r}. Rename yours.")
    return given or numbers[0]


def _time(schema: Schema, frame: pl.DataFrame, roles: Roles, notes: list[str]) -> str | None:
    time = roles.time
    if time is False:
        return None
    free = [c for c in schema.columns if c.name not in (roles.target, *(roles.ids or ()))]
    if not isinstance(time, str):
        dates = [c.name for c in free if c.kind == "date"]
        named = [c.name for c in free if CLOCK_NAMES.fullmatch(c.name.strip())]
        found = dates or (named if len(schema.columns) > 1 else [])
        if len(found) > 1:
            raise HoldwaterError(
                f"The time could be any of {listed(found)}. Name one with time, or pass "
                "time=False (--no-time) if the rows are consecutive steps."
            )
        if not found:
            if len(schema.columns) > 1:
                notes.append("No time column was found, so the rows are taken in order.")
            return None
        time = found[0]
    if schema[time].kind not in ("date", "number"):
        raise HoldwaterError(
            f"{time!r} holds neither dates nor numbers, but {listed(frame[time].head(3))}. Name "
            "another column with time, or pass time=False (--no-time) to take the rows in order."
        )
    if schema[time].kind == "number" and roles.freq is None:
        _check_not_packed(frame[time])
    return time


def _check_not_packed(times: pl.Series) -> None:
    """202412 is followed by 202501, which as numbers would leave 88 steps between them."""
    for size, most in ((10, 4), (100, 53), (10_000, 1_231)):
        years, parts = times // size, times % size
        packed = years.is_between(1_800, 2_200).all() and parts.is_between(1, most).all()
        if packed and years.n_unique() > 1:
            raise HoldwaterError(
                f"{times.name!r} holds numbers such as {times.drop_nulls()[0]:.0f}, which look "
                "like a year and a period. Write them as dates, such as 2024-01, or pass "
                "time=False (--no-time) to take the rows in order."
            )


def _ids(schema: Schema, frame: pl.DataFrame, time: str | None, target: str | None) -> list[str]:
    """Where many times repeat, the coarsest column of names that tells the repeats apart.

    With no times, a column whose every name has its rows together.
    """
    if time is not None and frame[time].n_unique() > 0.9 * frame.height:
        return []
    columns = [
        c.name
        for c in schema.columns
        if c.name not in (time, target)
        and (c.kind == "category" or (c.kind == "number" and re.search(r"(?i)(\b|_)id$", c.name)))
    ]
    columns.sort(key=lambda name: frame[name].n_unique())
    if time is None:
        runs = {name: len(frame[name].rle()) for name in columns}
        whole = [name for name in columns if runs[name] == frame[name].n_unique()]
        return [name for name in whole if 1 < runs[name] <= frame.height / 3][-1:]
    for ids in [*([name] for name in columns), columns]:
        if ids and frame[[time, *ids]].n_unique() == frame.height:
            return ids
    return []


def _covariates(
    placed: Placed, layout: SeriesLayout, roles: Roles, future: Table | None, notes: list[str]
) -> tuple[Covariate, ...]:
    frame, series = placed.rows.frame, placed.rows.times.series
    taken = (layout.target, layout.time, *layout.ids)
    others = [name for name in layout.schema.names if name not in taken]
    ahead = set(roles.ahead)
    if future is not None:
        given = (
            find_column(name, layout.schema.names, "the history") for name in future.frame.columns
        )
        ahead |= set(given) - set(taken)
        if not ahead:
            raise HoldwaterError("future holds no covariate. Give it those known ahead.")
    if wrong := (ahead | set(roles.static)) & set(taken):
        raise HoldwaterError(f"{listed(sorted(wrong))} cannot also be a covariate.")
    beyond = placed.steps - placed.lengths[series]
    coming = frame.filter((beyond >= 0) & (beyond < layout.horizon))
    covariates, ignored = [], []
    for name in others:
        cells, kind = frame[name], layout.schema[name].kind
        # An empty category is a level of its own, as where there is no holiday.
        filled = cells.is_not_null().to_numpy() | (kind == "category" and name not in roles.static)
        changes = cells.filter(filled).ne_missing(cells.filter(filled).shift()).to_numpy()[1:]
        varies = (changes & (np.diff(series[filled]) == 0)).any()
        if varies and name in roles.static:
            raise HoldwaterError(f"{name!r} changes within a series, so it cannot be static.")
        if kind in ("date", "text") or not changes.any():
            ignored.append(name)
        elif not varies and name not in ahead:
            covariates.append(Covariate.learn(cells, "static"))
        else:
            given_ahead = coming[name].count() == len(placed.lengths) * layout.horizon
            role = "future" if name in ahead or given_ahead else "past"
            covariates.append(Covariate.learn(cells, role))
    if ignored:
        notes.append(f"Left out {listed(ignored)}: dates, free text and constants are not used.")
    if len(covariates) > MOST_COVARIATES:
        raise HoldwaterError(
            f"There are {len(covariates):,} covariates; the limit is {MOST_COVARIATES}. If each "
            "column is a series, unpivot the table to one column of ids and one of values."
        )
    return tuple(covariates)
