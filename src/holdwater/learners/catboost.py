"""CatBoost, from the `catboost` extra. It is used only when asked for by name."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import numpy as np

from holdwater.errors import import_extra
from holdwater.features.encoding import Features
from holdwater.learners.boosting import patience, schedule, standardised
from holdwater.learners.contract import Algorithm, Fit, Problem
from holdwater.learners.log_link import with_log_link
from holdwater.learners.monotone import refuse_medians, signs
from holdwater.scoring.links import in_all_classes
from holdwater.stored import Stored

catboost = import_extra("catboost", "catboost")
DEFAULTS = {"n_estimators": None, "learning_rate": 0.08, "depth": 6, "l2_leaf_reg": 3.0}


@dataclass(frozen=True, eq=False)
class CatBoostTrees(Stored):
    raw: bytes
    centre: float
    spread: float
    present: np.ndarray
    classes: int

    @cached_property
    def booster(self) -> Any:
        return catboost.CatBoost().load_model(blob=self.raw)

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        if not self.classes:
            return self.centre + self.spread * self.booster.predict(matrix, thread_count=1)[:, None]
        chances = self.booster.predict(matrix, "Probability", thread_count=1)
        return in_all_classes(chances, self.present, self.classes)


def fit(problem: Problem) -> Fit:
    objective, weight, plan = problem.train.objective, problem.train.importance, schedule(problem)
    labels, centre, spread = standardised(problem)
    present = (
        np.unique(labels[plan.rows]) if objective.is_classification else np.empty(0, dtype=int)
    )
    settings = {key: value for key, value in problem.settings.items() if key != "n_estimators"}
    loss = objective.definition.native["catboost"]
    if problem.train.inputs.monotone:
        refuse_medians(problem.train)
        settings["monotone_constraints"] = signs(problem.train, problem.matrix.shape[1])
        # CatBoost has constraints only for a loss with one output.
        loss = "Logloss" if objective.is_binary else loss
    booster = catboost.CatBoost(
        settings
        | {"iterations": plan.rounds, "loss_function": loss, "random_seed": problem.seed}
        | {"thread_count": 1, "allow_writing_files": False, "logging_level": "Silent"}
    )

    def pool(rows: np.ndarray | slice) -> Any:
        return catboost.Pool(problem.matrix[rows], labels[rows], weight=weight[rows])

    held = plan.held
    if held is not None and objective.is_classification:
        held = held[np.isin(labels[held], present)]
    booster.fit(
        pool(plan.rows),
        eval_set=None if held is None else pool(held),
        early_stopping_rounds=None if held is None else patience(settings["learning_rate"]),
        callbacks=[SimpleNamespace(after_iteration=lambda _: not problem.clock.expired())],
    )
    with TemporaryDirectory() as folder:
        path = Path(folder) / "trees"
        booster.save_model(str(path))
        trees = CatBoostTrees(path.read_bytes(), centre, spread, present, objective.classes)
    if objective.log_link:
        scores = replace(trees, spread=1.0)
        return Fit(with_log_link(scores, problem.train), plan.found(booster.tree_count_))
    return Fit(trees, plan.found(booster.tree_count_))


ALGORITHM = Algorithm(
    fit,
    Features(numbers="raw", categories="dummies+means"),
    DEFAULTS,
    log_link=True,
    monotone=True,
    # Its symmetric trees have no least size for a leaf.
    keeps_rows=lambda settings: True,
)
