"""The targets of a row's neighbours on a map, where two numbers turn out to form one."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from holdwater.features.inputs import Inputs
from holdwater.features.strength import strength_of
from holdwater.features.training import Training
from holdwater.stored import Stored

NUMBERS_TRIED = 7
RINGS = (3, 10, 30)
FEWEST_ROWS, MOST_ROWS = 500, 200_000
# The correlation between neighbours' residuals that makes two numbers a map.
LEAST_LIKENESS = 0.12


@dataclass(frozen=True, eq=False)
class Nearby(Stored):
    """It holds the training rows' two coordinates, and their targets at unit scale."""

    positions: np.ndarray
    scale: np.ndarray
    points: np.ndarray
    values: np.ndarray
    weight: np.ndarray

    @cached_property
    def tree(self) -> Any:
        return _tree(self.points)

    def transform(self, inputs: Inputs) -> np.ndarray:
        return self.around(inputs.numbers[:, self.positions] / self.scale)

    def around(self, points: np.ndarray, own: np.ndarray | None = None) -> np.ndarray:
        """A mean per ring, and how far the middle ring reaches. A point skips its `own` row."""
        known = ~np.isnan(points).any(axis=1)
        features = np.full((len(points), len(RINGS) + 1), np.nan, dtype=np.float32)
        if len(self.points) <= RINGS[-1]:
            return features
        distances, nearest = self.tree.query(points[known], RINGS[-1] + 1)
        weight = self.weight[nearest]
        if own is not None:
            weight = weight * (nearest != own[known, None])
        ends = np.array(RINGS) - (own is None)
        sums, sizes = (
            each.cumsum(axis=1)[:, ends] for each in (weight * self.values[nearest], weight)
        )
        features[known] = np.column_stack([sums / (sizes + 0.1), distances[:, ends[1]]])
        return features


def _tree(points: np.ndarray) -> Any:
    from scipy.spatial import KDTree

    return KDTree(points, balanced_tree=False)


def learn_nearby(train: Training, allowed: np.ndarray) -> list[tuple[Nearby, np.ndarray]]:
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
    known = ~np.isnan(points).any(axis=1)

    def among(rows: np.ndarray) -> Nearby:
        rows = rows[known[rows]]
        return Nearby(positions, scale, points[rows], values[rows], train.importance[rows])

    whole = among(np.arange(len(train)))
    if train.rule.independent:
        return [(whole, whole.around(points, np.cumsum(known) - 1))]
    own = np.full((len(train), len(RINGS) + 1), np.nan, dtype=np.float32)
    for fold in train.inner_folds:
        own[fold.scored] = among(fold.train).around(points[fold.scored])
    return [(whole, own)]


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
        points, asked = points / points.std(axis=0), np.arange(len(rows))[:: -(-len(rows) // 1_000)]
        nearest = _tree(points).query(points[asked], 4)[1]
        theirs = (residuals[rows[nearest]] * (nearest != asked[:, None])).sum(axis=1)
        with np.errstate(all="ignore"):
            likeness = np.corrcoef(residuals[rows[asked]], theirs)[0, 1]
        if likeness > most:
            best, most = np.array(pair), likeness
    return best
