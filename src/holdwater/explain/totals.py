"""Actual against expected totals, from the lowest predictions to the highest."""

import numpy as np

from holdwater.explain.anonymity import FEWEST_ROWS
from holdwater.explain.details import Curve, Totals
from holdwater.explain.holdout_predictions import HoldoutPredictions, binned_means, quantile_bins

DECILES, LORENZ_POINTS = 10, 50


def totals(held: HoldoutPredictions, exposure: np.ndarray | None) -> Totals | None:
    """Rows are ranked by their prediction per unit of exposure."""
    size = np.ones(len(held)) if exposure is None else exposure
    predicted, weight = held.predicted[:, 0], held.weight
    if len(held) < 2 * FEWEST_ROWS or not held.target.any():
        return None

    def ranked(count: int) -> np.ndarray:
        return quantile_bins(predicted / size, min(count, len(held) // FEWEST_ROWS))

    deciles, fine = ranked(DECILES), ranked(LORENZ_POINTS)
    sizes = np.bincount(deciles, weight * size) / np.bincount(deciles, weight)
    means = binned_means([""] * len(sizes), deciles, held.target, held)
    actual, low, high = np.array([(each.value, each.low, each.high) for each in means]).T / sizes
    expected = np.bincount(deciles, weight * predicted) / np.bincount(deciles, weight * size)
    x, y = (np.append(0, np.bincount(fine, weight * v).cumsum()) for v in (size, held.target))
    places = np.arange(1.0, len(sizes) + 1)
    return Totals(
        actual=Curve("actual", places, actual, np.fmax(low, 0), np.fmax(high, actual)),
        expected=Curve("expected", places, expected),
        lorenz=Curve("lorenz", x / x[-1], y / y[-1]),
        gini=float(1 - 2 * np.trapezoid(y / y[-1], x / x[-1])),
        ratio=float(y[-1] / (weight @ predicted)),
        per_exposure=exposure is not None,
    )
