"""The small model that checks question, in place of the user's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from holdwater.checks.check import CannotCheckError
from holdwater.checks.dataset import Dataset
from holdwater.engine.job import Job
from holdwater.features import lightgbm_library
from holdwater.features.dates import date_parts
from holdwater.features.inputs import FLOAT32_SAFE, Inputs
from holdwater.learners.learner import Learner
from holdwater.scoring.metrics import SCORERS
from holdwater.splitting.values import Fold

QUICK_MODEL = Learner(
    "lightgbm",
    n_estimators=20,
    learning_rate=0.3,
    num_leaves=24,
    min_child_samples=8,
    max_bin=63,
    colsample_bytree=0.6,
    categories="means",
    most_numbers=40,
)
MOST_ROWS, MOST_CELLS, FOLDS = 6_000, 120_000, 3


@dataclass(frozen=True, eq=False)
class Predictions:
    """Of some rows of a dataset, on the working scale, by models that did not train on them."""

    dataset: Dataset
    rows: np.ndarray
    values: np.ndarray

    @cached_property
    def truth(self) -> np.ndarray:
        objective, target = self.dataset.objective, self.dataset.target[self.rows]
        if objective.is_classification:
            return self.dataset.outputs[self.rows]
        return objective.working(target)[:, None]

    @cached_property
    def residuals(self) -> np.ndarray:
        return self.truth - self.values

    @property
    def residuals_by_row(self) -> np.ndarray:
        """For every row of the dataset, with 0 where there is no prediction."""
        residuals = np.zeros((len(self.dataset), self.values.shape[1]))
        residuals[self.rows] = self.residuals
        return residuals

    @cached_property
    def errors(self) -> np.ndarray:
        return (self.residuals**2).sum(axis=1)

    @cached_property
    def unexplained(self) -> float:
        """The squared error over the baseline's."""
        return float(self.errors.mean() / max(self.truth.var(axis=0).sum(), 1e-300))

    @property
    def loss(self) -> float:
        """By one measure whatever the user's metric, so that a threshold on it means one thing."""
        if self.dataset.objective.is_binary:
            return 1 - SCORERS["auc"](self.dataset.target[self.rows], self.values)
        error = float(self.errors.mean())
        return error if self.dataset.objective.is_classification else error**0.5

    @property
    def score(self) -> float:
        """By the user's metric."""
        data = self.dataset
        weight = None if data.weight is None else data.weight[self.rows]
        return data.scorer(data.target[self.rows], data.objective.natural(self.values), weight)


def most_rows(dataset: Dataset) -> int:
    return max(
        min(MOST_ROWS, MOST_CELLS // max(len(dataset.kinds), 1)) // dataset.objective.width, 1_500
    )


def quick_sample(dataset: Dataset) -> Dataset:
    return dataset.sample(most_rows(dataset))


def cross_predict(dataset: Dataset, folds: Sequence[Fold] | None = None) -> Predictions | None:
    """None if the rows are too few to divide."""
    folds = dataset.rule.folds(FOLDS, dataset.seed) if folds is None else folds
    if not folds:
        return None
    # Without OpenMP this stops the run and says what to install.
    lightgbm_library.library()
    data = dataset.training(_inputs(dataset))
    outcomes = dataset.runner.run(data, [Job(QUICK_MODEL, (fold,)) for fold in folds], "Checking")
    if error := next((outcome.error for outcome in outcomes if outcome.error), None):
        raise CannotCheckError(f"the quick model failed ({error})")
    rows = np.concatenate([fold.scored for fold in folds])
    order = np.argsort(rows)
    values = np.vstack([outcome.predictions[0] for outcome in outcomes])
    return Predictions(dataset, rows[order], values[order])


def _inputs(dataset: Dataset) -> Inputs:
    """With no vocabulary, which costs more than the fits and only serves rows to come."""
    numbers = [dataset.values(name) for name in dataset.named("number")]
    numbers += date_parts(dataset.frame, dataset.named("date"), None)[0]
    codes = [np.nan_to_num(dataset.values(name)) for name in dataset.named("category")]
    none = np.empty((len(dataset), 0))
    return Inputs(
        np.clip(np.column_stack([none, *numbers]), -FLOAT32_SAFE, FLOAT32_SAFE),
        np.column_stack([none, *codes]).astype(np.int32),
    )
