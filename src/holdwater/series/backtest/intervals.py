"""Intervals and quantiles for each step ahead, from the errors of a backtest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from holdwater.series.data.panel import Origins, Panel, mean_where, ratio
from holdwater.stored import Stored

PROBABILITIES = np.concatenate([[0.001, 0.002], np.arange(1, 200) / 200, [0.998, 0.999]])
# With this many independent forecasts, errors speak for their own step and their own sign.
MANY = 200
OWN_SIGN = 0.3
FEWEST_FOR_A_SHAPE = 100
# With one or two values there is no movement to measure, so a share of the level stands in.
UNKNOWN_MOVEMENT = 0.25
# How much a season or a horizon counts towards the movement, beside the one after it.
DECAY = 0.55


def movement(panel: Panel, origins: Origins) -> np.ndarray:
    """How much each series has lately moved: the unit in which errors carry across series."""
    steps, season = max(3 * panel.season, 2 * panel.horizon, 48), panel.season
    recency = DECAY ** (np.arange(steps)[::-1] / max(season, panel.horizon, 8))
    sizes = []
    for rows in np.array_split(np.arange(len(origins)), len(origins) * steps // 1_000_000 + 1):
        values, real = panel.history(origins.take(rows), steps)
        changes = [
            mean_where(np.abs(values[:, lag:] - values[:, :-lag]), real[:, :-lag] * recency[lag:])
            for lag in (1, season)
        ]
        size = np.where(changes[1] > 0, np.sqrt(changes[0]) * np.sqrt(changes[1]), changes[0])
        young = origins.known[rows, None] < 3
        sizes.append(np.where(young, UNKNOWN_MOVEMENT * np.abs(values[:, -1:]), size))
    return np.vstack(sizes)


@dataclass(frozen=True, eq=False)
class ErrorQuantiles(Stored):
    """Quantiles of truth minus forecast in units of movement: a row per chance in PROBABILITIES."""

    errors: np.ndarray

    @classmethod
    def of(cls, errors: np.ndarray, sizes: np.ndarray, independent: float) -> "ErrorQuantiles":
        """`errors` has a row per origin, and NaN where there was no truth."""
        errors = ratio(errors, sizes, np.nan)
        seen = ~np.isnan(errors)
        if not seen.any():
            return cls(np.zeros((len(PROBABILITIES), errors.shape[1])))
        if independent >= MANY and seen.sum(axis=0).min() >= MANY:
            own = np.nanquantile(errors, PROBABILITIES, axis=0)
            mirrored = np.nanquantile(np.vstack([errors, -errors]), PROBABILITIES, axis=0)
            # Which way the errors leaned is mostly the luck of one period.
            return cls(OWN_SIGN * own + (1 - OWN_SIGN) * mirrored)
        growth = _growth(np.abs(np.nan_to_num(errors)), seen)
        pooled = np.abs(ratio(errors, growth)[seen])
        # Few forecasts understate the spread of the next, as a sample does that of a new draw.
        return cls(np.outer(_symmetric(pooled) * (1 + 1 / (1 + independent)), growth))

    def quantiles(
        self,
        forecasts: np.ndarray,
        sizes: np.ndarray,
        floor: np.ndarray,
        probabilities: Sequence[float],
    ) -> list[np.ndarray]:
        shifts = np.array(
            [np.interp(probabilities, PROBABILITIES, step) for step in self.errors.T]
        ).T
        return [np.maximum(forecasts + sizes * shift, floor) for shift in shifts]

    def interval(
        self, forecasts: np.ndarray, sizes: np.ndarray, floor: np.ndarray, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.quantiles(forecasts, sizes, floor, [(1 - level) / 2, (1 + level) / 2])
        return np.minimum(low, forecasts), np.maximum(high, forecasts)


def _growth(errors: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """A power law through the mean error at each step, and a random walk's past the last seen."""
    steps, means = np.arange(1, errors.shape[1] + 1), mean_where(errors, seen, axis=0)[0]
    last, usable, power = steps[seen.any(axis=0)][-1], means > 0, 0.5
    if usable.sum() > 1:
        fitted = np.polyfit(np.log(steps[usable]), np.log(means[usable]), 1)[0]
        trust = len(errors) / (len(errors) + 3)
        power = float(np.clip(trust * fitted + (1 - trust) * power, 0, 1.2))
    return np.minimum(steps, last) ** power * np.maximum(steps / last, 1) ** max(power, 0.5)


def _symmetric(sizes: np.ndarray) -> np.ndarray:
    from scipy.special import stdtrit

    if len(sizes) < FEWEST_FOR_A_SHAPE:
        return np.sqrt(np.mean(sizes**2)) * stdtrit(max(len(sizes), 2), PROBABILITIES)
    return np.sign(PROBABILITIES - 0.5) * np.quantile(sizes, np.abs(2 * PROBABILITIES - 1))
