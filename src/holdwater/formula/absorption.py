"""Fixed effects, solved for without a dummy column for each level."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import polars as pl

from holdwater.formula.model_matrix import Coding
from holdwater.stored import Stored

# Beside the largest effect, this many levels are solved for exactly, and more by iteration.
MOST_DIRECT_LEVELS = 1_000
MOST_DENSE_CELLS = 10_000_000


@dataclass(frozen=True, eq=False)
class Levels(Stored):
    """The values of a column, or the combinations of several, that have an effect."""

    codings: dict[str, Coding]
    # In order, the combinations that were seen, each as one number.
    keys: np.ndarray

    @classmethod
    def learn(cls, values: Mapping[str, Any], rows: np.ndarray) -> "Levels":
        codings = {
            name: Coding(levels=tuple(pl.Series(column).filter(rows).unique().sort()))
            for name, column in values.items()
        }
        return cls(codings, _distinct(codings, values, rows))

    def codes(self, values: Mapping[str, Any]) -> np.ndarray:
        """Each row's level, or -1 for one that is missing or was not seen."""
        keys = _keys(self.codings, values)
        if len(self.codings) == 1:
            return keys - 1
        at = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        return np.where(self.keys[at] == keys, at, -1)


def _keys(codings: Mapping[str, Coding], values: Mapping[str, Any]) -> np.ndarray:
    sizes = [len(coding.levels or ()) + 1 for coding in codings.values()]
    return np.ravel_multi_index([c.codes(values[name]) + 1 for name, c in codings.items()], sizes)


def _distinct(
    codings: Mapping[str, Coding], values: Mapping[str, Any], rows: np.ndarray
) -> np.ndarray:
    if len(codings) == 1:
        return np.arange(len(next(iter(codings.values())).levels or ())) + 1
    return np.unique(_keys(codings, values)[rows])


class Projection:
    """Weighted least squares on the dummies of some groupings, each numbered from 0 with no gap.

    The grouping with most levels is removed by its means. What that leaves of the other
    groupings' normal equations (their Schur complement) is usually small. With no grouping,
    nothing is fitted.
    """

    def __init__(self, groups: Sequence[np.ndarray], weight: np.ndarray) -> None:
        self.groups, self.weight = groups, weight
        self.counts = [int(codes.max()) + 1 for codes in groups]
        self.order = sorted(range(len(groups)), key=lambda at: -self.counts[at])
        self.rank, self.inverse = max(self.counts, default=0), None
        if groups:
            self.first = groups[self.order[0]]
            self.sizes = np.bincount(self.first, weight)
        if len(groups) > 1:
            self._reduce()

    def _reduce(self) -> None:
        from scipy.sparse import coo_array

        self.starts = np.cumsum([0, *(self.counts[at] for at in self.order[1:])])
        self.rest = [
            self.groups[at] + s for at, s in zip(self.order[1:], self.starts, strict=False)
        ]
        width = int(self.starts[-1])

        def crossed(left: np.ndarray, height: int) -> Any:
            if height * width <= MOST_DENSE_CELLS and width <= MOST_DIRECT_LEVELS:
                cells = (
                    np.bincount(left * width + r, self.weight, height * width) for r in self.rest
                )
                return np.reshape(sum(cells), (height, width))
            return sum(
                coo_array((self.weight, (left, r)), (height, width)).tocsr() for r in self.rest
            )

        self.cross = crossed(self.first, len(self.sizes))
        self.shares = self.cross * (1 / self.sizes)[:, None]
        self.gram = reduce(add, (crossed(codes, width) for codes in self.rest))
        self.scale = self.gram.diagonal() ** -0.5
        if width > MOST_DIRECT_LEVELS:
            self.shares = self.shares.tocsr()
            self.rank += width - self._redundant()
            return
        reduced = self.gram - self.cross.T @ self.shares
        spectrum, basis = np.linalg.eigh(reduced * self.scale * self.scale[:, None])
        basis, spectrum = (
            basis[:, spectrum > 1e-11] * self.scale[:, None],
            spectrum[spectrum > 1e-11],
        )
        self.rank, self.inverse = self.rank + len(spectrum), (basis / spectrum) @ basis.T

    def _redundant(self) -> int:
        """A grouping loses a level to each set of rows that shares none with a larger grouping."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        def islands(one: int, other: int) -> int:
            size, ends = (
                self.counts[one] + self.counts[other],
                self.groups[other] + self.counts[one],
            )
            links = coo_array((self.weight, (self.groups[one], ends)), (size, size))
            return connected_components(links, directed=False)[0]

        later = enumerate(self.order[1:], 1)
        return sum(max(islands(one, other) for one in self.order[:at]) for at, other in later)

    def _solve(self, sums: np.ndarray, whole: float) -> np.ndarray:
        from scipy.sparse.linalg import LinearOperator, cg

        if self.inverse is not None:
            return self.inverse @ sums

        def reduced(scaled: np.ndarray) -> np.ndarray:
            effects = self.scale * scaled
            return self.scale * (self.gram @ effects - self.cross.T @ (self.shares @ effects))

        operator = LinearOperator(self.gram.shape, reduced, dtype=float)
        solved, unfinished = cg(operator, self.scale * sums, rtol=1e-12, atol=1e-13 * whole)
        if unfinished:
            raise ValueError("the absorbed effects are too weakly connected to be solved for")
        return self.scale * solved

    def effects(self, values: np.ndarray) -> list[np.ndarray]:
        """Per grouping, what each level adds. Only their sum for a row is determined."""
        if not self.groups:
            return []
        weighted = self.weight * values
        solved = [np.bincount(self.first, weighted) / self.sizes]
        if len(self.groups) > 1:
            sums = np.sum([np.bincount(c, weighted, len(self.scale)) for c in self.rest], axis=0)
            rest = self._solve(sums - self.cross.T @ solved[0], float(weighted @ values) ** 0.5)
            solved = [solved[0] - self.shares @ rest, *np.split(rest, self.starts[1:-1])]
        return [solved[self.order.index(at)] for at in range(len(solved))]

    def fitted(self, values: np.ndarray) -> Any:
        return sum(e[codes] for e, codes in zip(self.effects(values), self.groups, strict=True))

    def within(self, matrix: np.ndarray) -> np.ndarray:
        """What the effects leave of each column."""
        if not self.groups:
            return matrix
        left = np.array(matrix, order="F")
        for column in left.T:
            column -= self.fitted(column)
        return left

    def leverage(self) -> Any:
        """The dummies' part of each row's leverage."""
        if len(self.groups) < 2:
            return self.weight / self.sizes[self.first] if self.groups else 0.0
        if self.inverse is None:
            raise ValueError(
                f"hc3 errors allow {MOST_DIRECT_LEVELS:,} absorbed levels beside the largest "
                "effect's. Use cluster"
            )
        pulled = self.shares @ self.inverse
        own = (1 / self.sizes + (self.shares * pulled).sum(axis=1))[self.first]
        for codes in self.rest:
            own += sum(self.inverse[codes, other] for other in self.rest)
            own -= 2 * pulled[self.first, codes]
        return self.weight * own
