"""A formula's estimates: by least squares, or by Newton's method on a likelihood."""

from dataclasses import dataclass, replace

import numpy as np

from holdwater.formula.absorption import Projection
from holdwater.formula.families import Family, Gamma, Logit, NegativeBinomial, Poisson
from holdwater.formula.least_squares import Solution, ols

MOST_NEWTON_STEPS = 50
# A column of which absorbed effects leave less than this share is aliased with them.
ABSORBED_TOLERANCE = 1e-8
# A score this far out stands for an infinite one.
FAR = 33.0


@dataclass(frozen=True, eq=False)
class Sample:
    """The complete rows that a formula is fitted to."""

    matrix: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    offset: np.ndarray
    # Per absorbed effect, each row's level.
    groups: tuple[np.ndarray, ...]
    clusters: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Estimated:
    solution: Solution
    # The linear predictor, with the offset and the effects.
    scores: np.ndarray
    # The kept columns less what the effects explain of them, by the projection's row weights.
    within: np.ndarray
    projection: Projection
    # The number of estimates, absorbed ones included.
    rank: int
    # None for least squares.
    family: Family | None = None


def estimate(sample: Sample, family: str) -> Estimated:
    linear = _least_squares(sample)
    if family == "ols":
        return linear
    kind = {"logit": Logit, "gamma": Gamma}.get(family, Poisson)
    found = _newton(sample, linear, kind(), _start(sample, kind()))
    return _overdispersed(sample, linear, found) if family == "negative_binomial" else found


def _least_squares(sample: Sample) -> Estimated:
    projection, matrix = Projection(sample.groups, sample.weight), sample.matrix
    y = sample.y - sample.offset
    if sample.groups:
        centred = matrix - matrix.mean(axis=0)
        matrix = projection.within(centred)
        left, whole = (np.einsum("rc,rc->c", each, each) for each in (matrix, centred))
        matrix[:, left <= ABSORBED_TOLERANCE**2 * whole] = 0
    absorbed = projection.fitted(y)
    solution = ols(matrix, y - absorbed, sample.weight)
    within = matrix if len(solution.kept) == matrix.shape[1] else matrix[:, solution.kept]
    scores = sample.offset + absorbed + within @ solution.estimates
    return Estimated(solution, scores, within, projection, len(solution.kept) + projection.rank)


def _start(sample: Sample, family: Family) -> np.ndarray:
    """A level whose rows are all 0 has an infinite effect, which steps would only creep towards."""
    scores = family.start(sample.y)
    for codes in sample.groups:
        scores[(np.bincount(codes, sample.y) == 0)[codes]] = -FAR
        if isinstance(family, Logit):
            scores[(np.bincount(codes, 1 - sample.y) == 0)[codes]] = FAR
    return scores


def _newton(sample: Sample, linear: Estimated, family: Family, start: np.ndarray) -> Estimated:
    """In the orthonormal axes of the least-squares fit, so that it stays well conditioned."""
    axes, y, weight = linear.within @ linear.solution.root, sample.y, sample.weight
    position, scores, around = np.zeros(axes.shape[1]), sample.offset, start
    loss, usual, settled = np.inf, 0.0, False
    for steps in range(MOST_NEWTON_STEPS + 1):
        slope, curvature = family.derivatives(y, family.mean(around))
        usual = usual or float(np.average(curvature, weights=weight))
        projection = Projection(sample.groups, weight * curvature)
        within = projection.within(axes)
        gram = (within.T * projection.weight) @ within + 1e-15 * usual * np.eye(len(position))
        if settled or steps == MOST_NEWTON_STEPS:
            break
        wanted = around - scores + slope / curvature
        step = np.linalg.solve(gram, within.T @ (projection.weight * wanted))
        change = within @ step + projection.fitted(wanted)
        while (trial := weight @ family.deviance(y, family.mean(scores + change))) > loss + 1e-9 * (
            1 + abs(loss)
        ):
            step, change = step / 2, change / 2
        settled = steps > 0 and projection.weight @ change**2 < 1e-14 * usual * weight.sum()
        position, scores, loss = position + step, scores + change, trial
        around = scores
    spectrum, basis = np.linalg.eigh(gram)
    root = linear.solution.root
    solution = Solution(
        linear.solution.kept,
        root @ position,
        root @ basis / np.sqrt(np.maximum(spectrum, 1e-300)),
        # With separation the likelihood has no top: some direction loses all its curvature.
        bool((spectrum < 4e-9 * usual).any()),
    )
    within = projection.within(linear.within)
    return replace(
        linear,
        solution=solution,
        scores=scores,
        within=within,
        projection=projection,
        family=family,
    )


def _overdispersed(sample: Sample, linear: Estimated, found: Estimated) -> Estimated:
    """The size and the estimates in turn. Counts no more varied than Poisson's keep that fit."""
    from scipy.optimize import brentq

    def slope(log_size: float, mean: np.ndarray) -> float:
        return sample.weight @ NegativeBinomial(np.exp(log_size)).size_slope(sample.y, mean)

    least, most, before = -15.0, np.log(1e4 * max(sample.y.mean(), 1)), np.inf
    for _ in range(MOST_NEWTON_STEPS):
        mean = Poisson().mean(found.scores)
        if slope(most, mean) >= 0:
            break
        log_size = brentq(slope, least, most, (mean,), xtol=1e-10)
        if abs(log_size - before) < 1e-8:
            break
        found = _newton(sample, linear, NegativeBinomial(np.exp(log_size)), found.scores)
        before = log_size
    return found
