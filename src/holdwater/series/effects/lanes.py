"""A panel as matrices with a row per day, week or month, and a column per lane.

A lane is a series, or for series with several steps a day, one local time of day of a series.
Each time of day thus gets its own effects, and they stay put when the clocks change.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from holdwater.series.data.calendar import DAY, MONTH, Dates, first_days
from holdwater.series.data.panel import Panel, counting_within, ratio

SHORTEST_LANE = DAY // 96
# Series are taken about this many cells at a time, and those taken together pool their evidence.
BLOCK_CELLS = 250_000
MOST_LANES = 1_000


@dataclass(frozen=True, eq=False)
class Lanes:
    series: np.ndarray
    # The panel's slots of those series, and the position of each in a flattened matrix.
    slots: np.ndarray
    cells: np.ndarray
    rows: int
    per_series: int
    # The days from one row to the next, and each row's day. None on a numeric clock.
    step: float | None = None
    dates: Dates | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, len(self.series) * self.per_series

    @cached_property
    def owner(self) -> np.ndarray:
        """For each slot, the position of its series in `series`."""
        return self.cells % self.shape[1] // self.per_series

    @property
    def daily(self) -> bool:
        return self.step == 1

    def matrix(self, values: np.ndarray) -> np.ndarray:
        """The mean of the slots' values in each cell, or NaN."""
        seen, size = ~np.isnan(values), self.shape[0] * self.shape[1]
        cells = self.cells[seen]
        sums, counts = np.bincount(cells, values[seen], size), np.bincount(cells, None, size)
        return ratio(sums, counts, np.nan).reshape(self.shape)

    def by_slot(self, matrix: np.ndarray) -> np.ndarray:
        return np.broadcast_to(matrix, self.shape).ravel()[self.cells]

    def by_series(self, matrix: np.ndarray) -> np.ndarray:
        """The mean over each series' lanes, or NaN."""
        grouped = matrix.reshape(len(matrix), -1, self.per_series)
        return ratio(np.nansum(grouped, axis=2), (~np.isnan(grouped)).sum(axis=2), np.nan)

    def pooled(self) -> "Lanes":
        """As one series, whose cells are the means of all of theirs."""
        row, lane = np.divmod(self.cells, self.shape[1])
        cells = row * self.per_series + lane % self.per_series
        return replace(self, series=self.series[:1], cells=cells)

    def by_lane(self, matrix: np.ndarray) -> np.ndarray:
        return np.repeat(matrix, self.per_series, axis=-1)


def step_in_days(panel: Panel) -> float | None:
    """The usual time from one step to the next."""
    wall, longest = panel.wall, int(panel.lengths.argmax())
    if wall is None:
        return None
    first, steps = panel.starts[longest], panel.lengths[longest] + panel.horizon
    return panel.once("step", lambda: _usual_days(wall[first : first + steps]))


def _usual_days(times: np.ndarray) -> float:
    days = float(np.median(np.diff(times))) / DAY
    if days < 1.5:
        return days
    days = float(np.mean(np.diff(times))) / DAY
    months = round(days / MONTH)
    whole_months = months and np.ptp(np.diff(Dates(times // DAY).months)) == 0
    return months * MONTH if whole_months else days


def in_lanes(panel: Panel, series: np.ndarray, larger: int = 1) -> Iterator[Lanes]:
    """Blocks of series that lie close together in time."""
    step, sizes = step_in_days(panel), panel.lengths + panel.horizon
    if panel.wall is not None:
        series = series[np.argsort(panel.wall[(panel.starts + sizes - 1)[series]], kind="stable")]
    count = max(sizes[series].sum() // BLOCK_CELLS, len(series) // MOST_LANES) // larger + 1
    blocks = np.array_split(series, min(count, len(series))) if len(series) else []
    while blocks:
        block = blocks.pop(0)
        lanes = _lanes(panel, block, step)
        # Series from different times, or of very different lengths, would be mostly padding.
        if len(block) > 1 and np.prod(lanes.shape) > max(3 * len(lanes.slots), BLOCK_CELLS):
            blocks += np.array_split(block[np.argsort(sizes[block], kind="stable")], 2)
        else:
            yield lanes


def _lanes(panel: Panel, series: np.ndarray, step: float | None) -> Lanes:
    sizes = panel.lengths[series] + panel.horizon
    steps, lane = counting_within(sizes), np.repeat(np.arange(len(series)), sizes)
    slots, per_series, dates = panel.starts[series][lane] + steps, 1, None
    if panel.wall is None or step is None:
        row = steps + (sizes.max() - sizes)[lane]
    else:
        days, time = np.divmod(panel.wall[slots], DAY)
        if step < 0.9:
            part = time // max(round(step * DAY), SHORTEST_LANE)
            rank = np.cumsum(np.bincount(part) > 0) - 1
            per_series = int(rank[-1]) + 1
            lane = lane * per_series + rank[part]
        step = 1.0 if step < 1.5 else step
        row, dates = _rows(days, step)
    cells = row * len(series) * per_series + lane
    return Lanes(series, slots, cells, int(row.max()) + 1, per_series, step, dates)


def months_in(step: float | None) -> int:
    """How many calendar months a step is, or 0 if it is no whole number of them."""
    months = (step or 0) / MONTH
    return round(months) if abs(months - round(months)) < 1e-9 else 0


def _rows(days: np.ndarray, step: float) -> tuple[np.ndarray, Dates]:
    if months := months_in(step):
        periods = Dates(days).months // months
        every = np.arange(periods.min(), periods.max() + 1)
        return periods - periods.min(), Dates(first_days(every * months))
    row = np.rint((days - days.min()) / step).astype(int)
    return row, Dates(days.min() + np.rint(np.arange(row.max() + 1) * step).astype(int))
