"""Which column plays which part, and the panel that follows from a table's rows."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError, counted
from holdwater.io.memory import check_fits
from holdwater.schema.schema import Schema
from holdwater.series.data.covariates import Covariate, encode, terms_by_role
from holdwater.series.data.grid import EVERY_DAY, Grid
from holdwater.series.data.panel import Panel, carried_forward, counting_within, starts_of
from holdwater.series.data.rows import SeriesRows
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

    @property
    def clock(self) -> str | None:
        return self.time if self.time in self.schema else None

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
        if self.as_dates and not self.grid.time_of_day:
            return times.cast(pl.Date)
        placed = times.dt.replace_time_zone(column.zone, ambiguous="earliest", non_existent="null")
        return times if placed.null_count() else placed

    def labels(self, positions: np.ndarray) -> tuple[str, ...]:
        stamps = self.stamps(positions)
        if not self.grid.dated:
            return tuple(f"{time:.12g}" for time in stamps)
        return tuple(
            str(time).removesuffix(" 00:00:00") if self.grid.unit != "time" else str(time)
            for time in stamps
        )


@dataclass(frozen=True, eq=False)
class Placed:
    """Where each row falls. A row's step counts from its series' first value."""

    rows: SeriesRows
    steps: np.ndarray
    first: np.ndarray
    lengths: np.ndarray
    notes: tuple[str, ...]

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
        zone = ". Local times need their zone where clocks go back" * (grid.unit == "time")
        raise HoldwaterError(
            f"{layout.time!r} repeats a step in {counted(len(repeats), 'row')}, first "
            f"{rows.place(int(repeats[0]))}, and a series has one value per step. {advice}{zone}."
        )
    lengths, notes = steps[observed[np.append(heads[1:], 0) - 1]] + 1, []
    ends = first + lengths * grid.every
    if layout.fill is not None and grid.dated:
        # The absent periods after a series' last row mean what those between its rows do.
        lengths = lengths + (ends.max() - ends) // grid.every
    elif grid.dated and (early := int((ends <= ends.max() - grid.every).sum())):
        notes.append(f"{early:,} of the series end early, and are forecast from their own ends.")
    if layout.fill is None and lengths.sum() > MOST_STEPS_PER_ROW * max(len(steps), 50):
        widest = int(np.argmax(np.diff(steps) * (np.diff(series) == 0))) + 1
        raise HoldwaterError(
            f"Read as {grid.name}, the {len(steps):,} rows span {lengths.sum():,} steps, with the "
            f"widest gap before {rows.place(widest)}. Check that time, give the frequency with "
            "freq, or say what an absent period means with fill."
        )
    if grid.dated and grid.times(first + (lengths + layout.horizon) * grid.every).max() > LAST_TIME:
        raise HoldwaterError("The horizon reaches past the year 9999. Shorten it.")
    return Placed(rows, steps, first, lengths, tuple(notes))


def _check_grid(
    rows: SeriesRows, layout: SeriesLayout, positions: np.ndarray, off: np.ndarray
) -> None:
    grid, times = layout.grid, rows.times
    off = off & (not grid.rounds)
    if not grid.dated and not grid.rounds:
        off |= np.abs(grid.times(positions) - times.instants) > 0.2 * grid.tick
    if grid.week != EVERY_DAY:
        off |= np.abs(grid.times(positions) - times.wall) >= 86_400e6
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
    notes = _gap_notes(layout, int(absent.sum()), empty - int(absent.sum()), np.isinf(target).sum())
    if layout.fill is not None:
        values[absent] = (
            carried_forward(values)[absent] if layout.fill == "previous" else layout.fill
        )
    named = layout.named("static")
    by_series = [frame[name].alias(str(at)) for at, name in enumerate(named)]
    static = pl.DataFrame([pl.Series("series", placed.rows.times.series), *by_series])
    static = static.group_by("series", maintain_order=True).agg(pl.all().drop_nulls().first())
    static = static.rename({"series": "\x1f", **{str(at): name for at, name in enumerate(named)}})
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
    if layout.grid.dated:
        times = placed.rows.times
        shifts = carried_forward(laid_out((times.wall - times.instants).astype(float)))
        wall = _wall_times(panel, layout, shifts).astype(np.int64)
        panel = replace(panel, calendar=layout.grid.phases(wall), wall=wall)
    return panel, notes


def _wall_times(panel: Panel, layout: SeriesLayout, shifts: np.ndarray) -> np.ndarray:
    """Each slot's local time. Times with an offset but no zone keep the last offset seen."""
    grid, sizes = layout.grid, panel.lengths + panel.horizon
    positions = np.repeat(panel.first, sizes) + counting_within(sizes) * grid.every
    if grid.unit != "time":
        return grid.times(positions)
    if layout.schema[layout.time].zone:
        return layout.stamps(positions).dt.replace_time_zone(None).to_physical().to_numpy()
    return positions + shifts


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


def add_future(
    panel: Panel, layout: SeriesLayout, placed: Placed, future: SeriesRows | None
) -> None:
    """Writes the covariates of the steps ahead into the panel, and refuses any that lack some."""
    horizon, grid = layout.horizon, layout.grid
    slots = panel.slots(panel.ends, 0, horizon)
    known = [each for each in layout.covariates if each.role == "future"]
    columns = starts_of(np.array([len(each.terms) for each in known], int))
    if future is not None:
        given = pl.DataFrame({"key": future.keys.gather(future.times.series)}).with_row_index("row")
        ours = pl.DataFrame({"key": placed.rows.keys}).with_row_index("series")
        pairs = given.join(ours, on="key") if future.ids.width else given.join(ours, how="cross")
        row, series = pairs["row"].to_numpy(), pairs["series"].to_numpy()
        positions = grid.positions(future.times.instants, future.times.wall)[row]
        if layout.clock is not None:
            since = (positions - panel.first[series] + grid.every // 2) // grid.every
            positions = since - panel.lengths[series]
        inside = (positions >= 0) & (positions < horizon)
        row, filled = row[inside], slots[series[inside], positions[inside]]
        if len(np.unique(filled)) < len(filled):
            twice = row[np.bincount(filled)[filled] > 1].min()
            raise HoldwaterError(f"future has {future.place(twice)} twice. Remove the repeat.")
        for each, start in zip(known, columns, strict=True):
            if each.name in future.frame.columns:
                values = each.encoded(future.frame[each.name])[row]
                panel.future[filled, start : start + values.shape[1]] = values
    for each, start in zip(known, columns, strict=True):
        series, step = np.nonzero(np.isnan(panel.future[slots, start]))
        if len(series):
            at = panel.first[series[0]] + (panel.lengths[series[0]] + step[:1]) * grid.every
            name = placed.rows.name(int(series[0]))
            raise HoldwaterError(
                f"{each.name!r} is a covariate known ahead, but it lacks "
                f"{counted(len(series), 'step')} of the horizon, first {layout.labels(at)[0]}"
                + (f" of the series {name!r}" if name else "")
                + ". Give every step in future, or fit without it there to use it only as a lag."
            )
