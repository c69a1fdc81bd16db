"""From a table to a panel: finding the time, the ids and the covariates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from holdwater.checks.check import CheckResults
from holdwater.errors import HoldwaterError, counted, listed
from holdwater.io.column_names import find_column, match_columns
from holdwater.io.table import Table
from holdwater.schema.schema import Schema, infer_schema
from holdwater.series.data.covariates import Covariate
from holdwater.series.data.frequency import date_grid, number_grid
from holdwater.series.data.ids import check_groupings, distinct_rows, find_ids, ids_among
from holdwater.series.data.layout import (
    Placed,
    SeriesLayout,
    observed_rows,
    place,
)
from holdwater.series.data.panel import Panel
from holdwater.series.data.plan import Plan, planned_panel, planned_rows, trait_names
from holdwater.series.data.rows import SeriesRows, later_rows, sorted_rows, written_ids
from holdwater.series.data.schedules import hidden_zone
from holdwater.series.data.time_parts import TimeParts, find_parts, named_parts

CLOCK_NAMES = re.compile(r"(?i)ds|t|time|timestamp|date|step|period|index|year|month|week|day")
OUTPUTS = ("forecast", "low", "high", "origin", "step", "actual")
MOST_COVARIATES = 200
MOST_OUT_OF_HOURS = 0.05


@dataclass(frozen=True, eq=False)
class Roles:
    """What the user said, in the table's own names. None leaves it to be found."""

    horizon: int
    target: str | None = None
    time: str | tuple[str, ...] | bool | None = None
    ids: Sequence[str] | None = None
    ahead: Sequence[str] = ()
    static: Sequence[str] = ()
    freq: Any = None
    fill: float | str | None = None
    types: dict[str, str] = field(default_factory=dict)
    na: Any = None
    hierarchy: tuple[tuple[str, ...], ...] = ()
    # Set once several columns have been joined into the time.
    parts: TimeParts | None = None


@dataclass(frozen=True, eq=False)
class History:
    source: str
    layout: SeriesLayout
    panel: Panel
    # A row per series.
    ids: pl.DataFrame
    keys: pl.Series
    notes: tuple[str, ...]
    # Also a row per series, of what it may share with others: ids, groups and static covariates.
    traits: pl.DataFrame
    plan: Plan
    # Of the covariates that are taken to be known ahead.
    checks: CheckResults = field(default_factory=CheckResults)

    def name(self, series: int) -> str:
        return ", ".join(map(str, self.ids.row(series))) if self.ids.width else self.layout.target


def learn_history(table: Table, roles: Roles, future: Table | None) -> History:
    groupings = [name for nest in roles.hierarchy for name in nest]
    types = roles.types | dict.fromkeys([*(roles.ids or ()), *groupings], "category")
    schema, typed = infer_schema(table, types, roles.na)
    frame, notes = typed.frame, [*table.notes, *typed.notes]
    if not roles.parts and (parts := _time_parts(schema, frame, roles)):
        types = {name: kind for name, kind in roles.types.items() if name not in parts.schema}
        roles = replace(roles, time=parts.name, parts=parts, types=types)
        return learn_history(
            replace(parts.joined(table), notes=(*notes, parts.note)), roles, future
        )
    time = _time(schema, frame, roles, notes)
    ids = roles.ids
    if ids is None:
        ids = find_ids(schema, frame, time, [roles.target], roles.hierarchy)
        notes += [f"Took {listed(ids)} as the id of each series."] * bool(ids)
        if any(schema[name].kind != "category" for name in ids):
            again = replace(table, notes=tuple(dict.fromkeys(notes)))
            return learn_history(again, replace(roles, ids=ids), future)
    target = _target(schema, table, roles.target, [time, *ids, *groupings])
    rows = sorted_rows(frame, written_ids(table, ids), schema, time, table.name)
    rows, empty = _valued(rows, target, table.name)
    if time is not None and schema[time].kind == "date":
        grid = date_grid(rows.times, roles.freq, roles.fill is not None)
    else:
        grid = number_grid(rows.times, roles.freq)
    if grid.zone:
        notes.append(f"Read {time!r} as UTC, whose steps follow the clocks of {grid.zone}.")
    layout = SeriesLayout(
        schema=schema,
        target=target,
        time=time or next(each for each in ("time", "time_") if each not in schema),
        ids=tuple(ids),
        grid=grid,
        horizon=roles.horizon,
        fill=roles.fill,
        as_dates=time is None or table.frame[time].dtype != pl.Datetime,
        parts=roles.parts,
        hierarchy=roles.hierarchy,
    )
    placed = place(_in_opening_hours(rows, layout), layout)
    future = future and layout.with_time(future)
    covariates = _covariates(placed, layout, roles, future, notes)
    covariates, checks = _without_leaks(covariates, placed.rows, target, roles, future)
    used = [target, *[time] * (time is not None), *ids, *groupings, *(c.name for c in covariates)]
    layout = replace(layout, schema=schema.select(map(str, used)), covariates=covariates)
    history = _history(table.name, placed, empty, layout, future, layout.horizon, notes)
    return replace(history, checks=checks)


