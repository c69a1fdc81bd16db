"""Theta and ETS: Holt's recurrence over all histories and a grid of parameters at once.

The grid's forecasts are averaged by likelihood, which is steadier than picking one and spares
an optimiser per series.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from holdwater.series.data.panel import Origins, Panel, mean_where, ratio, slope_of
from holdwater.series.models.contract import FitInput, Parameter, SeriesAlgorithm
from holdwater.series.models.decomposition import adjusted
from holdwater.stored import Stored

ALPHAS = (0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 1.0)
# Beta, damping, the first trend as a share of the whole history's slope, and the AIC's penalty.
TRENDS = (
    (0.0, 0.0, 0.0, 0),
    (0.0, 1.0, 1.0, 2),
    (0.05, 0.98, 1.0, 4),
    (0.15, 0.9, 1.0, 4),
    (0.4, 0.85, 1.0, 4),
)
THETA_TREND = (0.0, 1.0, 0.5, 0)
FIRST_STEPS = 8
# Older steps inform only the season.
MOST_STEPS = 400
FEWEST_FOR_A_TREND = 4


@dataclass(frozen=True, eq=False)
class ExponentialSmoothing(Stored):
    # A row per model: alpha, then the fields of TRENDS.
    grid: np.ndarray

    def reach(self, panel: Panel) -> int:
        return panel.season * max(8, 200 // panel.season)

    def predict(self, panel: Panel, origins: Origins) -> np.ndarray:
        # Longest first, so that the histories under way at any step are the first rows.
        order = np.argsort(-origins.known, kind="stable")
        steps = min(self.reach(panel), -(-origins.known.max() // panel.season) * panel.season)
        plain = adjusted(panel, origins.take(order), steps)
        values, observed = plain.values[:, -MOST_STEPS:], plain.observed[:, -MOST_STEPS:]
        centre = mean_where(values, observed)
        values = (values - centre) * observed
        size = np.abs(values).max(axis=1, keepdims=True)
        forecasts = self._averaged(ratio(values, size), observed, panel.horizon)
        forecasts[~observed.any(axis=1)] = np.nan
        return plain.restored(centre + size * forecasts)[np.argsort(order)]

    def _averaged(self, values: np.ndarray, observed: np.ndarray, horizon: int) -> np.ndarray:
        alpha, beta, damping, share, penalty = self.grid.T
        count = observed.sum(axis=1, keepdims=True)
        trend = slope_of(values, observed) * share * (count >= FEWEST_FOR_A_TREND)
        begun = np.cumsum(observed, axis=1)
        early, time = observed & (begun <= FIRST_STEPS), np.arange(values.shape[1])
        start = observed.argmax(axis=1)
        # Rows join in order, so one whose first steps are a gap may have to join before its start.
        start = np.minimum.accumulate(start[::-1])[::-1]
        level = mean_where(values, early) - trend * (mean_where(time, early) - start[:, None] + 1)
        # A quick learner starts nearer to the first value.
        first = values[np.arange(len(values)), observed.argmax(axis=1), None]
        level += alpha * (first - trend - level)
        level, trend, squares = holt(values, observed, start, level, trend, alpha, beta, damping)
        criterion = count * np.log(squares + 1e-12) + penalty
        weight = np.exp((criterion.min(axis=1, keepdims=True) - criterion) / 2)
        weight /= weight.sum(axis=1, keepdims=True)
        growth = np.cumsum(damping[:, None] ** np.arange(1, horizon + 1), axis=1)
        return (weight * level).sum(axis=1, keepdims=True) + (weight * trend) @ growth


def holt(
    values: np.ndarray,
    observed: np.ndarray,
    start: np.ndarray,
    level: np.ndarray,
    trend: np.ndarray,
    alpha: np.ndarray,
    beta: np.ndarray,
    damping: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The last level and trend, and the sum of squared one-step errors, per row and model.

    `start` ascends, and gives the step at which each row's first level and trend apply.
    """
    levels, trends = (np.array(each, np.float32) for each in (level, trend))
    rates = (np.broadcast_to(each, levels.shape) for each in (alpha, alpha * beta, damping))
    alphas, betas, dampings = (each.astype(np.float32, order="C") for each in rates)
    squares = np.zeros_like(levels)
    under_way = np.searchsorted(start, np.arange(values.shape[1]), side="right")
    for column, seen, rows in zip(values.T.astype(np.float32), observed.T, under_way, strict=True):
        level, trend = levels[:rows], trends[:rows]
        trend *= dampings[:rows]
        level += trend
        error = column[:rows, None] - level
        error[~seen[:rows]] = 0
        level += alphas[:rows] * error
        trend += betas[:rows] * error
        squares[:rows] += error * error
    return levels.astype(float), trends.astype(float), squares.astype(float)


def _smoother(fit_input: FitInput, trends: list[tuple[float, ...]]) -> ExponentialSmoothing:
    alphas = ALPHAS if fit_input.settings["alpha"] is None else (fit_input.settings["alpha"],)
    return ExponentialSmoothing(
        np.array([(alpha, *trend) for alpha, trend in product(alphas, trends)], float)
    )


def _ets(fit_input: FitInput) -> ExponentialSmoothing:
    beta, damping = fit_input.settings["beta"], fit_input.settings["damping"]
    trends = {
        (b if beta is None else beta, d if damping is None else damping, share, penalty): None
        for b, d, share, penalty in TRENDS
    }
    return _smoother(fit_input, list(trends))


ETS = SeriesAlgorithm(
    _ets, dict.fromkeys(("alpha", "beta", "damping"), Parameter.share(None)), calendar=True
)
THETA = SeriesAlgorithm(
    lambda fit_input: _smoother(fit_input, [THETA_TREND]),
    {"alpha": Parameter.share(None)},
    calendar=True,
    logs=False,
)
