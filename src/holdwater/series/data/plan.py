"""The plan: which series are forecast, for which steps, and under which covariates.

It is the `future` table, or else the rows that follow the last value of the target.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError, counted, listed
from holdwater.io.column_names import match_columns
from holdwater.io.table import Table
from holdwater.series.data.layout import Placed, SeriesLayout, make_panel
from holdwater.series.data.panel import Panel, carried_forward, starts_of
from holdwater.series.data.rows import SeriesRows, later_rows
from holdwater.series.data.schedules import closed_steps


@dataclass(frozen=True, eq=False)
class Launches:
    """Series that are in the plan and have no history. Every field has a row for each."""

    ids: pl.DataFrame
    keys: pl.Series
    # Null where the plan does not say.
    traits: pl.DataFrame
    # The grid position of the first step ahead; and by step, the covariates and the plan's rows.
    start: np.ndarray
    future: np.ndarray
    wanted: np.ndarray


@dataclass(frozen=True, eq=False)
class Plan:
    # A row per series of the panel: which steps ahead get a row of the result.
    wanted: np.ndarray
    launches: Launches | None = None


def trait_names(layout: SeriesLayout) -> list[str]:
    return list(dict.fromkeys([*layout.ids, *layout.groupings, *layout.named("static")]))


def steps_until_now(first: np.ndarray, lengths: np.ndarray, every: int) -> np.ndarray:
    """Each series' length, if it ran on to the latest step of any."""
    return ((first + (lengths - 1) * every).max() - first) // every + 1


def _after_blanks(placed: Placed, layout: SeriesLayout) -> tuple[np.ndarray, bool]:
    """Where each history ends, with the blank rows at which other series have values; and
    whether the rows after that span the horizon."""
    now = steps_until_now(placed.first, placed.lengths, layout.grid.every)
    reach = placed.reach
    ahead = int(np.median((reach - placed.lengths)[placed.lengths == now]))
    if not layout.grid.dated:
        return placed.lengths, ahead >= layout.horizon
    # Rows that run past the others' last value are for the same steps as theirs, unless every
    # series has a horizon of its own.
    ends = np.where((reach - placed.lengths == ahead), placed.lengths, np.minimum(now, reach))
    return np.maximum(placed.lengths, ends), ahead >= layout.horizon


def planned_rows(placed: Placed, layout: SeriesLayout) -> np.ndarray:
    """The rows that are a plan within the history's own table."""
    lengths, is_plan = _after_blanks(placed, layout)
    beyond = placed.steps - lengths[placed.rows.times.series]
    return (beyond >= 0) & (beyond < layout.horizon) & is_plan


def _stopped(placed: Placed, lengths: np.ndarray, now: np.ndarray, horizon: int) -> np.ndarray:
    """The series that have been silent for over a horizon, and for longer than ever before."""
    series, longest = placed.rows.times.series, np.ones(len(now), np.int64)
    gaps = np.flatnonzero((np.diff(placed.steps) > 1) & (np.diff(series) == 0))
    np.maximum.at(longest, series[gaps], placed.steps[gaps + 1] - placed.steps[gaps])
    return now - lengths > np.maximum(longest, horizon)


