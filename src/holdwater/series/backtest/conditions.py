"""What is known at an origin about how far off its forecasts may be."""

from dataclasses import dataclass

import numpy as np

from holdwater.series.data.panel import Origins, Panel, mean_where, ratio
from holdwater.series.effects.estimate import effects_of
from holdwater.series.models.adjusted import adjusted_panel
from holdwater.series.models.naive import Naive

# With one or two values there is no movement to measure, so a share of the level stands in.
UNKNOWN_MOVEMENT = 0.25
# How much a season or a horizon counts towards the movement, beside the one after it.
DECAY = 0.55
# A covariate may pass its range by this share of it before the interval widens.
WITHIN_RANGE = 0.05
MOST_WIDENING = 4


def movement(panel: Panel, origins: Origins, gaps_count: bool = False) -> np.ndarray:
    """How much each series has lately moved: the unit in which errors carry across series."""
    steps, season = max(3 * panel.season, 2 * panel.horizon, 48), panel.season
    recency = DECAY ** (np.arange(steps)[::-1] / max(season, panel.horizon, 8))
    sizes = []
    for rows in np.array_split(np.arange(len(origins)), len(origins) * steps // 1_000_000 + 1):
        values, real = panel.history(origins.take(rows), steps)
        seen = gaps_count | ~np.isnan(panel.values[panel.slots(origins.take(rows), -steps, 0)])
        weight = seen * recency
        changes = [
            mean_where(np.abs(values[:, lag:] - values[:, :-lag]), real[:, :-lag] * weight[:, lag:])
            for lag in (1, season)
        ]
        size = np.where(changes[1] > 0, np.sqrt(changes[0]) * np.sqrt(changes[1]), changes[0])
        young = origins.known[rows, None] < 3
        sizes.append(np.where(young, UNKNOWN_MOVEMENT * np.abs(values[:, -1:]), size))
    return np.vstack(sizes)


@dataclass(frozen=True, eq=False)
class Conditions:
    """Each has a row per origin, and one column or one per step ahead."""

    # Whether the forecasts make use of the panel's effects.
    adjusted: bool
    # Errors are measured in log(value + offset) where the offset is positive, else in the values.
    offset: np.ndarray
    # On that scale, how much the series has moved from step to step: lately, and all along.
    movement: np.ndarray
    usual_movement: np.ndarray
    floor: np.ndarray
    # How many steps before the origin were unobserved, which puts its forecasts further ahead.
    unobserved: np.ndarray
    # What seasonal naive forecasts.
    repeated: np.ndarray
    # The mean of its recent values and of all, and the share of the recent ones that were 0.
    level: np.ndarray
    usual: np.ndarray
    zeros: np.ndarray
    # Whether it has held only counts, and their recent variance over their mean.
    counts: np.ndarray
    dispersion: np.ndarray
    # The logarithm of how noisy each step's place in the calendar has been, and closed steps.
    noise: np.ndarray
    closed: np.ndarray
    # The factor by which covariates beyond their range widen the interval.
    widening: np.ndarray

    @classmethod
    def of(cls, panel: Panel, origins: Origins, adjusted: bool) -> "Conditions":
        slots, plain, zero = (
            panel.slots(origins, 0, panel.horizon),
            panel,
            np.zeros((len(origins), 1)),
        )
        offset, noise, closed = zero, zero, zero > 0
        if adjusted:
            effects, plain = effects_of(panel), adjusted_panel(panel, logs=True)
            offset = effects.offset[origins.series, None]
            noise, closed = effects.noise[slots], effects.closed[slots]
        changes = np.abs(plain.values - np.roll(plain.filled, 1))
        usual_movement = np.nan_to_num(plain.mean_before(changes, origins, 1))[:, None]
        lately = movement(plain, origins)
        young = (origins.known[:, None] < 3) & (offset > 0)
        level, zeros, dispersion = _recent(panel, origins)
        last, observed = slots[:, 0] - 1, np.flatnonzero(~np.isnan(panel.values))
        latest = observed[np.searchsorted(observed, last, "right") - 1]
        uneven = (panel.values < 0) | (panel.values % 1 > 0)
        return cls(
            adjusted=adjusted,
            offset=offset,
            movement=np.where(
                young,
                UNKNOWN_MOVEMENT,
                np.where(lately > 0, lately + 0.1 * usual_movement, usual_movement),
            ),
            usual_movement=usual_movement,
            floor=panel.floor(origins),
            unobserved=(last - latest)[:, None],
            repeated=Naive(panel.season).predict(panel, origins),
            level=level,
            usual=np.nan_to_num(panel.mean_before(panel.values, origins))[:, None],
            zeros=zeros,
            counts=panel.none_before(uneven, origins)[:, None],
            dispersion=dispersion,
            noise=noise,
            closed=closed,
            widening=np.minimum(
                1 + 3 * beyond_range(panel, slots).max(axis=2, initial=0), MOST_WIDENING
            ),
        )

    def working(self, values: np.ndarray) -> np.ndarray:
        logs = self.offset > 0
        return np.where(logs, np.log(np.maximum(values, 0) + self.offset + ~logs), values)

    def natural(self, working: np.ndarray) -> np.ndarray:
        return np.where(self.offset > 0, np.exp(np.minimum(working, 700)) - self.offset, working)


def _recent(panel: Panel, origins: Origins) -> np.ndarray:
    """The mean, the share of zeros and the variance over the mean."""
    steps, found = min(max(4 * panel.horizon, 56), 400), []
    for rows in np.array_split(np.arange(len(origins)), len(origins) * steps // 1_000_000 + 1):
        values, real = panel.history(origins.take(rows), steps)
        mean = mean_where(values, real)
        variance = mean_where(np.diff(values) ** 2, real[:, :-1]) / 2
        found.append([mean, mean_where(values == 0, real), ratio(variance, mean)])
    return np.concatenate(found, axis=1)


def beyond_range(panel: Panel, slots: np.ndarray) -> np.ndarray:
    """For each slot and covariate known ahead, how far it lies outside all that was learned from,
    as a share of that range."""
    training = panel.training or panel
    seen = ~np.isnan(training.values)
    found = np.zeros((*slots.shape, panel.future.shape[1]), np.float32)
    for at, column in enumerate(panel.future.T):
        learned = column[seen & ~np.isnan(column)]
        if len(learned) and (width := np.ptp(learned)) > 0:
            distance = np.fmax(column[slots] - learned.max(), learned.min() - column[slots])
            found[:, :, at] = np.fmax(distance / width - WITHIN_RANGE, 0)
    return found
