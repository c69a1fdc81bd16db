"""Rows of a table as the checks read them, and the quick model that they question."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from holdwater.engine.job import Job
from holdwater.engine.runner import Runner
from holdwater.features.inputs import InputLayout, Vocabulary, learn_layout
from holdwater.features.training import Training
from holdwater.learners.learner import Learner
from holdwater.scoring.metrics import Scorer
from holdwater.scoring.objective import Objective
from holdwater.splitting.rule import Rule
from holdwater.splitting.values import Fold

QUICK_MODEL = Learner(
    "lightgbm",
    n_estimators=30,
    learning_rate=0.25,
    num_leaves=15,
    max_bin=63,
    colsample_bytree=0.7,
    categories="means",
    most_numbers=60,
)
PROBE_ROWS = 6_000
PROBE_FOLDS = 3


@dataclass(frozen=True)
class Probed:
    """How the quick model did: by the user's metric, and by squared error over the baseline's."""

    score: float
    unexplained: float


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

    def values(self, name: str) -> np.ndarray:
        return column_values(self.frame[name])

    @cached_property
    def outputs(self) -> np.ndarray:
        """Class indicators, or a number's ranks, so that a few extreme rows decide nothing."""
        if self.objective.is_classification:
            return self.objective.outputs(self.target).astype(float)
        return ranks(self.target)[:, None]

    def training(self, layout: InputLayout) -> Training:
        inputs = layout.inputs(self.frame)
        return Training(inputs, self.target, self.weight, self.rule, self.objective, self.seed)

    def for_probing(self) -> "Dataset":
        return self.sample(max(PROBE_ROWS // self.objective.width, 2_000))

    def probe(self, folds: Sequence[Fold] | None = None) -> Probed | None:
        folds = self.rule.folds(PROBE_FOLDS, self.seed) if folds is None else folds
        kinds = {name: kind for name, kind in self.kinds.items() if kind != "text"}
        data = self.training(learn_layout(self.frame, kinds))
        outcomes = self.runner.run(data, [Job(QUICK_MODEL, (fold,)) for fold in folds], "Checking")
        if not folds or any(outcome.error for outcome in outcomes):
            return None
        rows = np.concatenate([fold.scored for fold in folds])
        predicted = np.vstack([outcome.predictions[0] for outcome in outcomes])
        truth = data.outputs[rows]
        spread = max(((truth - truth.mean(axis=0)) ** 2).sum(), 1e-300)
        score = self.scorer(self.target[rows], self.objective.natural(predicted))
        return Probed(score, float(((truth - predicted) ** 2).sum() / spread))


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
