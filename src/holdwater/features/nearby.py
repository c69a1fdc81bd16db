"""The targets of a row's neighbours on a map, where two numbers turn out to form one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from holdwater.features.anonymity import clusters
from holdwater.features.inputs import Inputs
from holdwater.features.sorting import order_within
from holdwater.features.strength import strength_of
from holdwater.features.training import Training
from holdwater.splitting.values import Fold
from holdwater.stored import Stored

NUMBERS_TRIED = 7
RINGS, CLUSTERINGS = (4, 12, 30), 4
FEWEST_ROWS, MOST_ROWS = 500, 200_000
# The correlation between neighbours' residuals that makes two numbers a map.
LEAST_LIKENESS = 0.12


@dataclass(frozen=True, eq=False)
class Nearby(Stored):
    """The centroids of small clusters of training rows, with their mean targets at unit scale."""

    positions: np.ndarray
    scale: np.ndarray
    points: np.ndarray
    values: np.ndarray
    weight: np.ndarray
    # How many of the nearest points each mean is taken over.
    rings: tuple[int, ...] = (3, 10, 30)
    by_distance: bool = False

    @cached_property
    def tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.points, balanced_tree=False, compact_nodes=False)

    def transform(self, inputs: Inputs) -> np.ndarray:
        return self.around(inputs.numbers[:, self.positions] / self.scale)

    def around(self, points: np.ndarray) -> np.ndarray:
        """A mean per ring, and how far the middle ring reaches."""
        known, ends = ~np.isnan(points).any(axis=1), np.array(self.rings) - 1
        features = np.full((len(points), len(ends) + 1), np.nan, dtype=np.float32)
        if len(self.points) <= self.rings[-1]:
            return features
        distances, nearest = self.tree.query(points[known], self.rings[-1] + 1)
        weight = self.weight[nearest]
        if self.by_distance:
            weight = weight / (distances / (distances[:, ends[1], None] + 1e-12) + 0.1) ** 2
        sums, sizes = (
            each.cumsum(axis=1)[:, ends] for each in (weight * self.values[nearest], weight)
        )
        features[known] = np.column_stack([sums / (sizes + 0.1), distances[:, ends[1]]])
        return features


def learn_nearby(
    train: Training, allowed: np.ndarray, folds: Sequence[Fold]
) -> list[tuple[Nearby, np.ndarray]]:
    """The source and the training rows' out-of-fold values, or nothing if there is no map."""
    if train.objective.is_multiclass or not FEWEST_ROWS <= len(train) <= MOST_ROWS:
        return []
    if (positions := _map_columns(train, allowed)) is None:
        return []
    scale = np.nanstd(train.inputs.numbers[:, positions], axis=0)
    points, values = (
        train.inputs.numbers[:, positions] / scale,
        (train.y - train.y.mean()) / train.y.std(),
    )
    known, weight = np.flatnonzero(~np.isnan(points).any(axis=1)), train.importance
    # Clusters that overlap give a finer map than one set of them could.
    members = np.full((CLUSTERINGS, len(train)), -1)
    for turn, member in enumerate(members):
        member[known] = clusters(points[known], turn, steps=0) + turn * len(train)
    columns = (*points.T, weight * values, weight)

    def among(rows: np.ndarray) -> Nearby:
        rows = rows[members[0, rows] >= 0]
        cluster = members[:, rows].ravel()
        sizes = np.bincount(cluster)
        *place, total, weights = (
            np.bincount(cluster, np.tile(column[rows], CLUSTERINGS))[sizes > 0]
            for column in columns
        )
        centres = np.column_stack(place) / sizes[sizes > 0, None]
        return Nearby(positions, scale, centres, total / weights, weights, RINGS, True)

    own = np.full((len(train), len(RINGS) + 1), np.nan, dtype=np.float32)
    for fold in folds:
        own[fold.scored] = among(fold.train).around(points[fold.scored])
    return [(among(known), own)]


def _map_columns(train: Training, allowed: np.ndarray) -> np.ndarray | None:
    strength = strength_of(train)
    sample, residuals = train.inputs.numbers[strength.rows], strength.residuals[:, 0]
    ranked = allowed[np.argsort(-strength.numbers[allowed], kind="stable")][: 2 * NUMBERS_TRIED]
    fine = [at for at in ranked if len(np.unique(sample[:, at])) > 100][:NUMBERS_TRIED]
    best, most = None, LEAST_LIKENESS
    for pair in combinations(fine, 2):
        rows = np.flatnonzero(~np.isnan(sample[:, pair]).any(axis=1))
        points = sample[np.ix_(rows, pair)]
        if len(rows) < FEWEST_ROWS / 2 or not points.std(axis=0).all():
            continue
        path = residuals[rows[_winding_order(points)]]
        with np.errstate(all="ignore"):
            likeness = np.corrcoef(path[1:-1], path[:-2] + path[2:])[0, 1]
        if likeness > most:
            best, most = np.array(pair), likeness
    return best


def _winding_order(points: np.ndarray) -> np.ndarray:
    """The points strip by strip, so that each lies beside two of its nearest or nearly so."""
    strips = np.empty(len(points), dtype=int)
    strips[order_within(0, points[:, 0])] = np.arange(len(points)) // (2 * len(points)) ** 0.5
    return order_within(strips, points[:, 1])
