"""Out-of-fold target means and counts of categories, repeated numbers and their combinations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from holdwater.features.inputs import Inputs
from holdwater.features.training import Training
from holdwater.stored import Stored

# A level's mean is shrunk as if it had this many more rows at the overall mean.
PRIOR_ROWS = 5.0
MOST_CLASS_MEANS = 6
FEWEST_LEVELS_COUNTED = 16
MIX = np.uint64(0x9E3779B97F4A7C15)

# Positions among the categories, then among the numbers.
Key = tuple[tuple[int, ...], tuple[int, ...]]


def mixed(state: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Folds a column into 64-bit hashes that are the same on every machine and release."""
    if column.dtype.kind == "f":
        # Adding 0 unifies the two zeros, and the substitute unifies the many NaNs.
        bits = np.where(np.isnan(column), np.inf, column + 0.0).astype(np.float64).view(np.uint64)
    else:
        bits = column.astype(np.uint64)
    state = (state ^ bits ^ (bits >> np.uint64(32))) * MIX + MIX
    return state ^ (state >> np.uint64(29))


def hash_key(inputs: Inputs, key: Key) -> np.ndarray:
    state = np.zeros(len(inputs), dtype=np.uint64)
    for matrix, positions in zip((inputs.codes, inputs.numbers), key, strict=True):
        for position in positions:
            state = mixed(state, matrix[:, position])
    return state


@dataclass(frozen=True, eq=False)
class Means(Stored):
    keys: tuple[Key, ...]
    # Per key: the sorted hashes of its levels, and a row for each plus a last one for unseen.
    levels: tuple[np.ndarray, ...]
    tables: tuple[np.ndarray, ...]

    def transform(self, inputs: Inputs) -> np.ndarray:
        columns = [np.empty((len(inputs), 0), dtype=np.float32)]
        for key, levels, table in zip(self.keys, self.levels, self.tables, strict=True):
            hashes = hash_key(inputs, key)
            at = np.minimum(levels.searchsorted(hashes), len(levels) - 1)
            columns.append(table[np.where(levels[at] == hashes, at, -1)])
        return np.hstack(columns)


def learn_means(train: Training, keys: Sequence[Key], counts: bool) -> tuple[Means, np.ndarray]:
    """The lookup for new rows, and the training rows' own values, from other rows' targets."""
    outputs = train.outputs
    if outputs.shape[1] > MOST_CLASS_MEANS:
        outputs = outputs[:, np.argsort(-outputs.sum(axis=0), kind="stable")[:MOST_CLASS_MEANS]]
    weight = train.importance
    spread = np.maximum(outputs.std(axis=0), 1e-300)
    # Departures from the mean of the rows that a value is learned from; 0 says "nothing known".
    sources = [np.arange(len(train)), *(fold.train for fold in train.inner_folds)]
    departures = [
        ((outputs[rows] - np.average(outputs[rows], 0, weight[rows])) / spread).T * weight[rows]
        for rows in sources
    ]
    all_levels, tables, columns = [], [], [np.empty((len(train), 0), dtype=np.float32)]
    for key in keys:
        levels, codes = np.unique(hash_key(train.inputs, key), return_inverse=True)
        counted = counts and len(levels) >= FEWEST_LEVELS_COUNTED
        whole, *parts = (
            _table(codes[rows], weight[rows], values, len(levels), counted)
            for rows, values in zip(sources, departures, strict=True)
        )
        own = np.zeros((len(train), whole.shape[1]), dtype=np.float32)
        for fold, part in zip(train.inner_folds, parts, strict=True):
            own[fold.scored] = part[codes[fold.scored]]
        if counted and train.rule.independent:
            own[:, -1] = whole[codes, -1] - weight / weight.sum()
        all_levels.append(levels)
        tables.append(whole)
        columns.append(own)
    return Means(tuple(keys), tuple(all_levels), tuple(tables)), np.hstack(columns)


def _table(
    codes: np.ndarray, weight: np.ndarray, departures: np.ndarray, levels: int, counted: bool
) -> np.ndarray:
    sizes = np.bincount(codes, weight, levels + 1)
    table = np.empty((levels + 1, len(departures) + counted), dtype=np.float32)
    for at, values in enumerate(departures):
        table[:, at] = np.bincount(codes, values, levels + 1) / (sizes + PRIOR_ROWS)
    if counted:
        table[:, -1] = sizes / sizes.sum()
    return table


def category_keys(train: Training, fewest_levels: int = 2) -> list[Key]:
    levels = [np.count_nonzero(np.bincount(column)) for column in train.inputs.codes.T]
    return [((at,), ()) for at, count in enumerate(levels) if count >= fewest_levels]
