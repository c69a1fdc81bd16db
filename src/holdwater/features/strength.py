"""How much each column matters, by a small forest of boosted trees on the training rows."""

from dataclasses import dataclass

import numpy as np

from holdwater.features.lightgbm_library import Booster, Dataset
from holdwater.features.numbers import Fill, Scale, correlations
from holdwater.features.training import Training

PROBE_ROWS = 5_000
PROBE_ROUNDS = 30
MOST_PROBED_CLASSES = 4
FEWEST_PAIRED, MOST_PAIRED = 20, 1_000
# Standard errors that none of half a million pairs is likely to reach by luck.
LEAST_SIGMAS = 5.5


@dataclass(frozen=True, eq=False)
class Strength:
    """Shares of the probe's gain, and what it left unexplained on the rows that it saw."""

    numbers: np.ndarray
    categories: np.ndarray
    rows: np.ndarray
    residuals: np.ndarray


def strength_of(train: Training) -> Strength:
    return train.once("strength", lambda: _probe(train))


def _probe(train: Training) -> Strength:
    rows = np.arange(len(train))[:: -(-len(train) // PROBE_ROWS)]
    outputs, count = _directions(train.outputs[rows]), train.inputs.numbers.shape[1]
    codes = [_level_means(column, outputs[:, 0]) for column in train.inputs.codes[rows].T]
    matrix = np.column_stack([train.inputs.numbers[rows], *codes])
    settings = {
        "learning_rate": 0.2,
        "num_leaves": 12,
        "max_bin": 31,
        "min_data_in_leaf": int(np.clip(len(rows) // 100, 3, 20)),
        "feature_fraction": float(np.clip(100 / matrix.shape[1], 0.1, 0.7)),
        "bin_construct_sample_cnt": 1_000,
        "feature_pre_filter": False,
        "force_col_wise": True,
        "num_threads": 1,
        "verbose": -1,
        "seed": train.seed,
    }
    # Correlation ranks the columns that the trees never used.
    gains = 1e-3 * correlations(matrix, outputs) ** 2 * len(rows)
    residuals = outputs.copy()
    for at, output in enumerate(outputs.T):
        booster = Booster(settings, Dataset(matrix, output, settings))
        for _ in range(max(PROBE_ROUNDS // outputs.shape[1], 12)):
            booster.grow()
        gains += booster.gains()
        residuals[:, at] -= booster.fitted()
    gains[:count] += _paired_gains(matrix[:, :count], residuals[:, 0], gains[:count])
    gains /= max(gains.sum(), 1e-300)
    return Strength(gains[:count], gains[count:], rows, residuals)


def _paired_gains(numbers: np.ndarray, residuals: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """What each number's best product with another would still explain.

    Among many columns, trees find two that matter only together by luck or not at all.
    """
    paired = np.zeros(len(gains))
    if len(gains) < FEWEST_PAIRED:
        return paired
    tried = np.argsort(-gains, kind="stable")[:MOST_PAIRED]
    filled = Fill.learn(numbers[:, tried]).apply(numbers[:, tried])[:, : len(tried)]
    scaled = Scale.learn(filled).apply(filled).clip(-3, 3).astype(np.float32)
    pulls = scaled * residuals[:, None].astype(np.float32)
    squares, variances = (pulls.T @ scaled) ** 2, (pulls**2).T @ scaled**2
    paired[tried] = (squares * (squares > LEAST_SIGMAS**2 * variances)).max(axis=1) / len(numbers)
    return paired


def _directions(outputs: np.ndarray) -> np.ndarray:
    """The outputs at unit scale; many classes are mixed into a few random contrasts."""
    if outputs.shape[1] > MOST_PROBED_CLASSES:
        outputs = outputs @ np.random.default_rng(0).normal(size=(outputs.shape[1], 4))
    centred = outputs.astype(float) - outputs.mean(axis=0)
    return centred / max(centred.std(), 1e-300)


def _level_means(codes: np.ndarray, output: np.ndarray) -> np.ndarray:
    """Each row's level mean in the other half of the rows, so rare levels cannot memorise it."""
    half = np.arange(len(codes)) % 2
    size = 2 * codes.max() + 2
    sums, sizes = (np.bincount(2 * codes + half, values, size) for values in (output, None))
    return (sums / (sizes + 5))[2 * codes + 1 - half]
