"""The arithmetic of each metric.

Each function does the work that depends on the predictions alone, once, and returns the metric
as a function of row weights. An interval then resamples by changing weights, at little cost.
"""

from collections.abc import Callable, Sequence

import numpy as np

Weighted = Callable[[np.ndarray], float]
TINY = float(np.finfo(float).eps)
TWEEDIE_POWER = 1.5


def _ratio(top: float, bottom: float) -> float:
    return float(top / bottom) if bottom else float("nan")


def mean_of(losses: np.ndarray) -> Weighted:
    return lambda weight: _ratio(weight @ losses, weight.sum())


def rmse(truth: np.ndarray, predicted: np.ndarray) -> Weighted:
    mean_square = mean_of((truth - predicted) ** 2)
    return lambda weight: mean_square(weight) ** 0.5


def rmsle(truth: np.ndarray, predicted: np.ndarray) -> Weighted:
    return rmse(np.log1p(truth), np.log1p(np.maximum(predicted, 0)))


def mae(truth: np.ndarray, predicted: np.ndarray) -> Weighted:
    return mean_of(np.abs(truth - predicted))


def mape(truth: np.ndarray, predicted: np.ndarray) -> Weighted:
    return mean_of(np.abs(truth - predicted) / np.maximum(np.abs(truth), TINY))


def r2(truth: np.ndarray, predicted: np.ndarray) -> Weighted:
    errors, centred = (truth - predicted) ** 2, truth - truth.mean()
    squares = centred**2

    def at(weight: np.ndarray) -> float:
        spread = weight @ squares - _ratio((weight @ centred) ** 2, weight.sum())
        return 1 - _ratio(weight @ errors, spread)

    return at


def unit_deviance(truth: np.ndarray, mean: np.ndarray, power: float) -> np.ndarray:
    """Where variance grows as `mean ** power`: 1 is Poisson, 2 gamma, and between them Tweedie."""
    mean = np.maximum(mean, TINY * (float(truth.mean()) or 1.0))
    if power == 1:
        return 2 * (truth * np.log(np.where(truth > 0, truth, 1) / mean) - truth + mean)
    if power == 2:
        return 2 * (np.log(mean / truth) + truth / mean - 1)
    rise = 2 - power
    saturated = truth**rise / (rise * (1 - power))
    return 2 * (saturated + mean**rise * (truth / mean / (power - 1) + 1 / rise))


def deviance(truth: np.ndarray, predicted: np.ndarray, power: float) -> Weighted:
    return mean_of(unit_deviance(truth, predicted, power))


def pinball(truth: np.ndarray, predicted: np.ndarray, levels: Sequence[float]) -> Weighted:
    """The mean over the levels, from a column per level.

    A vector holds one value per row, as a baseline gives. Its quantiles are taken to lie the same
    distances from it in every row: those that suit these rows best.
    """
    if predicted.ndim == 1:
        predicted = predicted[:, None] + np.quantile(truth - predicted, levels)
    errors = truth[:, None] - predicted
    return mean_of((errors * (np.asarray(levels) - (errors < 0))).mean(axis=1))


def true_class_probability(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The probability given to each row's class. One column holds that of class 1."""
    if probabilities.shape[1] == 1:
        return np.where(truth == 1, probabilities[:, 0], 1 - probabilities[:, 0])
    return probabilities[np.arange(len(truth)), truth]


def log_loss(truth: np.ndarray, probabilities: np.ndarray) -> Weighted:
    return mean_of(-np.log(np.clip(true_class_probability(truth, probabilities), TINY, 1 - TINY)))


def brier(truth: np.ndarray, probabilities: np.ndarray) -> Weighted:
    if probabilities.shape[1] == 1:
        return mean_of((truth - probabilities[:, 0]) ** 2)
    return mean_of(
        (probabilities**2).sum(axis=1) - 2 * true_class_probability(truth, probabilities) + 1
    )


def _area(hits: np.ndarray, misses: np.ndarray) -> float:
    return _ratio(misses @ (np.cumsum(hits) - hits / 2), hits.sum() * misses.sum())


def _precision_area(hits: np.ndarray, misses: np.ndarray) -> float:
    return _ratio(hits @ (np.cumsum(hits) / np.maximum(np.cumsum(hits + misses), TINY)), hits.sum())


def _ranked(
    truth: np.ndarray, probabilities: np.ndarray, area: Callable[[np.ndarray, np.ndarray], float]
) -> Weighted:
    """The mean, over the classes present, of an area under one class's ranking."""
    labels = [1] if probabilities.shape[1] == 1 else range(probabilities.shape[1])
    cells = [
        2 * np.unique(-scores, return_inverse=True)[1] + (truth != label)
        for label, scores in zip(labels, probabilities.T, strict=True)
    ]

    def at(weight: np.ndarray) -> float:
        tallies = (np.bincount(cell, weight, (cell.max() | 1) + 1) for cell in cells)
        areas = np.array([area(tally[::2], tally[1::2]) for tally in tallies])
        return _ratio(np.nansum(areas), int(np.isfinite(areas).sum()))

    return at


def auc(truth: np.ndarray, probabilities: np.ndarray) -> Weighted:
    return _ranked(truth, probabilities, _area)


def average_precision(truth: np.ndarray, probabilities: np.ndarray) -> Weighted:
    return _ranked(truth, probabilities, _precision_area)


def _tallied(
    truth: np.ndarray,
    labels: np.ndarray,
    measure: Callable[[np.ndarray, np.ndarray, np.ndarray], float],
) -> Weighted:
    """A measure of each class's weight of right, true and predicted rows."""
    right, size = truth == labels, max(truth.max(), labels.max(), 1) + 1
    return lambda weight: measure(
        np.bincount(truth, weight * right, size),
        np.bincount(truth, weight, size),
        np.bincount(labels, weight, size),
    )


def _mean_ratio(top: np.ndarray, bottom: np.ndarray) -> float:
    present = bottom > 0
    return float(np.mean(top[present] / bottom[present])) if present.any() else 0.0


def accuracy(truth: np.ndarray, labels: np.ndarray) -> Weighted:
    return mean_of((truth == labels).astype(float))


def balanced_accuracy(truth: np.ndarray, labels: np.ndarray) -> Weighted:
    return _tallied(truth, labels, lambda right, true, _: _mean_ratio(right, true))


def f1(truth: np.ndarray, labels: np.ndarray) -> Weighted:
    return _tallied(
        truth, labels, lambda right, true, said: _mean_ratio(2 * right[1:], (true + said)[1:])
    )


def macro_f1(truth: np.ndarray, labels: np.ndarray) -> Weighted:
    return _tallied(truth, labels, lambda right, true, said: _mean_ratio(2 * right, true + said))


def mcc(truth: np.ndarray, labels: np.ndarray) -> Weighted:
    def correlation(right: np.ndarray, true: np.ndarray, said: np.ndarray) -> float:
        spread = (true.sum() ** 2 - true @ true) * (said.sum() ** 2 - said @ said)
        return float((right.sum() * true.sum() - true @ said) / spread**0.5) if spread > 0 else 0.0

    return _tallied(truth, labels, correlation)
