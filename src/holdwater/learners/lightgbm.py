"""LightGBM, optionally starting from a linear model's output."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from holdwater.features.anonymity import FEWEST_ROWS
from holdwater.features.encoding import Features
from holdwater.features.lightgbm_library import Booster, Dataset
from holdwater.features.training import Training
from holdwater.learners.boosting import MOST_ROUNDS, boost, held_deviance, schedule, standardised
from holdwater.learners.contract import Algorithm, Fit, Problem
from holdwater.learners.monotone import signs
from holdwater.learners.trees.bitsliced import SlicedTrees
from holdwater.learners.trees.lightgbm_text import read_trees
from holdwater.scoring.links import to_probabilities
from holdwater.scoring.objective import SQUARED
from holdwater.stored import Stored

DEFAULTS = {
    "n_estimators": None,
    "learning_rate": None,
    "num_leaves": 31,
    "max_depth": -1,
    "min_child_samples": None,
    "colsample_bytree": 0.5,
    "subsample": 1.0,
    "reg_alpha": 0.0,
    "reg_lambda": 1.0,
    "max_bin": 255,
    "extra_trees": False,
    "path_smooth": 0.0,
    "cat_smooth": 10.0,
}
NARROW = 48
UNUSED_LINES = rb"\n(?:feature_\w+|tree_sizes|split_gain|leaf_weight|internal_\w+)=.*"


@dataclass(frozen=True, eq=False)
class LightGBMTrees(Stored):
    """`text` holds the trees in LightGBM's own model format."""

    text: bytes
    centre: float
    spread: float
    logistic: bool
    log_link: bool = False

    @cached_property
    def sliced(self) -> SlicedTrees:
        return read_trees(self.text)

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        raw = self.sliced.predict(matrix)
        return self.centre + self.spread * (np.exp(raw) if self.log_link else raw)

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        scores = self.scores(matrix)
        return to_probabilities(scores) if self.logistic else scores


def native_settings(problem: Problem) -> dict[str, Any]:
    objective, (rows, columns) = problem.train.objective, problem.matrix.shape
    given = {key: value for key, value in problem.settings.items() if key in DEFAULTS}
    settings = {key: value for key, value in given.items() if key != "n_estimators"}
    if settings["learning_rate"] is None:
        settings["learning_rate"] = 0.05 if rows < 50_000 else 0.15
    if settings["min_child_samples"] is None:
        settings["min_child_samples"] = int(np.clip(rows // 100, FEWEST_ROWS, 20))
    # Half of very few columns would leave each tree unable to see an interaction.
    if settings["colsample_bytree"] == DEFAULTS["colsample_bytree"]:
        settings["colsample_bytree"] = float(np.clip(4 / columns, 0.5, 1))
    settings["objective"] = objective.definition.native["lightgbm"]
    if objective.is_multiclass:
        settings |= {"num_class": objective.width, "max_delta_step": 4.0}
    if objective.log_link:
        # A leaf of rare events, or of tiny amounts, would otherwise take a huge step.
        settings |= {"poisson_max_delta_step": 0.1, "max_delta_step": 3.0}
    if objective.loss == "quantile":
        settings["alpha"] = objective.level
    if problem.train.inputs.monotone:
        settings["monotone_constraints"] = ",".join(map(str, signs(problem.train, columns)))
        if objective.definition.quantile is not None:
            # Leaves that are reset to their median would break the constraints.
            settings |= {"objective": "huber", "alpha": 0.3}
    # On less, threads would mostly wait for each other.
    shared = rows * columns > 20_000_000
    return settings | {
        "subsample_freq": int(settings["subsample"] < 1),
        "bin_construct_sample_cnt": int(np.clip(rows // 3, 6_000, 30_000)),
        "feature_pre_filter": False,
        "min_data_in_bin": 3 if rows > 200 else 1,
        "min_data_per_group": int(np.clip(rows // 50, 5, 100)),
        "deterministic": True,
        # By row is quicker on a narrow table, but its sums would depend on the number of threads.
        "force_col_wise" if shared or columns > NARROW else "force_row_wise": True,
        "num_threads": problem.threads if shared else 1,
        "seed": problem.seed,
        "verbose": -1,
    }


def suits_log_link(train: Training) -> bool:
    """Counts and amounts that range widely, whose causes multiply more than they add."""
    y = train.y
    plain = train.objective.definition is SQUARED
    return plain and bool(y.min() >= 0 and y.std() > 0.3 * y.mean())


def trees_text(text: bytes) -> bytes:
    """Only what predicts. The rest names machines, and each column's least and greatest value."""
    return re.sub(UNUSED_LINES, b"", text[: text.index(b"end of trees")])


def fit(problem: Problem) -> Fit:
    start = problem.start
    matrix, weight, plan = problem.matrix, problem.train.uneven, schedule(problem)
    labels, centre, spread = standardised(problem)
    deviance = problem.train.objective.log_link
    if start is not None and deviance:
        start, spread = start - np.log(spread), 1.0
    elif start is not None:
        start, centre = (start - centre) / spread, 0.0
    settings, y = native_settings(problem), problem.train.y
    if problem.found and problem.settings["n_estimators"] is None:
        # Quick folds find how far to go; the one refit then goes as far in finer steps.
        rounds = int(np.clip(plan.rounds * problem.settings["refit_slower"], 1, MOST_ROUNDS))
        settings["learning_rate"] *= plan.rounds / rounds
        plan = replace(plan, rounds=rounds)
    if log_link := problem.settings["log_link"] and start is None and suits_log_link(problem.train):
        labels, centre, spread = y / y.mean(), 0.0, float(y.mean())
        settings |= {"objective": "poisson", "poisson_max_delta_step": 0.1, "metric": "l2"}

    def dataset(rows: np.ndarray | slice, bins_of: Dataset | None = None) -> Dataset:
        weights, scores = (None if each is None else each[rows] for each in (weight, start))
        return Dataset(
            matrix[rows], labels[rows], settings, problem.coded, weights, scores, bins_of
        )

    data = dataset(plan.rows)
    booster = Booster(settings, data, None if plan.held is None else dataset(plan.held, data))
    rate = settings["learning_rate"]

    def held_loss() -> float:
        return (
            held_deviance(problem, plan, booster.fitted(True)) if deviance else booster.held_loss()
        )

    rounds = boost(problem, plan, rate, lambda _: booster.grow(), held_loss)
    logistic = problem.train.objective.is_classification and start is None
    return Fit(
        LightGBMTrees(
            trees_text(booster.text(rounds)), centre, spread, logistic, log_link or deviance
        ),
        plan.found(rounds),
    )


ALGORITHM = Algorithm(
    fit,
    Features(numbers="raw", categories="codes+means"),
    DEFAULTS
    | {"linear_start": False, "log_link": False, "refit_slower": 1.0, "most_rounds": MOST_ROUNDS},
    log_link=True,
    monotone=True,
    keeps_rows=lambda settings: (settings["min_child_samples"] or FEWEST_ROWS) < FEWEST_ROWS,
)
