"""Categories as codes or as dummies."""

from dataclasses import dataclass

import numpy as np

from holdwater.features.inputs import Inputs
from holdwater.stored import Stored

# Caps on dummies, per column and in all. A `min_count` that the user sets lifts them.
MOST_DUMMIES_PER_COLUMN = 64
DUMMY_BUDGET = 500


@dataclass(frozen=True, eq=False)
class Levels(Stored):
    """Each column's common levels, ranked from 1 by frequency. Rare and unseen ones are 0."""

    positions: np.ndarray
    # Indexed by input code. The last entry, which UNSEEN reaches, is always 0.
    ranks: tuple[np.ndarray, ...]
    dummies: bool

    @classmethod
    def learn(
        cls, inputs: Inputs, min_count: int | None, dummies: bool, most_levels: int | None = None
    ) -> "Levels":
        """Columns with more than `most_levels` levels are left out."""
        counts = [np.bincount(column) for column in inputs.codes.T]
        levels = np.array([np.count_nonzero(count) for count in counts], dtype=int)
        positions = np.flatnonzero((levels > 1) & (levels <= (most_levels or len(inputs))))
        most = len(inputs)
        if dummies and min_count is None:
            most = MOST_DUMMIES_PER_COLUMN
            while most > 2 and np.minimum(levels[positions], most).sum() > DUMMY_BUDGET:
                most //= 2
        least = min_count or int(np.clip(len(inputs) // 1000, 2, 20))
        return cls(positions, tuple(_ranks(counts[at], least, most) for at in positions), dummies)

    @property
    def sources(self) -> np.ndarray:
        """The category behind each output column."""
        if not self.dummies:
            return self.positions
        return np.repeat(self.positions, [int(ranks.max()) for ranks in self.ranks])

    def transform(self, inputs: Inputs) -> np.ndarray:
        matrix = np.zeros((len(inputs), len(self.sources)), dtype=np.float32)
        start = 0
        for position, ranks in zip(self.positions, self.ranks, strict=True):
            rank = ranks[np.minimum(inputs.codes[:, position], len(ranks) - 1)]
            if self.dummies:
                rows = np.flatnonzero(rank)
                matrix[rows, start + rank[rows] - 1] = 1
                start += int(ranks.max())
            else:
                matrix[:, start] = rank
                start += 1
        return matrix


def _ranks(counts: np.ndarray, least: int, most: int) -> np.ndarray:
    common = np.argsort(-counts, kind="stable")[: min(most, int((counts >= least).sum()))]
    ranks = np.zeros(len(counts) + 1, dtype=np.int32)
    ranks[common] = np.arange(1, len(common) + 1)
    return ranks
