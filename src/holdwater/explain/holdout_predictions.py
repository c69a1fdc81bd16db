"""Labelled rows with a prediction by a model that did not learn from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from holdwater.explain.details import Estimate
from holdwater.scoring.quantiles import t_quantile
from holdwater.splitting.rule import Rule


def sample(count: int, most: int, seed: int = 0) -> np.ndarray:
    """At most `most` of `count` positions, in order."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


@dataclass(frozen=True, eq=False)
class HoldoutPredictions:
    # A typed table, and the positions in it of the rows that the other fields describe.
    table: pl.DataFrame
    rows: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    rule: Rule
    # Probabilities, or values in the target's own units.
    predicted: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, at: np.ndarray) -> "HoldoutPredictions":
        return replace(
            self,
            rows=self.rows[at],
            target=self.target[at],
            weight=self.weight[at],
            rule=self.rule.take(at),
            predicted=self.predicted[at],
        )

    def sample(self, most: int) -> "HoldoutPredictions":
        return self if len(self) <= most else self.take(sample(len(self), most))

    @property
    def frame(self) -> pl.DataFrame:
        return self.table[self.rows]


def binned_means(
    names: Sequence[str], bins: np.ndarray, values: np.ndarray, held: HoldoutPredictions
) -> list[Estimate]:
    """The mean of `values` in each bin that has rows. The rows of a group count as one draw."""
    count, weight, members = len(names), held.weight, held.rule.members
    rows, totals = np.bincount(bins, minlength=count), np.bincount(bins, weight, count)
    means = np.bincount(bins, weight * values, count) / np.where(rows, totals, 1)
    cells, cell_of_row = np.unique(members * count + bins, return_inverse=True)
    pulls = np.bincount(cell_of_row, weight * (values - means[bins]))
    draws = np.bincount(cells % count, minlength=count)
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = np.bincount(cells % count, pulls**2, count) * draws / (draws - 1) / totals**2
    margins = np.array([t_quantile(max(n - 1, 1), 0.975) for n in draws]) * np.sqrt(variance)
    return [
        Estimate(name, float(mean), float(mean - margin), float(mean + margin), int(size))
        for name, mean, margin, size in zip(names, means, margins, rows, strict=True)
        if size
    ]


def quantile_bins(values: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` bins of like size, numbered in order. Equal values stay together."""
    distinct, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if len(distinct) <= count:
        return codes
    middles = (np.cumsum(sizes) - sizes / 2) / len(values)
    return np.unique((middles * count).astype(int), return_inverse=True)[1][codes]
