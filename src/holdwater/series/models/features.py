"""Forecasting as a table: a row of summaries of the past for each origin and step ahead."""

from dataclasses import dataclass

import numpy as np

from holdwater.series.data.calendar import DAY, Dates, nearest
from holdwater.series.data.panel import Origins, Panel, ratio
from holdwater.series.effects.estimate import effects_of
from holdwater.series.effects.lanes import step_in_days
from holdwater.series.models.contract import FitInput, NoWindowsError
from holdwater.series.models.windows import MOST_WEIGHT, Sampler

CYCLES = 6
# Means are taken over these many spans. A span is a season, unless that is a year of weeks.
SPANS = (2, 4, 8, 16, 52)
SHORTEST_SPAN = 4
MOST_SIZE = 8
# Further covariates are given only at the step ahead, and not against their recent values.
MOST_DETAILED = 6
FEWEST_KNOWN = 3


@dataclass(frozen=True, eq=False)
class StepRows:
    """Past values in `matrix` are measured from `level` in units of `size`. NaN is unknown."""

    matrix: np.ndarray
    level: np.ndarray
    size: np.ndarray
    # Counted from 0.
    steps: np.ndarray

    def forecasts(self, outputs: np.ndarray, origins: Origins) -> np.ndarray:
        forecasts = (self.level + self.size * outputs).reshape(len(origins), -1)
        forecasts[origins.known < FEWEST_KNOWN] = np.nan
        return forecasts


@dataclass(frozen=True, eq=False)
class RunningTotals:
    """Gives the mean of any run of slots from two look-ups."""

    sums: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, panel: Panel, terms: np.ndarray) -> "RunningTotals":
        seen, sums = ~np.isnan(terms), np.zeros(len(terms))
        terms = np.where(seen, terms, 0)
        # Each series from 0, or a large one would cost the small ones after it their digits.
        for start, end in zip(
            panel.starts.tolist(), (panel.starts + panel.lengths).tolist(), strict=True
        ):
            np.add.accumulate(terms[start:end], out=sums[start + 1 : end + 1])
        return cls(sums, np.cumsum(seen, dtype=np.int32) - seen)

    def mean(self, first: np.ndarray, end: np.ndarray) -> np.ndarray:
        return (self.sums[end] - self.sums[first]) / (self.counts[end] - self.counts[first])


class Past:
    """The values before each of some origins."""

    def __init__(self, panel: Panel, origins: Origins) -> None:
        self.panel = panel
        self.start = panel.starts[origins.series]
        self.end = self.start + origins.known

    def at(self, slots: np.ndarray) -> np.ndarray:
        return np.where(slots >= self.start, self.panel.filled[np.maximum(slots, 0)], np.nan)

    def mean(self, steps: int, end: np.ndarray | None = None) -> np.ndarray:
        totals = self.panel.once("totals", lambda: RunningTotals.of(self.panel, self.panel.values))
        end = self.end if end is None else np.clip(end, self.start, self.end)
        return totals.mean(np.maximum(end - steps, self.start), end)

    def mean_change(self, steps: int) -> np.ndarray:
        panel = self.panel

        def changes() -> RunningTotals:
            sizes = np.abs(panel.values - np.roll(panel.filled, 1))
            sizes[panel.starts] = np.nan
            return RunningTotals.of(panel, sizes)

        first = np.maximum(self.end - steps, self.start)
        return np.nan_to_num(panel.once("changes", changes).mean(first, self.end))


