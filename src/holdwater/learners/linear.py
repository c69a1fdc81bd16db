"""Ridge and penalised generalised linear models, with the penalty tuned on the training rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from holdwater.features.encoding import Features
from holdwater.features.training import Training
from holdwater.learners.contract import Algorithm, Fit, Problem
from holdwater.learners.log_link import with_log_link
from holdwater.learners.monotone import signs
from holdwater.scoring.links import cross_entropy, to_probabilities, to_scores
from holdwater.splitting.values import Fold
from holdwater.stored import Stored

RIDGE_PENALTIES = np.logspace(-4, 6, 21)
# Per row. Later rows and new groups break the near-collinearities that a weak penalty leans on.
LEAST_DEPENDENT_PENALTY = 1e-3
LOGISTIC_PENALTIES = (300.0, 60.0, 12.0, 2.5, 0.5, 0.1, 0.02)
CHUNK_ROWS = 20_000
MOST_PASSES = 15
STEP_SIZES = (1.0, 0.4, 0.15, 0.03)


@dataclass(frozen=True, eq=False)
class Linear(Stored):
    weights: np.ndarray
    bias: np.ndarray
    logistic: bool

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        chunks = np.array_split(matrix, len(matrix) // CHUNK_ROWS + 1)
        return np.vstack([chunk @ self.weights for chunk in chunks]) + self.bias

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        scores = self.scores(matrix)
        return to_probabilities(scores) if self.logistic else scores


@dataclass(frozen=True, eq=False)
class Moments:
    """Weighted sums of products of [columns, target, 1], which add up over rows."""

    sums: np.ndarray
    rows: int

    @classmethod
    def of(cls, matrix: np.ndarray, y: np.ndarray, weight: np.ndarray) -> "Moments":
        sums = np.zeros((matrix.shape[1] + 2,) * 2)
        for start in range(0, len(y), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            block = np.column_stack([matrix[rows], y[rows], np.ones(len(y[rows]))])
            block *= np.sqrt(weight[rows])[:, None]
            sums += block.T @ block
        return cls(sums, len(y))

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(self.sums - other.sums, self.rows - other.rows)

    def path(self, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Per penalty: a column of [weights, -1, bias], and its generalised validation error."""
        means = self.sums[-1, :-1] / self.sums[-1, -1]
        centred = self.sums[:-1, :-1] - np.outer(means, self.sums[-1, :-1])
        spectrum, basis = np.linalg.eigh(centred[:-1, :-1])
        spectrum = np.maximum(spectrum, 0)[:, None]
        shrunk = spectrum + penalties
        inverse = np.divide(1, shrunk, np.zeros_like(shrunk), where=shrunk > 1e-12 * spectrum[-1])
        weights = basis @ ((basis.T @ centred[:-1, -1:]) * inverse)
        solutions = np.vstack([weights, -np.ones(len(penalties)), means[-1] - means[:-1] @ weights])
        # The factor guards against the near-interpolating fits that the plain formula favours.
        free = np.maximum(self.rows - 1 - 1.2 * (spectrum * inverse).sum(axis=0), 1e-6)
        return solutions, (self.errors(solutions) + 1e-12 * centred[-1, -1]) / free**2

    def errors(self, solutions: np.ndarray) -> np.ndarray:
        return np.maximum(((self.sums @ solutions) * solutions).sum(axis=0), 0)


def _ridge(whole: Moments, penalty: float | None, held: Moments | None, shift: float) -> Fit:
    least = 0 if held is None else LEAST_DEPENDENT_PENALTY * whole.rows
    penalties = RIDGE_PENALTIES.clip(least) if penalty is None else np.array([penalty])
    solutions, errors = whole.path(penalties)
    if held is not None and penalty is None:
        errors = held.errors((whole - held).path(penalties)[0])
    best = int(np.argmin(errors))
    model = Linear(solutions[:-2, best, None], solutions[-1:, best] + shift, logistic=False)
    return Fit(model, {"alpha": float(penalties[best])} if penalty is None else {})


