"""Copies of a row, beyond what chance explains, stay on one side of every split."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from holdwater.checks.dataset import Dataset
from holdwater.features.means import mixed

LEAST_SHARE = 0.005
MOST_COLUMNS_TRIED = 15


def find_copies(dataset: Dataset) -> np.ndarray | None:
    """A group number per row that ties copies together, or None if there are none to speak of."""
    columns = [dataset.frame[name].hash().to_numpy() for name in dataset.kinds]
    parts = [
        mixed(np.full(len(dataset), at, dtype=np.uint64), column)
        for at, column in enumerate([*columns, dataset.target])
    ]
    whole = reduce(np.add, parts)
    _, groups, sizes = np.unique(whole, return_inverse=True, return_counts=True)
    copies = len(dataset) - len(sizes)
    if copies < max(LEAST_SHARE * len(dataset), 2):
        return None
    if not _by_chance(whole, parts, len(sizes)):
        return groups
    # Rows that coincide by chance do not all do so an even number of times.
    pasted = int(np.gcd.reduce(sizes))
    if pasted > 1 and len(sizes) >= 10:
        return np.argsort(np.argsort(groups, kind="stable")) // pasted
    return None


def _by_chance(whole: np.ndarray, parts: Sequence[np.ndarray], distinct: int) -> bool:
    """With few possible rows, shuffled columns coincide too, and near copies abound."""
    copies, random = len(whole) - distinct, np.random.default_rng(0)
    shuffled = reduce(np.add, map(random.permutation, parts))
    if len(whole) - _distinct(shuffled) > copies / 2:
        return True
    varying = [part for part in parts[:-1] if (part != part[0]).any()]
    tried = varying[:: max(len(varying) // MOST_COLUMNS_TRIED, 1)]
    near = [distinct - _distinct(whole - part) for part in tried]
    return len(near) > 2 and bool(np.median(near) > 0.2 * copies)


def _distinct(hashes: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(np.sort(hashes)))) + 1
