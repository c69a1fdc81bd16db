"""How predictions stand to the truth: residuals, coverage, confusion and calibration."""

from collections.abc import Sequence

import numpy as np

from holdwater.ensemble.conformal import Conformal
from holdwater.ensemble.stack import Stack
from holdwater.explain.anonymity import FEWEST_ROWS, microaggregated
from holdwater.explain.details import Confusion, Curve, Residuals
from holdwater.explain.holdout_predictions import HoldoutPredictions, quantile_bins, sample
from holdwater.explain.ranking import Ranking, kept_ranks
from holdwater.features.inputs import Inputs

MOST_POINTS = 400
MOST_CLASSES = 10
MOST_RANKED_CLASSES = 6
LEVELS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


def residuals(held: HoldoutPredictions, baseline: float) -> Residuals:
    predicted, weight = held.predicted[:, 0], held.weight
    errors = held.target - predicted

    def quantiles(values: np.ndarray, *shares: float) -> list[float]:
        return np.quantile(values, shares, weights=weight, method="inverted_cdf").tolist()

    median, ninth_decile, reach = quantiles(np.abs(errors), 0.5, 0.9, 0.99)
    # The outermost bins take in the far tails, which would otherwise flatten the rest.
    edges = np.linspace(-1, 1, 32) * (reach or 1)
    counts = np.histogram(np.clip(errors, edges[0], edges[-1]), edges, weights=weight)[0]
    shown = sample(len(held), MOST_POINTS * FEWEST_ROWS)
    x, actual = microaggregated(predicted[shown], held.target[shown])
    return Residuals(
        median=median,
        ninth_decile=ninth_decile,
        baseline_median=quantiles(np.abs(held.target - baseline), 0.5)[0],
        mean=float(np.average(errors, weights=weight)),
        actual=Curve("actual", x, actual),
        errors=Curve("error", x, actual - x),
        histogram=Curve("rows", (edges[1:] + edges[:-1]) / 2, counts / counts.sum()),
        grouped=True,
    )


def levels_supported(conformal: Conformal) -> list[float]:
    return [level for level in LEVELS if conformal.supports(level)]


def inside(
    held: HoldoutPredictions, inputs: Inputs, stack: Stack, levels: Sequence[float]
) -> np.ndarray:
    """Per row and level, whether the interval holds the actual value."""
    ends = (stack.predict_interval(inputs, held.predicted, level).T for level in levels)
    return np.column_stack([(low <= held.target) & (held.target <= high) for low, high in ends])


def confusion(
    held: HoldoutPredictions, said: np.ndarray, usual: int, labels: Sequence[str]
) -> Confusion:
    """`said` holds the predicted classes, and `usual` is the baseline's."""
    truth, weight, place = held.target, held.weight, np.arange(len(labels))
    if len(labels) > MOST_CLASSES:
        common = np.sort(_commonest(held, len(labels))[: MOST_CLASSES - 1])
        place = np.full(len(labels), len(common))
        place[common] = np.arange(len(common))
        labels = [*(labels[code] for code in common), "(others)"]
    size = len(labels)
    cells = place[truth] * size + place[said]
    counts, weights = (np.bincount(cells, w, size**2).reshape(size, size) for w in (None, weight))
    return Confusion(
        labels=tuple(labels),
        counts=counts,
        shares=weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300),
        accuracy=float(np.average(truth == said, weights=weight)),
        baseline_accuracy=float(np.average(truth == usual, weights=weight)),
    )


def _commonest(held: HoldoutPredictions, classes: int) -> np.ndarray:
    return np.argsort(-np.bincount(held.target, minlength=classes), kind="stable")


def rankings(held: HoldoutPredictions, labels: Sequence[str]) -> tuple[Ranking, ...]:
    """None for a class that all rows have, or none has."""
    binary = len(labels) == 2
    codes = [1] if binary else np.sort(_commonest(held, len(labels))[:MOST_RANKED_CLASSES])
    ranks = kept_ranks(len(held), detailed=binary)
    return tuple(
        Ranking.of(labels[code], hit, held.predicted[:, 0 if binary else code], held.weight, ranks)
        for code in codes
        if (hit := held.target == code).any() and not hit.all()
    )


def calibration(held: HoldoutPredictions) -> Curve:
    """How often the positive class, or the likeliest of many, is the actual one."""
    said = held.predicted.max(axis=1)
    happened = held.target == (1 if held.predicted.shape[1] == 1 else held.predicted.argmax(axis=1))
    bins = quantile_bins(said, int(np.clip(len(held) // 40, 3, 10)))
    totals = np.bincount(bins, held.weight)
    x, y = (np.bincount(bins, held.weight * each) / totals for each in (said, happened))
    # Wilson's interval, which stays honest in a bin where nothing happened.
    slack = 1.96**2 * np.bincount(bins, held.weight**2) / totals**2
    centre, margin = y + slack / 2, np.sqrt(slack * np.abs(y * (1 - y)) + slack**2 / 4)
    return Curve("observed", x, y, (centre - margin) / (1 + slack), (centre + margin) / (1 + slack))
