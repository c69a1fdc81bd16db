"""Many series of different lengths, end to end in flat arrays, and places to forecast from."""

from dataclasses import dataclass, field, replace

import numpy as np

from holdwater.features.training import Memo
from holdwater.series.data.calendar import Holidays


@dataclass(frozen=True, eq=False)
class Origins:
    """Each is a series, and how many of its steps lie before the first one to be forecast."""

    series: np.ndarray
    known: np.ndarray

    def __len__(self) -> int:
        return len(self.series)

    def take(self, rows: np.ndarray) -> "Origins":
        return Origins(self.series[rows], self.known[rows])


@dataclass(frozen=True, eq=False)
class Panel:
    """A series has a slot for each step from its first value to its last, then `horizon` more."""

    # NaN where nothing was observed.
    values: np.ndarray
    lengths: np.ndarray
    horizon: int
    # The grid position of each series' first step.
    first: np.ndarray
    # A row per slot: covariates known ahead, those known only afterwards, and calendar phases.
    future: np.ndarray
    past: np.ndarray
    calendar: np.ndarray
    # A row per series.
    static: np.ndarray
    # Each series' number in the data that the model was fitted on, or -1 for a new one.
    seen: np.ndarray
    seasons: tuple[int, ...] = (1,)
    # Each slot's local time in microseconds since 1970, or None on a numeric clock.
    wall: np.ndarray | None = None
    holidays: Holidays | None = None
    # The seasons before they were rounded to whole steps.
    periods: tuple[float, ...] = ()
    # In a backtest, the masked panel from which each series' own effects are estimated.
    training: "Panel | None" = None
    # Whether those effects have been taken out of the values.
    adjusted: bool = False
    once: Memo = field(default_factory=Memo, init=False)

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def season(self) -> int:
        return self.seasons[0]

    @property
    def starts(self) -> np.ndarray:
        return self.once("starts", lambda: starts_of(self.lengths + self.horizon))

    @property
    def ends(self) -> Origins:
        return Origins(np.arange(len(self)), self.lengths)

    @property
    def filled(self) -> np.ndarray:
        """Each gap holds the last value before it."""
        return self.once("filled", lambda: carried_forward(self.values))

    def with_calendar(self, periods: tuple[float, ...], holidays: Holidays | None) -> "Panel":
        return replace(self, seasons=tuple(map(round, periods)), periods=periods, holidays=holidays)

    def masked(self, cut: np.ndarray) -> "Panel":
        """As it was known after each series' first `cut` steps: later values are unobserved."""
        if (cut >= self.lengths).all():
            return self
        sizes = self.lengths + self.horizon
        later = counting_within(sizes) >= np.repeat(cut, sizes)
        return replace(
            self,
            values=np.where(later, np.nan, self.values),
            past=np.where(later[:, None], np.float32(np.nan), self.past),
        )

    def slots(self, origins: Origins, start: int, stop: int) -> np.ndarray:
        """A row per origin, of the steps from `start` to `stop` after it. The first step stands
        in for those before it."""
        first = self.starts[origins.series][:, None]
        slots = first + origins.known[:, None] + np.arange(start, stop)
        return np.maximum(slots, first, out=slots)

    def history(self, origins: Origins, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """The last values before each origin, with gaps filled, and which steps the series has."""
        return self.filled[self.slots(origins, -steps, 0)], real_steps(origins, steps)

    def truth(self, origins: Origins, end: np.ndarray) -> np.ndarray:
        """The values that follow each origin, with NaN from each series' step `end` on."""
        truth = self.values[self.slots(origins, 0, self.horizon)]
        truth[np.arange(self.horizon) >= (end[origins.series] - origins.known)[:, None]] = np.nan
        return truth

    def mean_before(self, terms: np.ndarray, origins: Origins, skip: int = 0) -> np.ndarray:
        """The mean of per-slot terms over each origin's history after `skip` steps, or NaN."""
        start = self.starts[origins.series]
        counted = ~np.isnan(terms)
        bounds = np.column_stack([start + np.minimum(skip, origins.known), start + origins.known])
        total = np.add.reduceat(np.where(counted, terms, 0), bounds.ravel())[::2]
        count = np.add.reduceat(counted, bounds.ravel(), dtype=np.int32)[::2]
        return np.where((origins.known > skip) & (count > 0), total / np.maximum(count, 1), np.nan)

    def naive_error(self, cut: np.ndarray, power: int = 1) -> np.ndarray:
        """Each series' in-sample seasonal naive error before its cut: the scale of MASE and RMSSE.

        Where that is 0 or unknown the plain naive error stands in, and failing that, NaN.
        """
        before, scale = Origins(np.arange(len(self)), cut), np.full(len(self), np.nan)
        for lag, values in ((self.season, self.values), (1, self.filled)):
            if np.isnan(scale).any():
                changes = np.abs(values - np.roll(values, lag)) ** power
                error = self.mean_before(changes, before, lag) ** (1 / power)
                scale = np.where(np.isnan(scale) & (error > 0), error, scale)
        return scale

    def floor(self, origins: Origins) -> np.ndarray:
        """A column with 0 for a history that was never negative, and else minus infinity."""
        first = self.once("negative", lambda: self._first(self.values < 0))
        return np.where(first[origins.series] >= origins.known, 0, -np.inf)[:, None]

    def none_before(self, flags: np.ndarray, origins: Origins) -> np.ndarray:
        """Whether each origin's history is free of the flagged slots."""
        return self._first(flags)[origins.series] >= origins.known

    def _first(self, flags: np.ndarray) -> np.ndarray:
        slots = np.append(np.flatnonzero(flags), len(flags))
        return slots[np.searchsorted(slots, self.starts)] - self.starts


def starts_of(sizes: np.ndarray) -> np.ndarray:
    return np.cumsum(sizes) - sizes


def counting_within(sizes: np.ndarray) -> np.ndarray:
    """0, 1, ... up to each size in turn."""
    return np.arange(sizes.sum()) - np.repeat(starts_of(sizes), sizes)


def real_steps(origins: Origins, steps: int) -> np.ndarray:
    return np.arange(steps, 0, -1) <= origins.known[:, None]


def carried_forward(values: np.ndarray) -> np.ndarray:
    return values[np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))]


def ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float = 0.0) -> np.ndarray:
    shape = np.broadcast_shapes(np.shape(top), np.shape(bottom))
    return np.divide(top, bottom, out=np.full(shape, float(otherwise)), where=bottom != 0)


def mean_where(values: np.ndarray, weight: np.ndarray, axis: int = 1) -> np.ndarray:
    """A weighted mean that keeps its axis, and is 0 where nothing has weight."""
    return ratio((values * weight).sum(axis, keepdims=True), weight.sum(axis, keepdims=True))


def slope_of(values: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Each row's least-squares slope, as a column."""
    time = np.arange(values.shape[1])
    time = time - mean_where(time, observed)
    return ratio(mean_where(time * values, observed), mean_where(time**2, observed))
