"""Boosted trees evaluated for many rows at once, with one bit per row.

Walking a tree costs a mispredicted branch at most levels. Here each distinct question is asked
once of all the rows, and a split is a bitwise operation on the answers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

MOST_ROWS = 8_192
# Large enough to hide NumPy's cost per call, and small enough to stay in the processor's cache.
LEAF_SET_BYTES = 2**23
LOOKUP_CELLS = 2**18
_BITS = np.array([128, 64, 32, 16, 8, 4, 2, 1], dtype=np.uint8)


class Questions(Protocol):
    @property
    def column(self) -> int: ...

    def answers(self, cells: np.ndarray) -> np.ndarray:
        """Per question, a bit for each cell that goes right."""


@dataclass(frozen=True, eq=False)
class Thresholds:
    column: int
    limits: np.ndarray
    missing_goes_right: np.ndarray

    def answers(self, cells: np.ndarray) -> np.ndarray:
        right = np.packbits(cells > self.limits[:, None], axis=1)
        if (missing := np.isnan(cells)).any():
            right[self.missing_goes_right] |= np.packbits(missing)
        return right


@dataclass(frozen=True, eq=False)
class LevelSets:
    column: int
    # 0 or 1, by level and question. The last row is for every level that no question names.
    goes_right: np.ndarray

    def answers(self, cells: np.ndarray) -> np.ndarray:
        other = len(self.goes_right) - 1
        levels = np.where((cells > -1) & (cells < other), cells, other).astype(np.intp)
        right = self.goes_right[levels].reshape(len(cells) // 8, 8, -1)
        return (right * _BITS[:, None]).sum(axis=1, dtype=np.uint8).T


@dataclass(frozen=True, eq=False)
class SlicedTrees:
    """Trees grown leaf by leaf: split i moves some rows of an earlier leaf to leaf i + 1."""

    questions: Sequence[Questions]
    # By split and tree. Questions count from 1; 0 moves no row, and pads a smaller tree.
    asked: np.ndarray
    parted: np.ndarray
    # By tree and leaf, as multiples of `unit`: whole numbers add up alike in any order.
    values: np.ndarray
    unit: float
    # The trees take turns among this many outputs.
    outputs: int

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        chunks = np.array_split(matrix, len(matrix) // MOST_ROWS + 1)
        return np.vstack([self._totals(chunk).T for chunk in chunks]) * self.unit

    def _totals(self, matrix: np.ndarray) -> np.ndarray:
        size, (trees, leaves) = len(matrix) // 8 + 1, self.values.shape
        columns = np.zeros((matrix.shape[1], 8 * size), dtype=np.float32)
        columns[:, : len(matrix)] = matrix.T
        answers = [each.answers(columns[each.column]) for each in self.questions]
        right = np.vstack([np.zeros((1, size), dtype=np.uint8), *answers])
        totals = np.zeros((self.outputs, 8 * size), dtype=np.int64)
        for block in self._blocks(trees, LEAF_SET_BYTES // (leaves * size)):
            reached = _leaf_numbers(_leaf_sets(right, self.asked[:, block], self.parted[:, block]))
            for part in self._blocks(len(reached), LOOKUP_CELLS // (8 * size)):
                values = self.values[block][part]
                cells = reached[part].astype(np.intp)
                cells += np.arange(0, values.size, leaves)[:, None]
                totals += values.take(cells, mode="clip").reshape(-1, *totals.shape).sum(axis=0)
        return totals[:, : len(matrix)]

    def _blocks(self, trees: int, most: int) -> list[slice]:
        step = max(most // self.outputs, 1) * self.outputs
        return [slice(start, start + step) for start in range(0, trees, step)]


def _leaf_sets(right: np.ndarray, asked: np.ndarray, parted: np.ndarray) -> np.ndarray:
    """By leaf and tree, a bit for each row that ends there."""
    splits, trees = asked.shape
    sets = np.empty((splits + 1, trees, right.shape[1]), dtype=np.uint8)
    sets[0] = 255
    flat = sets.reshape(-1, right.shape[1])
    for moved, questions, sources in zip(
        sets[1:], asked, parted * trees + np.arange(trees), strict=True
    ):
        staying = flat.take(sources, axis=0)
        np.bitwise_and(staying, right.take(questions, axis=0), out=moved)
        staying ^= moved
        flat[sources] = staying
    return sets


def _leaf_numbers(sets: np.ndarray) -> np.ndarray:
    """By tree and row, the leaf's number, found a binary digit at a time. Overwrites `sets`."""
    numbers = np.zeros((sets.shape[1], 8 * sets.shape[2]), np.min_scalar_type(len(sets) - 1))
    for digit in reversed(range((len(sets) - 1).bit_length())):
        sets, upper = sets[: 2**digit], sets[2**digit :]
        numbers += numbers
        numbers |= np.unpackbits(np.bitwise_or.reduce(upper, axis=0), axis=1)
        sets[: len(upper)] |= upper
    return numbers