def step_rows(panel: Panel, origins: Origins, steps: np.ndarray, context: bool) -> StepRows:
    """With `context`, the past values are followed by the step, the calendar and covariates."""
    past = Past(panel, origins)
    short = panel.season < 50 or (step_in_days(panel) or 0) < 1
    span = max(panel.season * short, SHORTEST_SPAN)
    last, level = past.at(past.end - 1), past.mean(span)
    level = np.where(np.isnan(level), last, level)
    lately = max(4 * span, panel.horizon)
    change = past.mean_change(lately)
    size = change + 0.3 * past.mean_change(12 * lately)
    values = [last, past.at(past.end - 2), past.mean(max(span // 4, 3))]
    values += [past.mean(each * span) for each in SPANS]
    columns = [each - level for each in values]
    for period in panel.seasons:
        # A year of days is taken as whole weeks.
        columns += _seasonal(past, steps, level, 364 if period == 365 else period, span)
    columns = [np.clip(each / size, -MOST_SIZE, MOST_SIZE) for each in columns]
    if context:
        target = past.end + steps
        columns += [np.log1p(steps), steps, change / size, np.arcsinh(level / size)]
        columns += _effects(panel, origins.series, target, size) + _calendar(panel, target)
        columns += [*_covariates(past, target, span), *panel.static[origins.series].T]
    matrix = np.array(columns, np.float32).T
    matrix[np.isinf(matrix)] = np.nan
    return StepRows(matrix, level, size, steps)


def _seasonal(
    past: Past, steps: np.ndarray, level: np.ndarray, period: int, span: int
) -> list[np.ndarray]:
    """The values whole periods before the step ahead, and how now differs from then."""
    if period == 1:
        return []
    back = (steps // period + 1) * period
    latest = past.end + steps - back
    cycles = np.array([past.at(latest - each * period) for each in range(CYCLES)])
    one, two, three = cycles[:3]
    median = np.maximum(np.minimum(one, two), np.minimum(np.maximum(one, two), three))
    mean = np.nansum(cycles, axis=0) / (~np.isnan(cycles)).sum(axis=0)
    then = np.mean([past.at(past.end - 1 - each * period) for each in (1, 2, 3)], axis=0)
    columns = [one - level, mean - level, median - level, past.at(past.end - 1) - then]
    if period > span:
        columns += [past.mean(span, latest + span // 2 + 1) - past.mean(span, past.end - back)]
    return columns


def _effects(
    panel: Panel, series: np.ndarray, target: np.ndarray, size: np.ndarray
) -> list[np.ndarray]:
    if not panel.adjusted:
        return []
    effects = effects_of(panel)
    unit = np.where(effects.logs[series], 1, effects.unit[series] / size)
    return [np.arcsinh(each[target] * unit * 5) for each in effects.parts.values()]


def _calendar(panel: Panel, target: np.ndarray) -> list[np.ndarray]:
    step = step_in_days(panel)
    if panel.wall is None or step is None or step > 8:
        return []
    days, time = np.divmod(panel.wall[target], DAY)
    dates, at = Dates(np.arange(days.min(), days.max() + 1)), days - days.min()
    turns = [time / DAY] * (step < 0.9) + [dates.day_of_month[at] / 31] * (step >= 0.9)
    columns = [wave(2 * np.pi * each.astype("f4")) for each in turns for wave in (np.sin, np.cos)]
    columns += [dates.weekday[at] == day for day in range(7) if step < 2]
    if panel.holidays is not None:
        marks = np.append(panel.holidays.around(dates.days)[0], 10**9)
        offset = np.clip(days - marks[nearest(days, marks)], -8, 8)
        columns += [
            offset * (np.abs(offset) < 8),
            np.abs(offset),
            np.abs(offset) <= max(step, 1) / 2,
        ]
    return columns


def _covariates(past: Past, target: np.ndarray, span: int) -> list[np.ndarray]:
    """Known ones at the step ahead and against their recent values, and the others' last."""
    panel = past.panel
    columns = list(panel.future[target].T)
    for column in panel.future.T[:MOST_DETAILED]:
        recent = [column[np.maximum(past.end - 1 - n * span // 4, past.start)] for n in range(4)]
        earlier = [column[np.maximum(target - back, past.start)] for back in (span // 8 + 1, span)]
        columns += [column[target] - each for each in (np.mean(recent, axis=0), *earlier)]
    for back in range(3):
        columns += list(panel.past[np.maximum(past.end - 1 - back, past.start)].T)
    return columns


def forecast_rows(panel: Panel, origins: Origins, context: bool) -> StepRows:
    repeated = origins.take(np.repeat(np.arange(len(origins)), panel.horizon))
    return step_rows(panel, repeated, np.tile(np.arange(panel.horizon), len(origins)), context)


def training_rows(
    fit_input: FitInput, count: int, context: bool
) -> tuple[StepRows, np.ndarray, np.ndarray]:
    """Rows drawn from before the cut, with their targets and weights."""
    panel, sampler = fit_input.panel, Sampler(fit_input, 4 * fit_input.panel.season)
    # The target is drawn and the origin follows, so that the latest values count at every step.
    targets = sampler.draw(count)
    truth = panel.values[panel.starts[targets.series] + targets.known]
    targets, truth = targets.take(~np.isnan(truth)), truth[~np.isnan(truth)]
    if not len(truth):
        raise NoWindowsError
    steps = sampler.random.integers(np.minimum(panel.horizon, targets.known - FEWEST_KNOWN + 1))
    rows = step_rows(panel, Origins(targets.series, targets.known - steps), steps, context)
    weight = np.minimum(rows.size / sampler.scale[targets.series], MOST_WEIGHT) ** sampler.power
    if not weight.any():
        raise NoWindowsError
    # A mean needs its rare large values, which a median can do without.
    most = MOST_SIZE * (2 if fit_input.absolute else 10)
    target = np.clip(np.nan_to_num(ratio(truth - rows.level, rows.size)), -most, most)
    return rows, target.astype(np.float32), (weight / weight.mean()).astype(np.float32)
