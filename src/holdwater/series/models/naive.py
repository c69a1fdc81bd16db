"""Naive forecasts, and one for intermittent demand."""

from dataclasses import dataclass

import numpy as np

from holdwater.series.data.panel import Origins, Panel, mean_where, ratio, real_steps
from holdwater.series.models.contract import Parameter, SeriesAlgorithm
from holdwater.stored import Stored

DEMAND_STEPS = 200


@dataclass(frozen=True)
class Naive(Stored):
    """The value one period earlier, or the last value where that is missing."""

    period: int

    def reach(self, panel: Panel) -> int:
        return self.period

    def predict(self, panel: Panel, origins: Origins) -> np.ndarray:
        cycle = panel.values[panel.slots(origins, -self.period, 0)]
        usable = ~np.isnan(cycle) & (origins.known[:, None] >= self.period)
        cycle = np.where(usable, cycle, panel.history(origins, 1)[0])
        return cycle[:, np.arange(panel.horizon) % self.period]


@dataclass(frozen=True)
class IntermittentDemand(Stored):
    """Teunter, Syntetos and Babai's method: the smoothed chance of demand times its size."""

    alpha: float
    beta: float

    def reach(self, panel: Panel) -> int:
        return DEMAND_STEPS

    def predict(self, panel: Panel, origins: Origins) -> np.ndarray:
        values = panel.values[panel.slots(origins, -DEMAND_STEPS, 0)]
        observed = real_steps(origins, DEMAND_STEPS) & ~np.isnan(values)
        sold = observed & (values != 0)
        chance = _smoothed(sold, observed, self.beta)
        size = _smoothed(np.where(sold, values, 0), sold, self.alpha)
        return np.repeat(chance * size, panel.horizon, axis=1)


def _smoothed(values: np.ndarray, counts: np.ndarray, rate: float) -> np.ndarray:
    """Exponential smoothing over the steps that count, started from their mean."""
    later = np.cumsum(counts[:, ::-1], axis=1)[:, ::-1] - counts
    weight = rate * (1 - rate) ** later * counts
    rest = 1 - weight.sum(axis=1, keepdims=True)
    start = ratio(rest, counts.sum(axis=1, keepdims=True))
    return mean_where(values, weight + start * counts)


NAIVE = SeriesAlgorithm(lambda fit_input: Naive(1))
SEASONAL_NAIVE = SeriesAlgorithm(lambda fit_input: Naive(fit_input.panel.season))
TSB = SeriesAlgorithm(
    lambda fit_input: IntermittentDemand(fit_input.settings["alpha"], fit_input.settings["beta"]),
    {"alpha": Parameter.share(0.1), "beta": Parameter.share(0.05)},
)