@dataclass(frozen=True, eq=False)
class Matched:
    """Pairs of a row of the plan and a series, with the row's step from that series' first."""

    rows: SeriesRows
    row: np.ndarray
    series: np.ndarray
    step: np.ndarray

    @classmethod
    def of(
        cls, plan: SeriesRows, keys: pl.Series, first: np.ndarray, layout: SeriesLayout
    ) -> "Matched":
        given = pl.DataFrame({"key": plan.keys.gather(plan.times.series)}).with_row_index("row")
        ours = pl.DataFrame({"key": keys}).with_row_index("series")
        pairs = given.join(ours, on="key") if plan.ids.width else given.join(ours, how="cross")
        row, series, grid = pairs["row"].to_numpy(), pairs["series"].to_numpy(), layout.grid
        positions = grid.positions(plan.times.instants, plan.times.wall)[row]
        return cls(plan, row, series, (positions - first[series] + grid.every // 2) // grid.every)

    def delay(self, now: np.ndarray, reach: np.ndarray, horizon: int) -> int:
        """By how many steps a whole plan starts late, after blank rows or a short gap."""
        steps = (self.step - now[self.series])[self.step >= now[self.series]]
        if not len(steps) or np.ptp(steps) < horizon - 1:
            return 0
        return int(steps.min()) if steps.min() <= max(horizon, (reach - now).max()) else 0

    def starts(self, lengths: np.ndarray, now: np.ndarray, horizon: int) -> np.ndarray:
        """A series is forecast from its own end only if that is where its plan lies."""
        ahead = self.step >= lengths[self.series]
        first, last = now.copy(), np.full(len(now), -1)
        np.minimum.at(first, self.series[ahead], self.step[ahead])
        np.maximum.at(last, self.series[ahead], self.step[ahead])
        return np.where(last < 0, lengths, np.clip(last - horizon + 1, first, now))

    def within(self, starts: np.ndarray, horizon: int, source: str) -> tuple[np.ndarray, ...]:
        """The row, the series and the step from `starts`, of the pairs that lie in the horizon."""
        step = self.step - starts[self.series]
        inside = (step >= 0) & (step < horizon)
        row, series, step = self.row[inside], self.series[inside], step[inside]
        cells = series.astype(np.int64) * horizon + step
        if (twice := np.bincount(cells)[cells] > 1).any():
            place = self.rows.place(row[twice].min())
            raise HoldwaterError(f"{source} has {place} twice. Remove the repeat, or add them up.")
        return row, series, step

    def laid_out(self, starts: np.ndarray, future: np.ndarray, layout: SeriesLayout) -> np.ndarray:
        """Writes its covariates into `future`, by series and step, and says which it has."""
        row, series, step = self.within(starts, layout.horizon, "future")
        listed_steps = np.zeros(future.shape[:2], bool)
        listed_steps[series, step] = True
        for name, columns in _columns(layout).items():
            if name in self.rows.frame.columns:
                covariate = next(each for each in layout.covariates if each.name == name)
                future[series, step, columns] = covariate.encoded(self.rows.frame[name])[row]
        return listed_steps


def _columns(layout: SeriesLayout) -> dict[str, slice]:
    known = [each for each in layout.covariates if each.role == "future"]
    starts = starts_of(np.array([len(each.terms) for each in known], int))
    return {c.name: slice(at, at + len(c.terms)) for c, at in zip(known, starts, strict=True)}


def _plan_rows(future: Table, layout: SeriesLayout) -> SeriesRows:
    wanted = [*trait_names(layout), *layout.named("future")]
    present = match_columns(wanted, future.frame.columns, future.name)
    ids = layout.ids if set(layout.ids) & set(present) else ()
    schema = layout.schema.select([*ids, *present, *filter(None, [layout.clock])])
    rows = later_rows(future, schema, ids, layout.clock, "future")
    if (closed := layout.grid.closed_at(rows.times)).all():
        raise HoldwaterError(f"The history runs {layout.grid.name}, but no row of future does.")
    note = f"Left out {counted(int(closed.sum()), 'row')} of future at times that have no history."
    return replace(rows.where(~closed), notes=(note,) * bool(closed.any()))


def planned_panel(
    placed: Placed,
    empty: SeriesRows | None,
    layout: SeriesLayout,
    future: Table | None,
    steps: int | None,
) -> tuple[Panel, Plan, list[str]]:
    """`empty` holds the series with no value. Only the first `steps` of the horizon are wanted.

    None is all of them, unless covariates are needed and there is no plan.
    """
    rows, horizon, every = placed.rows, layout.horizon, layout.grid.every
    now = steps_until_now(placed.first, placed.lengths, every)
    lengths, is_inline = _after_blanks(placed, layout)
    stopped = _stopped(placed, lengths, now, horizon)
    given = _plan_rows(future, layout) if future else None
    is_listed = bool(given.ids.width) if given else is_inline and bool(layout.ids)
    if steps is None:
        steps = horizon * bool(given or is_inline or not layout.named("future"))
    matched = None
    if given:
        # With no clock, a plan's rows are simply the next steps.
        first = placed.first if layout.clock else -lengths
        matched = Matched.of(given, rows.keys, first, layout)
        now = now + matched.delay(now, placed.reach, horizon) * bool(layout.clock)
        starts = matched.starts(lengths, now, horizon)
        lengths = np.where(stopped & (not is_listed), lengths, starts)
    if layout.hierarchy:
        lengths = np.where(stopped, lengths, now)
    panel, notes = make_panel(replace(placed, lengths=lengths), layout)
    slots, beyond = panel.slots(panel.ends, 0, horizon), placed.steps - lengths[rows.times.series]
    ahead, listed_steps = panel.future[slots], np.zeros(slots.shape, bool)
    if matched:
        listed_steps = matched.laid_out(lengths, ahead, layout)
    elif is_inline:
        inside = (beyond >= 0) & (beyond < horizon)
        listed_steps[rows.times.series[inside], beyond[inside]] = True
    asked, closed = np.arange(horizon) < steps, closed_steps(panel)
    new, launches = empty if given is None else given.where(~_among(given, rows.keys)), None
    if is_listed and new is not None and new.frame.height:
        launches = _launches(new, (panel.first + now * every).max(), layout, asked)
    if is_listed:
        wanted = listed_steps & asked
        if wanted.any() or not launches:
            _check_spans(panel, layout, rows, wanted, asked & ~closed)
    else:
        unplanned = stopped & np.isnan(ahead).any(axis=(1, 2))
        wanted = asked & ~closed & ~unplanned[:, None]
        if shut := int((asked & closed).sum()):
            notes.append(
                f"No forecast for {counted(shut, 'step')} at times of the week when the series "
                "has no values, as on a closed day. To have them, list them in future."
            )
    wanted &= ((lengths == now) | (not layout.hierarchy))[:, None]
    _check_filled(ahead, wanted, panel.first + lengths * every, rows, layout)
    _complete(panel, slots, ahead)
    if steps:
        notes += [*(given.notes if given else ()), *_notes(placed, layout, lengths, now, wanted)]
    if late := int(((beyond >= 0) & (not is_inline)).sum()):
        notes.append(
            f"The forecast starts after the last value, and so before {counted(late, 'empty row')}."
        )
    if empty:
        unused = ~empty.keys.is_in(launches.keys.to_list() if launches else [""])
        if names := listed(empty.name(each) for each in unused.arg_true()):
            notes.append(f"Left out the series {names}, with no values.")
    return panel, Plan(wanted, launches), notes


def _among(rows: SeriesRows, keys: pl.Series) -> np.ndarray:
    return rows.keys.is_in(keys.implode()).to_numpy()[rows.times.series]


def _launches(
    rows: SeriesRows, after: int, layout: SeriesLayout, asked: np.ndarray
) -> Launches | None:
    """`after` is a step after the latest value."""
    grid, count = layout.grid, len(rows.keys)
    start = np.full(count, after)
    if layout.clock and not grid.rounds:
        # It may report on a weekday of its own.
        own = np.zeros(count, np.int64)
        own[rows.times.series] = grid.positions(rows.times.instants, rows.times.wall)
        start -= (after - own) % grid.every
    matched = Matched.of(rows, rows.keys, start * bool(layout.clock), layout)
    terms = sum(each.stop - each.start for each in _columns(layout).values())
    future = np.full((count, layout.horizon, terms), np.nan, np.float32)
    wanted = matched.laid_out(np.zeros(count, int), future, layout) & asked
    _check_filled(future, wanted, start, rows, layout)
    if not (kept := wanted.any(axis=1)).any():
        return None
    absent = [name for name in trait_names(layout) if name not in rows.frame.columns]
    traits = rows.firsts([name for name in trait_names(layout) if name not in absent])
    traits = traits.with_columns(pl.lit(None).alias(name) for name in absent)
    return Launches(
        rows.ids.filter(kept),
        rows.keys.filter(kept),
        traits[trait_names(layout)].filter(kept),
        *(each[kept] for each in (start, future, wanted)),
    )


def _check_spans(
    panel: Panel, layout: SeriesLayout, rows: SeriesRows, wanted: np.ndarray, due: np.ndarray
) -> None:
    """One series may stop early. If half of them do, the plan is too short for the horizon."""
    planned = wanted.sum(axis=1) > 0
    after = due & (np.cumsum(wanted[:, ::-1], axis=1)[:, ::-1] == 0)
    before = due & (np.cumsum(wanted, axis=1) == 0)
    for lacking in (after, before):
        lacking = lacking & planned[:, None] if planned.any() else lacking
        if lacking.any() and 2 * lacking.any(axis=1).sum() >= planned.sum():
            starts = panel.first + panel.lengths * layout.grid.every
            what = next(iter(layout.named("future")), None)
            raise HoldwaterError(_lacks(what, lacking, starts, rows, layout))


def _check_filled(
    future: np.ndarray,
    wanted: np.ndarray,
    start: np.ndarray,
    rows: SeriesRows,
    layout: SeriesLayout,
) -> None:
    for name, columns in _columns(layout).items():
        if (lacking := np.isnan(future[:, :, columns]).any(axis=2) & wanted).any():
            raise HoldwaterError(_lacks(name, lacking, start, rows, layout))


def _lacks(
    name: str | None, lacking: np.ndarray, start: np.ndarray, rows: SeriesRows, layout: SeriesLayout
) -> str:
    series, step = np.nonzero(lacking)
    first = layout.labels(start[series[0]] + step[:1] * layout.grid.every)[0]
    whose = f" of the series {rows.name(int(series[0]))!r}" * bool(rows.ids.width)
    what = f"{name!r} is a covariate known ahead, but it" if name else "The plan"
    otherwise = ", or fit without it there to use it only as a lag" if name else ""
    return (
        f"{what} lacks {counted(len(series), 'step')} of the horizon, first {first}{whose}. "
        f"Give every step in future, or shorten the horizon{otherwise}."
    )


def _complete(panel: Panel, slots: np.ndarray, ahead: np.ndarray) -> None:
    """Models read the whole horizon, so the steps that nobody asked for keep the last value."""
    panel.future[slots] = ahead
    for column in np.flatnonzero(np.isnan(ahead).any(axis=(0, 1))):
        panel.future[slots, column] = np.nan_to_num(carried_forward(panel.future[:, column])[slots])


def _notes(
    placed: Placed, layout: SeriesLayout, lengths: np.ndarray, now: np.ndarray, wanted: np.ndarray
) -> list[str]:
    planned, notes = wanted.any(axis=1), []
    early = planned & (lengths < now) & layout.grid.dated
    cases = {
        "Not forecast, as they have stopped or are not in the plan": ~planned,
        "Forecast across a gap since their last value": planned & (lengths > placed.lengths),
    }
    for what, which in cases.items():
        if which.any():
            names = listed(placed.rows.name(int(each)) for each in np.flatnonzero(which))
            notes.append(f"{what}: the series {names}.")
    if early.any():
        notes.append(
            f"{early.sum():,} of the series end early, and are forecast from their own ends."
        )
    return notes
