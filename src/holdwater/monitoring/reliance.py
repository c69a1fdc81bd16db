"""How much a model relies on each column, from a few thousand predictions and no labels."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from holdwater.explain.swapping import Predict, Swapper
from holdwater.scoring.objective import Objective

PREDICTED_ROWS = 3_000
PREDICTED_CELLS = 1_000_000
ROWS_A_COLUMN = (20, 250)
# On a wider table, those that follow the predictions least are swapped together.
MOST_COLUMNS = 60


def steadied(predicted: np.ndarray, objective: Objective) -> np.ndarray:
    """Probabilities on a scale where a few confident rows do not outweigh all the others."""
    is_chance = objective.is_classification
    return np.arcsin(np.sqrt(np.clip(predicted, 0, 1))) if is_chance else predicted


def association(bins: np.ndarray, predicted: np.ndarray) -> float:
    """The share of the predictions' variance that lies between a column's bins."""
    centred, sizes = predicted - predicted.mean(axis=0), np.bincount(bins)
    if not (total := np.square(centred).sum()):
        return 0.0
    between = sum((np.bincount(bins, each) ** 2 / np.maximum(sizes, 1)).sum() for each in centred.T)
    return max(float(between / total - (np.count_nonzero(sizes) - 1) / len(bins)), 0.0)


def measure_reliance(
    predict: Predict,
    frame: pl.DataFrame,
    associations: Mapping[str, float],
    objective: Objective,
    variance: float,
) -> dict[str, float]:
    """Each column's total Sobol index: half the squared change when it comes from another row.

    `variance` is that of the `steadied` predictions.
    """
    names = sorted(associations, key=lambda name: -associations[name])
    blocks = [[at] for at in range(min(len(names), MOST_COLUMNS))]
    blocks += [list(range(MOST_COLUMNS, len(names)))] * (len(names) > MOST_COLUMNS)
    budget = min(PREDICTED_ROWS, PREDICTED_CELLS // len(names))
    count = int(np.clip(budget // (len(blocks) + 1), *ROWS_A_COLUMN))
    rows, donors = np.random.default_rng(0).integers(frame.height, size=(2, count))
    swaps = [((), donors), *((block, donors) for block in blocks)]
    predicted = steadied(Swapper(predict, frame, names)(rows, swaps), objective)
    changes = np.nansum(np.square(predicted[1:] - predicted[0]), axis=(1, 2)) / count
    return {
        names[at]: min(float(change / 2 / variance / len(block)), 1.0)
        for block, change in zip(blocks, changes, strict=True)
        for at in block
    }
