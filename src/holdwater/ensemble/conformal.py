"""Conformal prediction intervals, wider where the out-of-fold errors were larger."""

from dataclasses import dataclass, replace

import numpy as np

from holdwater.engine.job import Job
from holdwater.engine.runner import Runner
from holdwater.errors import HoldwaterError
from holdwater.features.inputs import Inputs
from holdwater.features.training import Training
from holdwater.learners.learner import Learner
from holdwater.learners.member import Member
from holdwater.scoring.objective import Objective
from holdwater.stored import Stored

MOST_ROWS = 10_000
MOST_SAVED = 0.12
FEWEST_ROWS_TO_MODEL = 100
ERROR_MODEL = Learner(
    "lightgbm",
    n_estimators=30,
    learning_rate=0.12,
    colsample_bytree=0.9,
    num_leaves=6,
    min_child_samples=30,
    max_bin=31,
    categories="codes",
)


@dataclass(frozen=True, eq=False)
class Conformal(Stored):
    # A model of an error's size, in units of the mean size. A tiny table has none.
    member: Member | None
    # Out-of-fold errors over their expected size, in order.
    ratios: np.ndarray
    # A target that was never negative gets no negative bound.
    least: float = -np.inf

    def half_width(self, inputs: Inputs, predicted: np.ndarray, level: float) -> np.ndarray:
        rank = int(np.ceil(round((len(self.ratios) + 1) * level, 9)))
        if rank > len(self.ratios):
            raise HoldwaterError(
                f"{len(self.ratios):,} validation rows cannot support a {level:g} interval. "
                "Ask for a lower level, or train on more rows."
            )
        size = self.member.predict(_with_prediction(inputs, predicted)) if self.member else 1.0
        return self.ratios[rank - 1] * _floored(size)

    def after_refit(self, gap: float, share: float) -> "Conformal":
        """For a model whose fold models had only `share` of its rows, and so erred more.

        `gap` is the part of their squared validation error that their training error lacked. For
        a linear model half of that is due to too few rows, and falls in proportion to them.
        """
        saved = min(np.clip(gap, 0, 1) / 2 * (1 - share), MOST_SAVED)
        return replace(self, ratios=self.ratios * np.sqrt(1 - saved))


def _with_prediction(inputs: Inputs, predicted: np.ndarray) -> Inputs:
    return Inputs(np.hstack([predicted, inputs.numbers]), inputs.codes)


def _floored(size: np.ndarray | float) -> np.ndarray:
    return np.maximum(size, 0.1)


def learn_conformal(
    data: Training, rows: np.ndarray, predicted: np.ndarray, runner: Runner
) -> Conformal:
    """`predicted` holds the out-of-fold predictions of `rows`."""
    least = 0.0 if data.target.min() >= 0 else -np.inf
    sample = data.rule.take(rows).sample(MOST_ROWS, data.seed)
    data, predicted = data.take(rows[sample]), predicted[sample]
    errors = np.abs(data.y - predicted[:, 0])
    rule = replace(data.rule, time=None, target=None)
    folds = rule.folds(2 if len(data) > 3_000 else 4, data.seed)
    if len(data) < FEWEST_ROWS_TO_MODEL or not folds or not errors.any():
        return Conformal(None, np.sort(errors), least)
    sizes = np.minimum(errors / errors.mean(), 10)
    task = Training(
        _with_prediction(data.inputs, predicted), sizes, None, rule, Objective(), data.seed
    )
    outcomes = runner.here().run(task, [Job(ERROR_MODEL, (fold,)) for fold in folds], "Intervals")
    for fold, outcome in zip(folds, outcomes, strict=True):
        errors[fold.scored] /= _floored(outcome.predictions[0][:, 0])
    # One of the models, not their mean, so that it errs as they did when the ratios were taken.
    return Conformal(outcomes[0].member, np.sort(errors), least)
