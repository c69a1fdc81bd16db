"""XGBoost, from the `xgboost` extra. It is used only when asked for by name."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from holdwater.errors import import_extra
from holdwater.features.anonymity import FEWEST_ROWS
from holdwater.features.encoding import Features
from holdwater.learners.boosting import boost, held_deviance, schedule, standardised
from holdwater.learners.contract import Algorithm, Fit, Problem
from holdwater.learners.monotone import refuse_medians, signs
from holdwater.stored import Stored

xgboost = import_extra("xgboost", "xgboost")
DEFAULTS = {
    "n_estimators": None,
    "learning_rate": 0.1,
    "max_depth": 6,
    "min_child_weight": 1.0,
    "subsample": 1.0,
    "colsample_bytree": 1.0,
    "colsample_bylevel": 1.0,
    "reg_alpha": 0.0,
    "reg_lambda": 1.0,
    "gamma": 0.0,
    "max_bin": 256,
    "scale_pos_weight": 1.0,
}


@dataclass(frozen=True, eq=False)
class XGBoostTrees(Stored):
    """`raw` is XGBoost's own UBJSON model. `sparse` lists the columns whose zeros it never saw."""

    raw: bytes
    centre: float
    spread: float
    sparse: np.ndarray

    @cached_property
    def booster(self) -> Any:
        return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.raw))

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        output = self.booster.inplace_predict(_without_zeros(matrix, self.sparse))
        return self.centre + self.spread * output.reshape(len(matrix), -1).astype(float)


def _without_zeros(matrix: np.ndarray, sparse: np.ndarray) -> np.ndarray:
    """A dummy's zeros as missing: the same splits, but XGBoost then visits only the ones."""
    return np.where(sparse & (matrix == 0), np.float32(np.nan), matrix) if sparse.any() else matrix


def fit(problem: Problem) -> Fit:
    objective, weight, plan = problem.train.objective, problem.train.uneven, schedule(problem)
    sparse = ((problem.matrix == 0) | (problem.matrix == 1)).all(axis=0)
    directions = signs(problem.train, len(sparse))
    # A missing value is not ordered, so a monotone column keeps its zeros.
    sparse &= np.equal(directions, 0)
    matrix = _without_zeros(problem.matrix, sparse)
    labels, centre, spread = standardised(problem)
    settings = {key: value for key, value in problem.settings.items() if key != "n_estimators"}
    settings |= {"nthread": 1, "seed": problem.seed, "verbosity": 0}
    settings["objective"] = objective.definition.native["xgboost"]
    if objective.is_multiclass:
        settings["num_class"] = objective.width
    if objective.log_link:
        settings["max_delta_step"] = 0.7 if objective.loss == "poisson" else 3.0
    if any(directions):
        refuse_medians(problem.train)
        settings["monotone_constraints"] = tuple(directions)

    def dataset(rows: np.ndarray | slice) -> Any:
        weights = None if weight is None else weight[rows]
        return xgboost.DMatrix(matrix[rows], labels[rows], weight=weights, nthread=1)

    data = dataset(plan.rows)
    held = [] if plan.held is None else [dataset(plan.held)]
    booster = xgboost.Booster(settings, [data, *held])

    def held_loss() -> float:
        if objective.log_link:
            return held_deviance(problem, plan, booster.predict(held[0]).astype(float))
        return float(booster.eval(held[0]).rsplit(":", 1)[1])

    rate = settings["learning_rate"]
    rounds = boost(problem, plan, rate, lambda done: booster.update(data, done), held_loss)
    raw = bytes(booster[:rounds].save_raw("ubj"))
    return Fit(XGBoostTrees(raw, centre, spread, sparse), plan.found(rounds))


ALGORITHM = Algorithm(
    fit,
    Features(numbers="raw", categories="dummies"),
    DEFAULTS,
    log_link=True,
    monotone=True,
    keeps_rows=lambda settings: settings["min_child_weight"] < FEWEST_ROWS,
)
