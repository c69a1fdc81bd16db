"""Which column plays which part, and the panel that follows from a table's rows."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError, counted
from holdwater.io.memory import check_fits
from holdwater.io.table import Table
from holdwater.schema.schema import Schema
from holdwater.series.data.covariates import Covariate, encode, terms_by_role
from holdwater.series.data.grid import DAY, Grid, on_clock
from holdwater.series.data.panel import Panel, carried_forward, counting_within, starts_of
from holdwater.series.data.rows import SeriesRows
from holdwater.series.data.time_parts import TimeParts
from holdwater.stored import Stored

# Past this many steps per row, a wrong time or frequency is likelier than so many gaps.
MOST_STEPS_PER_ROW = 20
LARGEST_VALUE = 1e150
LAST_TIME = np.datetime64("9999-12-31", "us").astype(np.int64)


@dataclass(frozen=True, eq=False)
class SeriesLayout(Stored):
    schema: Schema
    target: str
    # If the schema has no such column, row order is the clock and this only names the output's.
    time: str
    ids: tuple[str, ...]
    grid: Grid
    horizon: int
    covariates: tuple[Covariate, ...] = ()
    # What an absent period holds: None for unobserved, "previous" or a number.
    fill: float | str | None = None
    # Whether times are given back as plain dates.
    as_dates: bool = True
    # The columns that the time is put together from, if there are several.
    parts: TimeParts | None = None
    # Lists of columns from coarse to fine, which cross.
    hierarchy: tuple[tuple[str, ...], ...] = ()

    @property
    def clock(self) -> str | None:
        return self.time if self.time in self.schema else None

    @property
    def groupings(self) -> list[str]:
        return [name for nest in self.hierarchy for name in nest]

    def with_time(self, table: Table) -> Table:
        return self.parts.joined(table) if self.parts else table

    def named(self, role: str) -> list[str]:
        return [each.name for each in self.covariates if each.role == role]

    def stamps(self, positions: np.ndarray) -> pl.Series:
        """Grid positions as values of the time column."""
        times = pl.Series(self.time, self.grid.times(positions))
        if not self.grid.dated:
            return times
        column, times = self.schema[self.time], times.cast(pl.Datetime("us"))
        if self.grid.unit == "time":
            zone = column.zone or ("UTC" if column.offsets else None)
            return times.dt.replace_time_zone("UTC").dt.convert_time_zone(zone) if zone else times
        if self.grid.zone:
            utc = _in_zone(times, self.grid.zone).dt.convert_time_zone("UTC")
            return utc if column.zone else utc.dt.replace_time_zone(None)
        if self.as_dates and not self.grid.time_of_day and not self.grid.within_days:
            return times.cast(pl.Date)
        return _in_zone(times, column.zone) if column.zone else times

    def labels(self, positions: np.ndarray) -> tuple[str, ...]:
        stamps = self.stamps(positions)
        if not self.grid.dated:
            return tuple(f"{time:.12g}" for time in stamps)
        return tuple(
            str(time).removesuffix(" 00:00:00") if not self.grid.within_days else str(time)
            for time in stamps
        )


def _in_zone(wall: pl.Series, zone: str) -> pl.Series:
    """A time that the clocks skip becomes the one an hour later."""
    at, later = (
        each.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        for each in (wall, wall.dt.offset_by("1h"))
    )
    return at.fill_null(later)


@dataclass(frozen=True, eq=False)
class Placed:
    """Where each row falls. A row's step counts from its series' first value."""

    rows: SeriesRows
    steps: np.ndarray
    first: np.ndarray
    lengths: np.ndarray

    @property
    def reach(self) -> np.ndarray:
        """How many steps each series' rows span, blank ones included."""
        return self.steps[np.flatnonzero(np.diff(self.rows.times.series, append=-1))] + 1

    def slots(self, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows that have a slot in the panel, and those slots."""
        series = self.rows.times.series
        inside = (self.steps >= 0) & (self.steps < (self.lengths + horizon)[series])
        return inside, (starts_of(self.lengths + horizon)[series] + self.steps)[inside]


def observed_rows(frame: pl.DataFrame, target: str) -> np.ndarray:
    return np.abs(frame[target].to_numpy()) < LARGEST_VALUE


def place(rows: SeriesRows, layout: SeriesLayout) -> Placed:
    """Refuses repeated times, and times that are off the grid."""
    grid, series = layout.grid, rows.times.series
    positions = grid.positions(rows.times.instants, rows.times.wall)
    observed = np.flatnonzero(observed_rows(rows.frame, layout.target))
    heads = np.flatnonzero(np.diff(series[observed], prepend=-1))
    first = positions[observed[heads]]
    steps, off = np.divmod(positions - first[series] + grid.every // 2, grid.every)
    _check_grid(rows, layout, positions, off != grid.every // 2)
    if (repeats := np.flatnonzero((np.diff(steps) == 0) & (np.diff(series) == 0)) + 1).size:
        several = "If the table holds several series, name their column with id. " * (
            not layout.ids
        )
        advice = f"{several}Add up or remove true repeats"
        zone = ". Local times need their zone where clocks go back" * grid.within_days
        raise HoldwaterError(
            f"{layout.time!r} repeats a step in {counted(len(repeats), 'row')}, first "
            f"{rows.place(int(repeats[0]))}, and a series has one value per step. {advice}{zone}."
        )
    lengths = steps[observed[np.append(heads[1:], 0) - 1]] + 1
    ends = first + lengths * grid.every
    if layout.fill is not None and grid.dated:
        # The absent periods after a series' last row mean what those between its rows do.
        lengths = lengths + (ends.max() - ends) // grid.every
    if layout.fill is None and lengths.sum() > MOST_STEPS_PER_ROW * max(len(steps), 50):
        widest = int(np.argmax(np.diff(steps) * (np.diff(series) == 0))) + 1
        raise HoldwaterError(
            f"Read as {grid.name}, the {len(steps):,} rows span {lengths.sum():,} steps, with the "
            f"widest gap before {rows.place(widest)}. Check that time, give the frequency with "
            "freq, or say what an absent period means with fill."
        )
    if grid.dated and grid.times(first + (lengths + layout.horizon) * grid.every).max() > LAST_TIME:
        raise HoldwaterError("The horizon reaches past the year 9999. Shorten it.")
    return Placed(rows, steps, first, lengths)


def _check_grid(
    rows: SeriesRows, layout: SeriesLayout, positions: np.ndarray, off: np.ndarray
) -> None:
    grid, times = layout.grid, rows.times
    off = off & (not grid.rounds)
    if not grid.dated and not grid.rounds:
        off |= np.abs(grid.times(positions) - times.instants) > 0.2 * grid.tick
    if grid.unit == "dates":
        off |= grid.times(positions) // DAY != grid.local(times.instants, times.wall) // DAY
    off |= grid.closed_at(times)
    if off.any():
        raise HoldwaterError(
            f"{layout.time!r} runs {grid.name}, but not in {counted(int(off.sum()), 'row')}, first "
            f"{rows.place(int(off.argmax()))}. Correct those times, or give the frequency with "
            "freq, which moves each to the nearest step."
        )


def make_panel(placed: Placed, layout: SeriesLayout) -> tuple[Panel, list[str]]:
    frame, lengths, horizon = placed.rows.frame, placed.lengths, layout.horizon
    total, terms = int((lengths + horizon).sum()), terms_by_role(layout.covariates)
    check_fits("The series", total * (2 + (len(terms["future"]) + len(terms["past"])) / 4))
    inside, slots = placed.slots(horizon)

    def laid_out(columns: np.ndarray) -> np.ndarray:
        flat = np.full((total, *columns.shape[1:]), np.nan, columns.dtype)
        flat[slots] = columns[inside]
        return flat

    target = frame[layout.target].to_numpy()
    values = laid_out(np.where(observed_rows(frame, layout.target), target, np.nan))
    absent = counting_within(lengths + horizon) < np.repeat(lengths, lengths + horizon)
    empty = int(np.isnan(values[absent]).sum())
    absent[slots] = False
    empty -= int(absent.sum())
    # Unless they are filled, the steps since a series' last row are no gap in it.
    since = np.maximum(lengths - placed.reach, 0).sum() * (layout.fill is None)
    notes = _gap_notes(layout, int(absent.sum() - since), empty, np.isinf(target).sum())
    if layout.fill is not None:
        values[absent] = (
            carried_forward(values)[absent] if layout.fill == "previous" else layout.fill
        )
    static = placed.rows.firsts([*layout.named("static"), layout.target])
    panel = Panel(
        values=values,
        lengths=lengths,
        horizon=horizon,
        first=placed.first,
        future=laid_out(encode(layout.covariates, "future", frame)),
        past=laid_out(encode(layout.covariates, "past", frame)),
        calendar=np.empty((total, 0), np.float32),
        static=encode(layout.covariates, "static", static),
        seen=np.arange(len(lengths)),
    )
    times = placed.rows.times
    if layout.grid.dated and layout.schema[layout.time].offsets:
        shifts = carried_forward(laid_out((times.wall - times.instants).astype(float)))
        return with_wall_times(panel, layout, shifts.astype(np.int64)), notes
    return with_wall_times(panel, layout), notes


def with_wall_times(panel: Panel, layout: SeriesLayout, shifts: np.ndarray | int = 0) -> Panel:
    """Each slot's local time. Times with an offset but no zone are `shifts` ahead of UTC."""
    grid, sizes = layout.grid, panel.lengths + panel.horizon
    if not grid.dated:
        return panel
    # Series mostly share their times, so each run of them is worked out once.
    runs, run_of = np.unique(np.column_stack([panel.first, sizes]), axis=0, return_inverse=True)
    wall = grid.times(np.repeat(runs[:, 0], runs[:, 1]) + counting_within(runs[:, 1]) * grid.every)
    if grid.unit == "time" and (zone := layout.schema[layout.time].zone):
        wall = on_clock(wall, zone)
    slots = np.repeat(starts_of(runs[:, 1])[run_of.ravel()], sizes) + counting_within(sizes)
    if grid.unit == "time" and np.any(shifts):
        wall, slots = wall[slots] + shifts, np.arange(len(slots))
    return replace(panel, calendar=grid.phases(wall)[slots], wall=wall[slots])


def _gap_notes(layout: SeriesLayout, absent: int, empty: int, infinite: int) -> list[str]:
    notes = []
    if absent and layout.fill is None:
        notes.append(
            f"Absent periods: {absent:,}. They count as unobserved; if they mean 0, pass fill=0."
        )
    elif absent:
        held = "the previous value" if layout.fill == "previous" else f"{layout.fill:g}"
        notes.append(f"Filled {counted(absent, 'absent period')} with {held}.")
    if empty:
        kind = "Empty or infinite" if infinite else "Empty"
        notes.append(f"{kind} values of {layout.target!r}: {empty:,}. They count as unobserved.")
    return notes