def read_history(
    table: Table, layout: SeriesLayout, future: Table | None, steps: int | None
) -> History:
    """New history for a fitted model, of whose horizon the first `steps` are wanted."""
    rows = later_rows(layout.with_time(table), layout.schema, layout.ids, layout.clock, table.name)
    rows, empty = _valued(rows, layout.target, table.name)
    if layout.grid.dated and not layout.grid.zone and hidden_zone(rows.times):
        # The first change of the clocks may have come since the fit.
        layout = replace(layout, grid=date_grid(rows.times, None, layout.fill is not None))
    placed = place(_in_opening_hours(rows, layout), layout)
    gaps = placed.rows.times.gaps(placed.steps)
    if layout.fill is None and len(gaps) > 2 and gaps.min() > 1:
        raise HoldwaterError(
            f"The model's series run {layout.grid.name}, but no two rows of {table.name} are one "
            "such step apart. Give history at the same frequency."
        )
    future = future and layout.with_time(future)
    return _history(table.name, placed, empty, layout, future, steps, [])


def _history(
    source: str,
    placed: Placed,
    empty: SeriesRows | None,
    layout: SeriesLayout,
    future: Table | None,
    steps: int | None,
    notes: list[str],
) -> History:
    rows = placed.rows
    panel, plan, said = planned_panel(placed, empty, layout, future, steps)
    traits = rows.firsts(trait_names(layout))
    check_groupings(rows, traits, layout)
    said = [*notes, *rows.notes, *said]
    return History(source, layout, panel, rows.ids, rows.keys, tuple(said), traits, plan)


def _valued(rows: SeriesRows, target: str, source: str) -> tuple[SeriesRows, SeriesRows | None]:
    """The series that have a value, and any that have none."""
    series = rows.times.series
    valued = np.bincount(series, observed_rows(rows.frame, target)) > 0
    if not valued.any():
        raise HoldwaterError(f"{target!r} has no values in {source}.")
    return (
        (rows, None) if valued.all() else (rows.where(valued[series]), rows.where(~valued[series]))
    )


def _in_opening_hours(rows: SeriesRows, layout: SeriesLayout) -> SeriesRows:
    """Without the odd late opening. Many such rows stay, to be refused as off the grid."""
    if layout.grid.unit != "open":
        return rows
    closed = layout.grid.closed_at(rows.times)
    if not 0 < closed.mean() <= MOST_OUT_OF_HOURS:
        return rows
    note = (
        f"Left out {counted(int(closed.sum()), 'row')} outside the usual hours, first "
        f"{rows.place(int(closed.argmax()))}."
    )
    kept = _valued(rows.where(~closed), layout.target, "the usual hours")[0]
    return replace(kept, notes=(*rows.notes, note))


def _time_parts(schema: Schema, frame: pl.DataFrame, roles: Roles) -> TimeParts | None:
    if isinstance(roles.time, tuple):
        return named_parts(schema, frame, roles.time)
    if roles.time is False:
        return None
    taken = [roles.target, *(roles.ids or ()), *(name for n in roles.hierarchy for name in n)]

    def repeats(time: Sequence[str], finer: Sequence[str]) -> bool:
        ids = roles.ids
        if ids is None:
            ids = ids_among(schema, frame, time, [roles.target, *finer], roles.hierarchy)
        return distinct_rows(frame, [*time, *ids]) < frame.height

    given = roles.time if isinstance(roles.time, str) else None
    return find_parts(
        schema.select(n for n in schema.names if n not in taken), frame, given, repeats
    )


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
                f"The time could be any of {listed(found)}. Name it, or its parts, with time, or "
                "pass time=False (--no-time) if the rows are consecutive steps."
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
        if not ahead and not match_columns(layout.ids, future.frame.columns, future.name):
            raise HoldwaterError("future holds no id and no covariate. Give it those known ahead.")
    if wrong := (ahead | set(roles.static)) & set(taken):
        raise HoldwaterError(f"{listed(sorted(wrong))} cannot also be a covariate.")
    coming = frame.filter(planned_rows(placed, layout))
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
        elif not varies and (name not in ahead or kind == "category" or name in roles.static):
            covariates.append(Covariate.learn(cells, "static"))
        else:
            given_ahead = 0 < coming[name].count() == coming.height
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


def _without_leaks(
    covariates: tuple[Covariate, ...],
    rows: SeriesRows,
    target: str,
    roles: Roles,
    future: Table | None,
) -> tuple[tuple[Covariate, ...], CheckResults]:
    """A covariate that gives the target away is used only as a lag, unless it was declared."""
    names = [each.name for each in covariates if each.role == "future"]
    if not names:
        return covariates, CheckResults()
    from holdwater.checks.covariates import check_covariates

    named = {
        *roles.ahead,
        *(match_columns(names, future.frame.columns, "future") if future else ()),
    }
    values = np.where(observed_rows(rows.frame, target), rows.frame[target], np.nan)
    checks, leaky = check_covariates(rows.frame[names], values, rows.times.series, named)
    return tuple(replace(c, role="past") if c.name in leaky else c for c in covariates), checks
