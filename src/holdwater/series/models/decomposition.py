"""Taking the season and known covariates out of histories, and putting them back in forecasts.

Each row is one history that ends at its origin. Every estimate comes from that row alone.
"""

from dataclasses import dataclass

import numpy as np

from holdwater.series.data.panel import Origins, Panel, mean_where, ratio, real_steps

# How much a cycle counts towards the seasonal pattern, beside the one after it.
CYCLE_DECAY = 0.75


@dataclass(frozen=True, eq=False)
class Adjusted:
    """Gaps in `values` are filled. `factors` and `shifts` have a column per step ahead."""

    values: np.ndarray
    observed: np.ndarray
    factors: np.ndarray
    shifts: np.ndarray

    def restored(self, forecasts: np.ndarray) -> np.ndarray:
        return forecasts * self.factors + self.shifts


def adjusted(panel: Panel, origins: Origins, steps: int) -> Adjusted:
    """`steps` is a whole number of seasons."""
    slots, real = panel.slots(origins, -steps, 0), real_steps(origins, steps)
    values, observed = panel.filled[slots], real & ~np.isnan(panel.values[slots])
    effects = np.zeros((len(origins), steps + panel.horizon))
    if panel.future.shape[1]:
        covariates = panel.future[panel.slots(origins, -steps, panel.horizon)]
        effects = _effects(values, observed, covariates, panel.season)
        values = values - effects[:, :steps]
    factors, shifts = _pattern(values, real, observed, panel.season)
    cycles = values.reshape(len(origins), -1, panel.season)
    values = ((cycles - shifts[:, None]) / factors[:, None]).reshape(values.shape)
    phase = np.arange(panel.horizon) % panel.season
    shifts = shifts[:, phase] + effects[:, steps:]
    return Adjusted(values, observed, factors[:, phase], shifts)


def _pattern(
    values: np.ndarray, real: np.ndarray, observed: np.ndarray, season: int
) -> tuple[np.ndarray, np.ndarray]:
    """Classical decomposition: factors for a positive history and shifts for any other, shrunk
    by the share of the pattern that noise would explain."""
    rows = len(values)
    if season == 1 or values.shape[1] < 2 * season:
        return np.ones((rows, season)), np.zeros((rows, season))
    half = season // 2
    sums = np.zeros((rows, values.shape[1] + 1))
    np.cumsum(values, axis=1, out=sums[:, 1:])
    means = (sums[:, season:] - sums[:, :-season]) / season
    means = means if season % 2 else (means[:, 1:] + means[:, :-1]) / 2
    trend = np.pad(means, ((0, 0), (half, half)), mode="edge")
    usable = observed & np.pad(real[:, : -2 * half], ((0, 0), (half, half)))
    positive = (values.min(axis=1) > 0)[:, None]
    residuals = (values - trend) / np.where(positive, trend, 1)
    residuals, usable = (each.reshape(rows, -1, season) for each in (residuals, usable))
    weight = usable * CYCLE_DECAY ** np.arange(usable.shape[1])[::-1, None]
    pattern = mean_where(residuals, weight)
    # How many cycles each phase's mean is worth.
    worth = ratio(weight.sum(axis=1) ** 2, (weight**2).sum(axis=1)).mean(axis=1, keepdims=True)
    scatter = mean_where(((residuals - pattern) ** 2).reshape(rows, -1), weight.reshape(rows, -1))
    pattern = pattern[:, 0] - pattern.mean(axis=2)
    noise = ratio(scatter, np.maximum(worth - 1, 0))
    share = 1 - ratio(noise, (pattern**2).mean(axis=1, keepdims=True), 1)
    pattern *= np.clip(share, 0, 1) * (worth > 1.1)
    return np.where(positive, np.maximum(1 + pattern, 0.01), 1), np.where(positive, 0, pattern)


def _effects(
    values: np.ndarray, observed: np.ndarray, covariates: np.ndarray, season: int
) -> np.ndarray:
    """A regression of changes on the covariates' changes, which level and trend do not reach."""
    rows, steps = values.shape
    present = ~np.isnan(covariates)
    covariates = np.nan_to_num(covariates).astype(float)
    centre = mean_where(covariates[:, :steps], present[:, :steps] & observed[:, :, None])
    covariates = (covariates - centre) * present
    both = np.concatenate([covariates[:, :steps], values[:, :, None]], axis=2)
    paired = np.pad(observed[:, 1:] & observed[:, :-1], ((0, 0), (1, 0)))[:, :, None]
    changes = np.diff(both, axis=1, prepend=both[:, :1]) * paired
    sizes = np.sqrt((changes**2).sum(axis=1, keepdims=True))
    count = paired.sum(axis=1, keepdims=True)
    by_phase, paired = (
        ratio(changes, sizes).reshape(rows, -1, season, both.shape[2]),
        paired.reshape(rows, -1, season, 1),
    )
    by_phase -= mean_where(by_phase, paired) * paired * (count >= 3 * season)[..., None]
    changes = by_phase.reshape(both.shape)
    sums = changes.transpose(0, 2, 1) @ changes
    inverse = np.linalg.inv(sums[:, :-1, :-1] + 1e-3 * np.eye(both.shape[2] - 1))
    slopes = (inverse @ sums[:, :-1, -1:])[:, :, 0]
    unexplained = sums[:, -1, -1:] - (slopes * sums[:, :-1, -1]).sum(axis=1, keepdims=True)
    freedom = count[:, 0] - both.shape[2]
    variance = ratio(np.maximum(unexplained, 0), freedom) * inverse.diagonal(axis1=1, axis2=2)
    # An effect within about a standard error and a half of zero is dropped.
    slopes *= np.clip(1 - ratio(2 * variance, slopes**2, 1), 0, 1) * (freedom > 3)
    slopes *= ratio(sizes[:, 0, -1:], sizes[:, 0, :-1])
    return (covariates @ slopes[:, :, None])[:, :, 0]
