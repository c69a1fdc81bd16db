"""Rows of a table as the checks read them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from holdwater.engine.runner import Runner
from holdwater.features.inputs import Inputs, Vocabulary
from holdwater.features.training import Training
from holdwater.scoring.metrics import Scorer
from holdwater.scoring.objective import Objective
from holdwater.splitting.rule import Rule

BINS = 40


@dataclass(frozen=True, eq=False)
class Dataset:
    frame: pl.DataFrame
    # The columns under examination.
    kinds: Mapping[str, str]
    target: np.ndarray
    weight: np.ndarray | None
    rule: Rule
    objective: Objective
    scorer: Scorer
    runner: Runner
    seed: int = 0

    def __len__(self) -> int:
        return self.frame.height

    def take(self, rows: np.ndarray) -> "Dataset":
        if len(rows) == len(self):
            return self
        return replace(
            self,
            frame=self.frame[rows],
            target=self.target[rows],
            weight=None if self.weight is None else self.weight[rows],
            rule=self.rule.take(rows),
        )

    def sample(self, most: int) -> "Dataset":
        return self.take(self.rule.sample(most, self.seed))

    def without(self, names: Collection[str]) -> "Dataset":
        return replace(self, kinds={n: kind for n, kind in self.kinds.items() if n not in names})

    def under(self, group: np.ndarray | None) -> "Dataset":
        """These rows, split by those groups or else at random."""
        return replace(self, rule=replace(self.rule, time=None, group=group, copies=False))

    def named(self, *kinds: str) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def values(self, name: str) -> np.ndarray:
        return column_values(self.frame[name])

    @cached_property
    def outputs(self) -> np.ndarray:
        """Class indicators, or a number's ranks, so that a few extreme rows decide nothing."""
        if self.objective.is_classification:
            return self.objective.outputs(self.target).astype(float)
        return ranks(self.target)[:, None]

    def levels(self, name: str) -> np.ndarray:
        """A code per row: of its category, or of its number's bin."""
        values = self.values(name)
        distinct, levels = np.unique(values, return_inverse=True)
        if self.frame[name].dtype == pl.String or len(distinct) <= BINS:
            return levels
        # Finer at the ends, where a rare class would gather.
        shares = (1 - np.cos(np.linspace(0, np.pi, min(BINS, max(len(values) // 5, 3))))) / 2
        ordered = np.sort(values[~np.isnan(values)])
        return np.searchsorted(ordered[(shares * (len(ordered) - 1)).astype(int)], values)

    def training(self, inputs: Inputs) -> Training:
        return Training(inputs, self.target, self.weight, self.rule, self.objective, self.seed)


def column_values(column: pl.Series) -> np.ndarray:
    """Floats with NaN for missing: numbers, times in microseconds, or codes of levels."""
    if column.dtype == pl.String:
        return column.rank("dense").cast(pl.Float64).to_numpy()
    return column.to_physical().cast(pl.Float64).to_numpy()


def group_numbers(column: pl.Series) -> np.ndarray:
    """Rows with no value may be one entity, so they stay together."""
    if column.dtype == pl.String:
        return Vocabulary.learn(column).codes(column)
    return column.rank("dense").fill_null(0).to_numpy()


def ranks(values: np.ndarray) -> np.ndarray:
    """From 0 to 1, with ties sharing their mean."""
    return pl.Series(values).rank().to_numpy() / max(len(values), 1)


def explained_by(levels: np.ndarray, outputs: np.ndarray) -> float:
    """The share of variance between levels, less what their number alone would explain."""
    sizes = np.bincount(levels)
    centred, spare = outputs - outputs.mean(axis=0), len(levels) - np.count_nonzero(sizes)
    total = (centred**2).sum()
    if spare < 10 or total == 0:
        return 0.0
    between = sum(
        (np.bincount(levels, each) ** 2 / np.maximum(sizes, 1)).sum() for each in centred.T
    )
    return float(1 - (total - between) / spare / (total / (len(levels) - 1)))


def likeness(values: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> float:
    """The correlation between paired rows of a matrix, or 0 if chance explains it."""
    centred = values - values.mean(axis=0)
    products = (centred[ours] * centred[theirs]).sum(axis=1)
    if products.sum() <= 3.5 * np.sqrt((products**2).sum()):
        return 0.0
    return float(
        products.sum() / np.sqrt((centred[ours] ** 2).sum() * (centred[theirs] ** 2).sum())
    )


def carry_over(levels: np.ndarray, outputs: np.ndarray) -> float:
    """The correlation between the target's mean at each level, counted from 0, and at the next."""
    sums = np.array([np.bincount(levels, each - each.mean()) for each in outputs.T])
    effects = sums / np.sqrt(np.bincount(levels))
    return float((effects[:, 1:] * effects[:, :-1]).sum() / max((effects**2).sum(), 1e-300))