def _fit_ridge(problem: Problem, penalty: float | None) -> Fit:
    matrix, train = problem.matrix, problem.train
    shift, weight = float(train.y.mean()), train.importance
    y, held = train.y - shift, None
    # The closed-form validation error assumes independent rows.
    if not train.rule.independent and train.holdout is not None:
        rows = train.holdout.scored
        held = Moments.of(matrix[rows], y[rows], weight[rows])
    fit = _ridge(Moments.of(matrix, y, weight), penalty, held, shift)
    for _ in range(0 if train.objective.is_least_squares else 4):
        # Reweighting by the inverse error turns squared loss into absolute loss.
        errors = np.abs(train.y - fit.predictor.predict(matrix)[:, 0])
        eased = weight / np.maximum(errors, 0.1 * np.median(errors) + 1e-12)
        moments = Moments.of(matrix, y, eased / eased.mean())
        fit = Fit(
            _ridge(moments, fit.found.get("alpha", penalty), None, shift).predictor, fit.found
        )
    return fit


def _fit_deviance(problem: Problem, penalty: float | None) -> Fit:
    """Reweighted least squares for the log of the mean. Each pass tunes the penalty again."""
    matrix, train, objective = problem.matrix, problem.train, problem.train.objective
    outputs, weight = objective.outputs(objective.standardised(train.y)[0]), train.importance
    held = None if train.rule.independent or train.holdout is None else train.holdout.scored
    model = Linear(np.zeros((matrix.shape[1], 1)), np.zeros(1), logistic=False)
    scores = model.scores(matrix)
    loss, found = objective.total_loss(scores, outputs, weight), {}
    for _ in range(MOST_PASSES):
        mean = objective.inverse_link(scores)
        # The gradient for a target of 0 is the expected curvature.
        bend = weight * objective.gradient(scores, np.zeros_like(outputs))[:, 0]
        wanted = (scores + outputs / mean - 1)[:, 0]
        part = None if held is None else Moments.of(matrix[held], wanted[held], bend[held])
        fit = _ridge(Moments.of(matrix, wanted, bend), penalty, part, 0.0)
        assert isinstance(fit.predictor, Linear)
        change, found = fit.predictor.scores(matrix) - scores, fit.found
        losses = [objective.total_loss(scores + s * change, outputs, weight) for s in STEP_SIZES]
        # The whole step, unless it overshoots. A penalty may cost a little of the loss.
        at = next((at for at, each in enumerate(losses) if each < 1.02 * min(losses)), -1)
        size, scores = STEP_SIZES[at], scores + STEP_SIZES[at] * change
        model = Linear(
            model.weights + size * (fit.predictor.weights - model.weights),
            model.bias + size * (fit.predictor.bias - model.bias),
            logistic=False,
        )
        if abs(losses[at] - loss) < 1e-4 * loss or problem.clock.expired():
            break
        loss = losses[at]
    return Fit(model, found)


def _cross_fit(problem: Problem, folds: Sequence[Fold]) -> tuple[Fit, list[np.ndarray]]:
    problem, widened = _narrowed(problem)
    matrix, train, penalty = problem.matrix, problem.train, problem.settings["alpha"]
    shift, weight = float(train.y.mean()), train.importance
    y = train.y - shift
    whole, predictions = Moments.of(matrix, y, weight), []
    for fold in folds:
        problem.clock.check()
        own = matrix[fold.scored]
        rest = whole - Moments.of(own, y[fold.scored], weight[fold.scored])
        predictions.append(_ridge(rest, penalty, None, shift).predictor.predict(own))
    return widened(_ridge(whole, penalty, None, shift)), predictions


