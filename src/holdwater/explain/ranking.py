"""Rows in order of one class's probability: the source of ROC, precision, gains and lift."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from holdwater.features.anonymity import FEWEST_ROWS
from holdwater.stored import Stored

SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1.0)


def rows_in(shares: Sequence[float] | np.ndarray, count: int) -> np.ndarray:
    return np.ceil(np.round(np.multiply(shares, count), 6)).astype(int)


def kept_ranks(count: int, detailed: bool) -> np.ndarray:
    """Where a stored ranking is exact: every percent, the very top, and round numbers."""
    ranks = [rows_in(np.arange(1, 101) / 100, count), np.geomspace(1, count, 30).astype(int)]
    if detailed:
        ranks += [np.arange(1, 500), *(np.arange(1, 100) * step for step in (50, 100, 1_000))]
    return np.unique(np.minimum(np.concatenate(ranks), count))


@dataclass(frozen=True, eq=False)
class Ranking(Stored):
    """Running totals over the top `rows`. Rows with one probability share their hits evenly."""

    label: str
    rows: np.ndarray
    weight: np.ndarray
    hits: np.ndarray
    threshold: np.ndarray

    @classmethod
    def of(
        cls, label: str, hit: np.ndarray, score: np.ndarray, weight: np.ndarray, ranks: np.ndarray
    ) -> "Ranking":
        order = np.argsort(-score)
        score = score[order]
        ends = np.flatnonzero(np.append(score[1:] != score[:-1], True))
        weights, hits = (
            np.interp(ranks, np.append(0, ends + 1), np.append(0, np.cumsum(each[order])[ends]))
            for each in (weight, weight * hit)
        )
        return cls(label, ranks, weights, hits, score[ranks - 1])

    def anonymised(self) -> "Ranking":
        """The totals at ranks next to each other would give away the class of the row between."""
        kept, before = self.rows == self.count, 0
        for at, rank in enumerate(self.rows):
            # Round ranks are the ones that people ask for, so only a wide gap admits another.
            apart = FEWEST_ROWS if rank % FEWEST_ROWS == 0 else 2 * FEWEST_ROWS
            if before + apart <= rank <= self.count - FEWEST_ROWS:
                kept[at], before = True, rank
        return Ranking(
            self.label, self.rows[kept], self.weight[kept], self.hits[kept], self.threshold[kept]
        )

    @property
    def count(self) -> int:
        return int(self.rows[-1])

    @property
    def rate(self) -> float:
        return float(self.hits[-1] / self.weight[-1])

    @property
    def share(self) -> np.ndarray:
        return self.rows / self.count

    @property
    def precision(self) -> np.ndarray:
        return self.hits / self.weight

    @property
    def recall(self) -> np.ndarray:
        return self.hits / self.hits[-1]

    @property
    def false_alarms(self) -> np.ndarray:
        return (self.weight - self.hits) / (self.weight[-1] - self.hits[-1])

    @property
    def lift(self) -> np.ndarray:
        return self.precision / self.rate

    def table(self, ranks: np.ndarray | None = None) -> pl.DataFrame:
        ranks = np.unique(rows_in(SHARES, self.count)) if ranks is None else ranks
        rows, threshold = np.append(0, self.rows), np.interp(ranks, self.rows, self.threshold)
        weight, hits = (np.interp(ranks, rows, np.append(0, e)) for e in (self.weight, self.hits))
        return pl.DataFrame(
            {
                "k": ranks,
                "share": ranks / self.count,
                "threshold": threshold,
                "hits": hits,
                "precision": hits / weight,
                "recall": hits / self.hits[-1],
                "lift": hits / weight / self.rate,
            }
        )
