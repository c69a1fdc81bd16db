"""Out-of-fold target means and counts of categories, repeated numbers and their combinations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from holdwater.features.anonymity import FEWEST_ROWS, pooled
from holdwater.features.inputs import Inputs
from holdwater.features.training import Training
from holdwater.splitting.values import Fold
from holdwater.stored import Stored

# A level's mean is shrunk as if it had this many more rows at the overall mean.
PRIOR_ROWS = 5.0
MOST_CLASS_MEANS = 6
FEWEST_LEVELS_COUNTED = 16
DROPPED_BITS = 32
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


def key_hashes(inputs: Inputs, keys: Sequence[Key]) -> Iterator[np.ndarray]:
    """Each key's hash of every row. Keys that begin with the same columns share that work."""
    begun: dict[tuple[tuple[int, int], ...], np.ndarray] = {(): np.zeros(len(inputs), np.uint64)}
    for key in keys:
        path = tuple((kind, at) for kind, positions in enumerate(key) for at in positions)
        for done, (kind, at) in enumerate(path):
            if path[: done + 1] not in begun:
                column = (inputs.codes, inputs.numbers)[kind][:, at]
                begun[path[: done + 1]] = mixed(begun[path[:done]], column)
        yield begun.pop(path)


class HashIndex:
    """Finds hashes among sorted ones by their leading bits, without a binary search."""

    def __init__(self, levels: np.ndarray) -> None:
        bits = len(levels).bit_length() + 1
        self.shift = np.uint64(64 - bits)
        # The last entry ends every search.
        self.levels = np.append(levels, ~np.uint64(0))
        sizes = np.bincount(self._slots(levels), minlength=2**bits)
        self.first = (np.cumsum(sizes) - sizes).astype(np.int32)

    def _slots(self, hashes: np.ndarray) -> np.ndarray:
        return (hashes >> self.shift).view(np.int64)

    def positions(self, hashes: np.ndarray) -> np.ndarray:
        """-1 for a hash that is not among the levels."""
        at = self.first.take(self._slots(hashes)).astype(np.intp)
        at += self.levels.take(at) < hashes
        # A slot seldom holds more than two levels.
        crowded = np.flatnonzero(self.levels.take(at) < hashes)
        at[crowded] = self.levels.searchsorted(hashes[crowded])
        return np.where(self.levels.take(at) == hashes, at, -1)


@dataclass(frozen=True, eq=False)
class Means(Stored):
    keys: tuple[Key, ...]
    # Per key: the sorted hashes of its levels, and a row for each plus a last one for unseen.
    levels: tuple[np.ndarray, ...]
    tables: tuple[np.ndarray, ...]
    # Hashes lose this many bits, without which a number could be computed back from its hash.
    dropped_bits: int = 0

    @cached_property
    def indexes(self) -> list[HashIndex]:
        return [HashIndex(levels) for levels in self.levels]

    def transform(self, inputs: Inputs) -> np.ndarray:
        columns = [np.empty((0, len(inputs)), dtype=np.float32)]
        for hashes, index, table in zip(
            key_hashes(inputs, self.keys), self.indexes, self.tables, strict=True
        ):
            columns.append(table.take(index.positions(_cut(hashes, self.dropped_bits)), axis=0).T)
        return np.vstack(columns).T


def _cut(hashes: np.ndarray, bits: int) -> np.ndarray:
    return hashes >> np.uint64(bits) << np.uint64(bits)


def learn_means(
    train: Training, keys: Sequence[Key], counts: bool, folds: Sequence[Fold]
) -> tuple[Means, np.ndarray]:
    """The lookup for new rows, and the training rows' own values, from other rows' targets."""
    outputs = train.outputs
    if outputs.shape[1] > MOST_CLASS_MEANS:
        outputs = outputs[:, np.argsort(-outputs.sum(axis=0), kind="stable")[:MOST_CLASS_MEANS]]
    weight = train.importance
    spread = np.maximum(outputs.std(axis=0), 1e-300)
    # Departures from the mean of the rows that a value is learned from; 0 says "nothing known".
    sources = [np.arange(len(train)), *(fold.train for fold in folds)]
    departures = [
        ((outputs[rows] - np.average(outputs[rows], 0, weight[rows])) / spread).T * weight[rows]
        for rows in sources
    ]
    all_levels, tables, columns = [], [], [np.empty((len(train), 0), dtype=np.float32)]
    for hashes in key_hashes(train.inputs, keys):
        levels, codes = np.unique(_cut(hashes, DROPPED_BITS), return_inverse=True)
        counted = counts and len(levels) >= FEWEST_LEVELS_COUNTED
        whole, *parts = (
            _table(codes[rows], weight[rows], values, len(levels), counted)
            for rows, values in zip(sources, departures, strict=True)
        )
        own = np.zeros((len(train), whole.shape[1]), dtype=np.float32)
        for fold, part in zip(folds, parts, strict=True):
            own[fold.scored] = part[codes[fold.scored]]
        if counted and train.rule.independent:
            own[:, -1] = whole[codes, -1] - weight / weight.sum()
        rare = np.flatnonzero(np.bincount(codes) < FEWEST_ROWS)
        for at in range(outputs.shape[1]):
            whole[rare, at] = pooled(whole[rare, at])
        all_levels.append(levels)
        tables.append(whole)
        columns.append(own)
    return Means(tuple(keys), tuple(all_levels), tuple(tables), DROPPED_BITS), np.hstack(columns)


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