class Logistic:
    """The penalised likelihood, in the columns' principal axes, where L-BFGS needs few steps."""

    def __init__(self, matrix: np.ndarray, train: Training) -> None:
        self.centre = matrix.mean(axis=0)
        centred = matrix - self.centre
        spectrum, self.basis = np.linalg.eigh((centred.T @ centred).astype(float))
        kept = spectrum > 1e-6 * spectrum[-1]
        self.basis, self.spectrum = self.basis[:, kept], np.append(spectrum[kept], len(matrix))
        ones = np.ones(len(matrix), dtype=np.float32)
        self.axes = np.column_stack([centred @ self.basis.astype(np.float32), ones])
        self.outputs = train.outputs.astype(np.float32)
        self.weight = train.importance.astype(np.float32)
        self.start = np.zeros((len(self.spectrum), train.objective.width))
        self.start[-1] = to_scores(train.best_constant[None])[0]

    def solve(self, penalty: float, weight: np.ndarray, start: np.ndarray) -> np.ndarray:
        from scipy.optimize import minimize

        penalties = np.append(np.full(len(start) - 1, penalty), 1e-3)[:, None]
        probability = to_probabilities(self.axes[::7] @ start.astype(np.float32))
        curvature = np.maximum((probability * (1 - probability)).mean(axis=0), 1e-3)
        scale = (curvature * self.spectrum[:, None] + penalties) ** -0.5

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights = flat.reshape(start.shape) * scale
            scores = self.axes @ weights.astype(np.float32)
            gradient = self.axes.T @ ((to_probabilities(scores) - self.outputs) * weight[:, None])
            value = cross_entropy(scores, self.outputs, weight) + (penalties * weights**2).sum() / 2
            return value, ((gradient + penalties * weights) * scale).ravel()

        options = {"maxiter": 40, "ftol": 2e-5}
        found = minimize(
            loss, (start / scale).ravel(), method="L-BFGS-B", jac=True, options=options
        )
        return found.x.reshape(start.shape) * scale

    def tune(self, held: Fold) -> tuple[float, np.ndarray]:
        """Walks from strong penalties to weak ones until the held rows stop gaining."""
        weight = np.zeros_like(self.weight)
        weight[held.train] = self.weight[held.train]
        rows, best, solution = held.scored, (np.inf, 1.0, self.start), self.start
        for penalty in LOGISTIC_PENALTIES:
            solution = self.solve(penalty, weight, solution)
            loss = cross_entropy(self.axes[rows] @ solution, self.outputs[rows], self.weight[rows])
            if loss > best[0] * 0.9995:
                break
            best = (loss, penalty, solution)
        return best[1:]

    def model(self, solution: np.ndarray) -> Linear:
        weights = self.basis @ solution[:-1]
        return Linear(weights, solution[-1] - self.centre @ weights, logistic=True)


def _fit_logistic(problem: Problem, penalty: float | None) -> Fit:
    logistic, held = Logistic(problem.matrix, problem.train), problem.train.holdout
    start, found = logistic.start, {}
    if penalty is None and held is not None:
        penalty, start = logistic.tune(held)
        found = {"alpha": penalty}
    else:
        penalty = 1.0 if penalty is None else penalty
        start = logistic.solve(penalty, logistic.weight, start)
    return Fit(logistic.model(logistic.solve(penalty, logistic.weight, start)), found)


def fit(problem: Problem) -> Fit:
    penalty = problem.settings["alpha"]
    penalty = problem.found.get("alpha") if penalty is None else float(penalty)
    objective = problem.train.objective
    solve = _fit_logistic if objective.is_classification else _fit_ridge
    solve = _fit_deviance if objective.log_link else solve
    directions = np.array(signs(problem.train, problem.matrix.shape[1]))
    free = np.ones(len(directions), dtype=bool)
    while True:
        narrow, widened = _narrowed(problem)
        found = widened(solve(narrow, penalty))
        assert isinstance(found.predictor, Linear)
        model = replace(found.predictor, weights=found.predictor.weights * free[:, None])
        if (leaning := directions * model.weights[:, 0]).min() >= 0:
            return Fit(
                with_log_link(model, problem.train) if objective.log_link else model, found.found
            )
        # The monotone column that leans most the wrong way is left out.
        free[leaning.argmin()] = False
        problem = replace(problem, matrix=problem.matrix * free)


def _narrowed(problem: Problem) -> tuple[Problem, Callable[[Fit], Fit]]:
    """The same problem in no more columns than rows, and the way back to its own columns.

    Penalised weights lie in the span of the rows, and solving costs the cube of the columns.
    """
    if problem.matrix.shape[1] <= len(problem.matrix):
        return problem, lambda fit: fit
    basis, coordinates = np.linalg.qr(problem.matrix.T)

    def widened(fit: Fit) -> Fit:
        assert isinstance(fit.predictor, Linear)
        return Fit(replace(fit.predictor, weights=basis @ fit.predictor.weights), fit.found)

    return replace(problem, matrix=coordinates.T), widened


def _shares_one_gram(train: Training, settings: Mapping[str, Any]) -> bool:
    return train.objective.is_least_squares and train.rule.independent


ALGORITHM = Algorithm(
    fit,
    Features(numbers="scaled"),
    {"alpha": None},
    _cross_fit,
    _shares_one_gram,
    log_link=True,
    monotone=True,
)
