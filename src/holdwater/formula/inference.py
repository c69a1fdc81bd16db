"""The regression table: standard errors, intervals and measures of fit."""

from dataclasses import dataclass

import numpy as np

from holdwater.errors import listed
from holdwater.formula.least_squares import Solution
from holdwater.formula.model_matrix import ModelMatrix
from holdwater.scoring.links import cross_entropy, to_probabilities
from holdwater.summary import Regression, Term

ERROR_KINDS = ("classical", "hc3", "cluster")
SEPARATION = (
    "Perfect separation: some terms predict the outcome without error, so their estimates grow "
    "without bound and the standard errors mean nothing."
)


@dataclass(frozen=True, eq=False)
class Sample:
    """The complete rows that a formula was fitted to."""

    matrix: np.ndarray
    y: np.ndarray
    weight: np.ndarray | None
    clusters: np.ndarray | None
    logistic: bool


def regression_table(
    design: ModelMatrix, sample: Sample, solution: Solution, se: str, notes: list[str]
) -> Regression:
    rows, rank = len(sample.y), len(solution.kept)
    matrix = sample.matrix if rank == sample.matrix.shape[1] else sample.matrix[:, solution.kept]
    weight = np.ones(rows) if sample.weight is None else sample.weight
    scores = matrix @ solution.estimates
    fitted = to_probabilities(scores[:, None])[:, 0] if sample.logistic else scores
    with np.errstate(all="ignore"):
        errors, freedom = _errors(matrix, sample, solution, fitted, weight, se)
        measures = _measures(matrix, sample, solution, scores, weight)
        estimated = _terms(solution.estimates, errors, freedom)
    names = design.names
    figures = dict(zip(solution.kept.tolist(), estimated, strict=True))
    if aliased := [name for at, name in enumerate(names) if at not in figures]:
        notes = [*notes, f"No estimate for {listed(aliased, 10)}: aliased with earlier terms."]
    return Regression(
        formula=design.formula.text,
        family="logit" if sample.logistic else "ols",
        se=se,
        terms=tuple(Term(name, *figures.get(at, [None] * 6)) for at, name in enumerate(names)),
        n=rows,
        references=design.references,
        notes=(*notes, *[SEPARATION] * solution.separated),
        **measures,
    )


def _errors(
    matrix: np.ndarray,
    sample: Sample,
    solution: Solution,
    fitted: np.ndarray,
    weight: np.ndarray,
    se: str,
) -> tuple[np.ndarray, float]:
    """Standard errors, and the degrees of freedom of their t distribution."""
    rows, rank = matrix.shape
    residuals, root = sample.y - fitted, solution.root
    spare = np.float64(rows - rank)
    freedom = np.inf if sample.logistic else spare
    if se == "classical":
        variance = 1.0 if sample.logistic else weight @ residuals**2 / spare
        return np.sqrt((root**2).sum(axis=1) * variance), freedom
    axes = matrix @ root
    pulls = (axes @ root.T) * (weight * residuals)[:, None]
    if se == "hc3":
        # As in statsmodels, a logit's robust errors have no correction for leverage.
        leverage = np.zeros(rows) if sample.logistic else weight * (axes**2).sum(axis=1)
        return np.sqrt(((pulls / (1 - leverage)[:, None]) ** 2).sum(axis=0)), freedom
    assert sample.clusters is not None
    distinct, clusters = np.unique(sample.clusters, return_inverse=True)
    count = np.float64(len(distinct))
    squares = np.array([(np.bincount(clusters, each) ** 2).sum() for each in pulls.T])
    return np.sqrt(squares * count / (count - 1) * (rows - 1) / spare), count - 1


def _terms(estimates: np.ndarray, errors: np.ndarray, freedom: float) -> list[list[float]]:
    from scipy.special import stdtr, stdtrit

    statistics, margin = estimates / errors, stdtrit(freedom, 0.975) * errors
    p_values = 2 * stdtr(freedom, -np.abs(statistics))
    columns = [estimates, errors, statistics, p_values, estimates - margin, estimates + margin]
    return np.column_stack(columns).tolist()


def _measures(
    matrix: np.ndarray, sample: Sample, solution: Solution, scores: np.ndarray, weight: np.ndarray
) -> dict[str, float]:
    (rows, rank), y = matrix.shape, sample.y
    mean = np.average(y, weights=weight)
    if sample.logistic:
        likelihood = -cross_entropy(scores[:, None], y[:, None], weight)
        null = weight.sum() * (mean * np.log(mean) + (1 - mean) * np.log(1 - mean))
        r2, adjusted = 1 - likelihood / null, 1 - (likelihood - rank) / null
    else:
        # Without a constant in the span, R² is measured from zero, as in R and statsmodels.
        constant = ((weight @ matrix @ solution.root) ** 2).sum() > weight.sum() * (1 - 1e-7)
        squares = weight @ (y - scores) ** 2
        r2 = 1 - squares / (weight @ (y - mean * constant) ** 2)
        adjusted = 1 - (1 - r2) * (rows - int(constant)) / np.float64(rows - rank)
        likelihood = (np.log(weight).sum() - rows * (np.log(2 * np.pi * squares / rows) + 1)) / 2
    return {
        "r2": float(r2),
        "adjusted_r2": float(adjusted),
        "aic": float(2 * rank - 2 * likelihood),
        "bic": float(rank * np.log(rows) - 2 * likelihood),
    }
