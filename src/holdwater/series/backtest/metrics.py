"""Forecast metrics, as functions of row weights like those for tables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from holdwater.errors import HoldwaterError, did_you_mean
from holdwater.scoring.metric_functions import Weighted, mean_of
from holdwater.scoring.metrics import Metric, Scorer, named_scorer, scorer_for
from holdwater.series.data.panel import ratio

SCALED = ("mase", "rmsse")
OWN = (*SCALED, "smape", "wape", "pinball")
OF_TABLES = ("mae", "rmse", "rmsle", "mape", "r2")


@dataclass(frozen=True, eq=False)
class Cells:
    """Each scored value's series and that series' naive error; and pinball's probabilities."""

    series: np.ndarray
    scale: np.ndarray
    probabilities: tuple[float, ...]


def _by_series(cells: Cells, power: int, truth: np.ndarray, predicted: np.ndarray) -> Weighted:
    """Each series' scaled error, averaged with every series counting once."""
    losses = np.abs((truth - predicted) / cells.scale) ** power

    def at(weight: np.ndarray) -> float:
        counts = np.bincount(cells.series, weight)
        means = np.bincount(cells.series, weight * losses)[counts > 0] / counts[counts > 0]
        return float(np.mean(means ** (1 / power))) if len(means) else np.nan

    return at


def _smape(truth: np.ndarray, predicted: np.ndarray) -> Weighted:
    return mean_of(ratio(2 * np.abs(truth - predicted), np.abs(truth) + np.abs(predicted)))


def _wape(truth: np.ndarray, predicted: np.ndarray) -> Weighted:
    errors, sizes = np.abs(truth - predicted), np.abs(truth)
    return lambda weight: float(ratio(weight @ errors, weight @ sizes, np.nan))


def _pinball(cells: Cells, truth: np.ndarray, quantiles: np.ndarray) -> Weighted:
    errors, probabilities = truth[:, None] - quantiles, np.array(cells.probabilities)
    return mean_of(np.maximum(probabilities * errors, (probabilities - 1) * errors).mean(axis=1))


def metric_for(metric: Any) -> Callable[[Cells], Scorer]:
    """What makes the metric's scorer for a set of values."""
    if callable(metric) or isinstance(metric, Metric):
        return lambda cells: scorer_for(metric, "regression")
    name = str(metric).strip().lower()
    if name not in OWN + OF_TABLES:
        raise HoldwaterError(
            f"No forecast metric {metric!r}. {did_you_mean(metric, OWN + OF_TABLES)}"
        )

    def scorer(cells: Cells) -> Scorer:
        own = {
            "mase": Scorer(name, partial(_by_series, cells, 1), "values", loss="absolute"),
            "rmsse": Scorer(name, partial(_by_series, cells, 2), "values"),
            "smape": Scorer(name, _smape, "values", bounds=(0.0, 2.0), loss="relative"),
            "wape": Scorer(name, _wape, "values", loss="absolute"),
            "pinball": Scorer(name, partial(_pinball, cells), "quantiles", loss="absolute"),
        }
        return own.get(name) or named_scorer(name)

    return scorer
