"""A formula, taken literally: unpenalised, with nothing pooled, filled or dropped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from holdwater.errors import counted, listed
from holdwater.features.encoding import Features
from holdwater.features.training import Training
from holdwater.formula.expressions import BASES, evaluate, invert
from holdwater.formula.inference import ERROR_KINDS, Sample, regression_table
from holdwater.formula.least_squares import Solution, logit, ols
from holdwater.formula.model_matrix import ModelMatrix, arguments, complete_rows
from holdwater.formula.parsing import Formula
from holdwater.learners.contract import Algorithm, Fit, Problem
from holdwater.scoring.links import to_probabilities
from holdwater.scoring.objective import Objective
from holdwater.splitting.values import Fold
from holdwater.stored import Stored, renamed
from holdwater.summary import Regression


@dataclass(frozen=True, eq=False)
class Equation(Stored):
    design: ModelMatrix
    # One per column; 0 for an aliased one.
    estimates: np.ndarray
    objective: Objective
    regression: Regression

    @classmethod
    def upgraded(cls, stored: dict[str, Any], version: int) -> dict[str, Any]:
        return renamed(stored, goal="objective")

    def predict(self, matrix: pl.DataFrame) -> np.ndarray:
        values = arguments(self.design.formula, matrix)
        columns, usable = self.design.matrix(values, max(matrix.height, 1))
        with np.errstate(invalid="ignore"):
            return self.output(np.where(usable, columns @ self.estimates, np.nan))

    def output(self, scores: np.ndarray) -> np.ndarray:
        if self.objective.is_classification:
            return to_probabilities(scores[:, None])
        values = invert(self.design.formula.response, scores)
        values[np.isinf(values)] = np.nan
        if self.objective.definition.log_target:
            values = np.maximum(values, 0)
        return self.objective.working(values)[:, None]


@dataclass(frozen=True, eq=False)
class Solved:
    equation: Equation
    sample: Sample
    solution: Solution
    values: dict[str, Any]
    # Every row's columns, which rows can be predicted, and which were learned from.
    columns: np.ndarray
    usable: np.ndarray
    learned: np.ndarray


def _solve(problem: Problem) -> Solved:
    formula: Formula = problem.settings["parsed"]
    train, frame, logistic = (
        problem.train,
        problem.matrix,
        problem.train.objective.is_classification,
    )
    values = arguments(formula, frame)
    y = evaluate(formula.response, {formula.target: train.target.astype(float)})
    learned = complete_rows(values, len(y)) & np.isfinite(y)
    if not learned.any():
        empty = [name for name in values if not complete_rows({name: values[name]}, len(y)).any()]
        raise ValueError(f"no training row has a usable {listed(empty) or 'value for every term'}")
    design = ModelMatrix.learn(formula, values, learned)
    columns, usable = design.matrix(values, len(y))
    rows = slice(None) if learned.all() else learned
    grouped = "group" in train.rule.kind
    sample = Sample(
        columns[rows],
        y[rows],
        None if train.weight is None else train.weight[rows],
        train.rule.members[rows] if grouped else None,
        logistic,
    )
    solution = (logit if logistic else ols)(sample.matrix, sample.y, sample.weight)
    estimates = np.zeros(columns.shape[1])
    estimates[solution.kept] = solution.estimates
    notes = []
    if dropped := int((~learned).sum()):
        notes.append(f"Left out {counted(dropped, 'row')} with a missing or undefined value.")
    se = problem.settings["se"]
    if se not in ERROR_KINDS or (se == "cluster" and not grouped):
        raise ValueError(f"se must be one of {listed(ERROR_KINDS)}, and 'cluster' needs a group")
    table = regression_table(design, sample, solution, se, notes)
    equation = Equation(design, estimates, train.objective, table)
    return Solved(equation, sample, solution, values, columns, usable, learned)


def _cross_fit(problem: Problem, folds: Sequence[Fold]) -> tuple[Fit, list[np.ndarray]]:
    """One design matrix. In its orthonormal axes, a fold's Gram matrix is I less its own rows'."""
    solved = _solve(problem)
    solution, sample, design = solved.solution, solved.sample, solved.equation.design
    with np.errstate(invalid="ignore"):
        axes = solved.columns[:, solution.kept] @ solution.root
        scores = np.where(solved.usable, solved.columns @ solved.equation.estimates, np.nan)
    axes[~solved.usable] = 0
    residuals, weight = np.zeros((2, len(axes)))
    residuals[solved.learned] = sample.y - scores[solved.learned]
    weight[solved.learned] = 1 if sample.weight is None else sample.weight
    levels = [c.codes(solved.values[n]) + 1 for n, c in design.codings.items() if c.levels]
    totals = [np.bincount(codes, solved.learned) for codes in levels]
    predictions = []
    for fold in folds:
        problem.clock.check()
        rows, own = fold.scored, axes[fold.scored]
        pulled = own.T * weight[rows]
        spectrum, basis = np.linalg.eigh(np.eye(len(pulled)) - pulled @ own)
        basis, spectrum = basis[:, spectrum > 1e-9], spectrum[spectrum > 1e-9]
        held = scores[rows] - own @ (basis @ (basis.T @ (pulled @ residuals[rows]) / spectrum))
        for codes, total in zip(levels, totals, strict=True):
            unseen = np.bincount(codes[rows], solved.learned[rows], len(total)) == total
            held[unseen[codes[rows]]] = np.nan
        predictions.append(solved.equation.output(held))
    return Fit(solved.equation), predictions


def _shares_one_design(train: Training, settings: Mapping[str, Any]) -> bool:
    """Knots and centres come from the training rows, so a basis needs literal folds."""
    bases = any(tree[0] in BASES for tree in settings["parsed"].factors.values())
    return not bases and not train.objective.is_classification


ALGORITHM = Algorithm(
    lambda problem: Fit(_solve(problem).equation),
    Features(raw=True),
    {"formula": None, "parsed": None, "se": None},
    _cross_fit,
    _shares_one_design,
    partial=True,
)
