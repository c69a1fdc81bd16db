"""Nearest neighbours. The model holds the encoded training rows and their targets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from holdwater.features.encoding import Features
from holdwater.learners.contract import Algorithm, Fit, Problem
from holdwater.splitting.values import Fold
from holdwater.stored import Stored

# Distances are computed this many at a time, to stay in cache.
CHUNK_CELLS = 2_000_000
GROUP = 16
SPARE = 6


@dataclass(frozen=True, eq=False)
class Neighbours(Stored):
    rows: np.ndarray
    outputs: np.ndarray
    weight: np.ndarray
    count: int
    by_distance: bool

    @cached_property
    def searched(self) -> np.ndarray:
        """Rows as [-2x, |x|²], so one product ranks distances, padded with far rows to GROUP."""
        matrix = np.zeros((-(-len(self.rows) // GROUP) * GROUP, self.rows.shape[1] + 1), "f4")
        matrix[: len(self.rows), :-1] = -2 * (self.rows - self.centre)
        matrix[:, -1] = (matrix[:, :-1] ** 2).sum(axis=1) / 4
        matrix[len(self.rows) :, -1] = 1e38
        return np.ascontiguousarray(matrix.T)

    @cached_property
    def centre(self) -> np.ndarray:
        return self.rows.mean(axis=0)

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        chunks = min(len(matrix) * len(self.rows) // CHUNK_CELLS + 1, len(matrix))
        return np.vstack([self._vote(chunk) for chunk in np.array_split(matrix, chunks)])

    def _vote(self, matrix: np.ndarray) -> np.ndarray:
        queries = np.column_stack([matrix - self.centre, np.ones(len(matrix), dtype="f4")])
        near = _smallest(queries @ self.searched, min(self.count + SPARE, len(self.rows)))
        # The product's rounding depends on the batch, so it only draws up a shortlist.
        near = np.sort(np.minimum(near, len(self.rows) - 1), axis=1)
        offsets = self.rows[near] - matrix[:, None]
        squares = np.einsum("rkc,rkc->rk", offsets, offsets)
        order = np.argsort(squares, axis=1, kind="stable")[:, : self.count]
        nearest = np.take_along_axis(near, order, 1)
        weight = self.weight[nearest]
        if self.by_distance:
            weight = weight / (np.sqrt(np.take_along_axis(squares, order, 1)) + 1e-9)
        return np.einsum("rk,rkc->rc", weight, self.outputs[nearest]) / weight.sum(axis=1)[:, None]


def _smallest(values: np.ndarray, count: int) -> np.ndarray:
    """Each row's `count` smallest positions, which must lie in the groups with the least minima."""
    groups = values.shape[1] // GROUP
    if groups <= 2 * count:
        return np.argpartition(values, count - 1, axis=1)[:, :count]
    minima = values.reshape(len(values), GROUP, groups).min(axis=1)
    best = np.argpartition(minima, count - 1, axis=1)[:, :count]
    positions = (best[:, :, None] + groups * np.arange(GROUP)).reshape(len(values), count * GROUP)
    within = np.argpartition(np.take_along_axis(values, positions, 1), count - 1, axis=1)
    return np.take_along_axis(positions, within[:, :count], 1)


def _neighbours(problem: Problem) -> Neighbours:
    train, settings = problem.train, problem.settings
    if settings["weights"] not in ("uniform", "distance") or settings["n_neighbors"] < 1:
        raise ValueError("weights must be 'uniform' or 'distance', and n_neighbors at least 1")
    by_distance = settings["weights"] == "distance"
    count = int(settings["n_neighbors"])
    return Neighbours(problem.matrix, train.outputs, train.importance, count, by_distance)


def _cross_fit(problem: Problem, folds: Sequence[Fold]) -> tuple[Fit, list[np.ndarray]]:
    """One encoding and one model; each fold's rows search it with their own fold masked."""
    whole, predictions = _neighbours(problem), []
    for fold in folds:
        problem.clock.check()
        rows = fold.train
        rest = replace(
            whole, rows=whole.rows[rows], outputs=whole.outputs[rows], weight=whole.weight[rows]
        )
        predictions.append(rest.predict(whole.rows[fold.scored]))
    return Fit(whole), predictions


ALGORITHM = Algorithm(
    lambda problem: Fit(_neighbours(problem)),
    Features(numbers="scaled"),
    {"n_neighbors": 15, "weights": "uniform"},
    _cross_fit,
    lambda train, settings: train.rule.time is None,
    keeps_rows=lambda settings: True,
)
