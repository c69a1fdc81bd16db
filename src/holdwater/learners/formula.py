"""A formula, taken literally: unpenalised, with nothing pooled, filled or dropped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from holdwater.errors import counted, listed
from holdwater.features.encoding import Features
from holdwater.features.training import Training
from holdwater.formula.absorption import Levels
from holdwater.formula.estimation import Sample, estimate
from holdwater.formula.expressions import BASES, evaluate, invert
from holdwater.formula.families import METRIC_OF_FAMILY
from holdwater.formula.inference import ERROR_KINDS, regression_table
from holdwater.formula.least_squares import Solution
from holdwater.formula.model_matrix import ModelMatrix, arguments, complete_rows
from holdwater.formula.parsing import Formula
from holdwater.learners.contract import Algorithm, Fit, Problem
from holdwater.scoring.links import exponential, to_probabilities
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
    # Per absorbed effect: its levels, and what each adds.
    levels: tuple[Levels, ...] = ()
    effects: tuple[np.ndarray, ...] = ()

    @classmethod
    def upgraded(cls, stored: dict[str, Any], version: int) -> dict[str, Any]:
        return renamed(stored, goal="objective")

    def predict(self, matrix: pl.DataFrame) -> np.ndarray:
        values = arguments(self.design.formula, matrix)
        columns, usable = self.design.matrix(values, max(matrix.height, 1))
        with np.errstate(invalid="ignore"):
            scores = columns @ self.estimates + _offset(self.design.formula, values, len(usable))
            for levels, effects in zip(self.levels, self.effects, strict=True):
                scores += np.append(effects, np.nan)[levels.codes(values)]
            return self.output(np.where(usable, scores, np.nan))

    def output(self, scores: np.ndarray) -> np.ndarray:
        if self.objective.is_classification:
            return to_probabilities(scores[:, None])
        if self.regression.family in METRIC_OF_FAMILY:
            return self.objective.working(exponential(scores))[:, None]
        values = invert(self.design.formula.response, scores)
        values[np.isinf(values)] = np.nan
        if self.objective.definition.log_target:
            values = np.maximum(values, 0)
        return self.objective.working(values)[:, None]


def _offset(formula: Formula, values: Mapping[str, Any], rows: int) -> np.ndarray:
    return sum((values[name] for name in formula.offsets), np.zeros(rows))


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
    train, se = problem.train, problem.settings["se"]
    family = "logit" if train.objective.is_classification else problem.settings["family"] or "ols"
    clusters = train.inputs.clusters
    if clusters is None and "group" in train.rule.kind:
        clusters = train.rule.members
    if se not in ERROR_KINDS or (se == "cluster" and clusters is None):
        raise ValueError(f"se must be one of {listed(ERROR_KINDS)}, and 'cluster' needs clusters")
    values = arguments(formula, problem.matrix)
    y = evaluate(formula.response, {formula.target: train.target.astype(float)})
    learned = complete_rows(values, len(y)) & np.isfinite(y)
    if not learned.any():
        empty = [name for name in values if not complete_rows({name: values[name]}, len(y)).any()]
        raise ValueError(f"no training row has a usable {listed(empty) or 'value for every term'}")
    design = ModelMatrix.learn(formula, values, learned)
    columns, usable = design.matrix(values, len(y))
    levels = tuple(Levels.learn({n: values[n] for n in each}, learned) for each in formula.absorbed)
    rows, offset = slice(None) if learned.all() else learned, _offset(formula, values, len(y))
    if train.inputs.exposure is not None:
        # The equation gives a rate, as every member does.
        offset += np.log(train.inputs.exposure)
    sample = Sample(
        columns[rows],
        y[rows],
        np.ones(learned.sum()) if train.weight is None else train.weight[rows],
        offset[rows],
        tuple(each.codes(values)[rows] for each in levels),
        None if clusters is None else clusters[rows],
    )
    found = estimate(sample, family)
    estimates = np.zeros(columns.shape[1])
    estimates[found.solution.kept] = found.solution.estimates
    effects = found.projection.effects(found.scores - sample.offset - sample.matrix @ estimates)
    notes = []
    if dropped := int((~learned).sum()):
        notes.append(f"Left out {counted(dropped, 'row')} with a missing or undefined value.")
    table = regression_table(design, sample, found, family, se, notes)
    equation = Equation(design, estimates, train.objective, table, levels, tuple(effects))
    return Solved(equation, sample, found.solution, values, columns, usable, learned)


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
    weight[solved.learned] = sample.weight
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
    formula: Formula = settings["parsed"]
    bases = any(tree[0] in BASES for tree in formula.factors.values())
    plain = not (formula.absorbed or formula.offsets or settings["family"])
    return plain and not bases and not train.objective.is_classification


ALGORITHM = Algorithm(
    lambda problem: Fit(_solve(problem).equation),
    Features(raw=True),
    {"formula": None, "parsed": None, "se": None, "family": None},
    _cross_fit,
    _shares_one_design,
    partial=True,
    # The effect of an entity with one row is that row's own.
    keeps_rows=lambda settings: bool(settings["parsed"] and settings["parsed"].absorbed),
)
