"""Classical, robust and clustered standard errors, as statsmodels defines them."""

import numpy as np
import polars as pl

from holdwater.formula.absorption import Projection
from holdwater.formula.estimation import Estimated, Sample
from holdwater.formula.families import Gamma, NegativeBinomial
from holdwater.formula.least_squares import ols


def parameter_count(found: Estimated) -> int:
    return found.rank + isinstance(found.family, NegativeBinomial)


def row_slopes(sample: Sample, found: Estimated) -> np.ndarray:
    """How each row pulls on its score: for least squares, its residual."""
    if found.family is None:
        return sample.y - found.scores
    return found.family.derivatives(sample.y, found.family.mean(found.scores))[0]


def scale(sample: Sample, found: Estimated) -> float:
    """The variance of the errors or, for the gamma, of the relative errors. Others have none."""
    if found.family is not None and not isinstance(found.family, Gamma):
        return 1.0
    return sample.weight @ row_slopes(sample, found) ** 2 / np.float64(len(sample.y) - found.rank)


def standard_errors(sample: Sample, found: Estimated, se: str) -> tuple[np.ndarray, float]:
    """With the degrees of freedom of their t distribution."""
    rows, root = len(sample.y), found.solution.root
    spare = np.float64(rows - parameter_count(found))
    freedom = spare if found.family is None else np.inf
    tilt, size_pulls, size_variance = _size_uncertainty(sample, found)
    if se == "classical":
        if isinstance(found.family, Gamma):
            # By the expected curvature, which is the same in every row.
            within = Projection(sample.groups, sample.weight).within(found.within)
            root = ols(within, sample.y, sample.weight).root
        variances = (root**2).sum(axis=1) * scale(sample, found)
        return np.sqrt(variances + tilt**2 * size_variance), freedom
    axes = found.within @ root
    pulls = (axes @ root.T) * (sample.weight * row_slopes(sample, found))[:, None]
    pulls -= np.outer(size_pulls, tilt)
    if se == "hc3":
        # As in statsmodels, only least squares has the correction for leverage.
        if found.family is None:
            free = 1 - sample.weight * (axes**2).sum(axis=1) - found.projection.leverage()
            # A row with an effect of its own says nothing about the estimates.
            pulls /= np.where((free < 1e-9) & bool(sample.groups), np.inf, free)[:, None]
        return np.sqrt((pulls**2).sum(axis=0)), freedom
    assert sample.clusters is not None
    count = np.float64(pl.Series(sample.clusters).n_unique())
    squares = np.array([(np.bincount(sample.clusters, each) ** 2).sum() for each in pulls.T])
    return np.sqrt(squares * count / (count - 1) * (rows - 1) / spare), count - 1


def _size_uncertainty(sample: Sample, found: Estimated) -> tuple[np.ndarray, np.ndarray, float]:
    """A negative binomial's size is estimated too, which adds to the errors of the others.

    Gives how the estimates move with it, how each row moves it, and its variance.
    """
    family, root, projection = found.family, found.solution.root, found.projection
    if not isinstance(family, NegativeBinomial):
        return np.zeros(len(root)), np.zeros(1), 0.0
    mean = family.mean(found.scores)
    twice, mixed = (sample.weight * each for each in family.size_curvatures(sample.y, mean))
    tilt = root @ (root.T @ (found.within.T @ mixed))
    moved = found.within @ tilt + projection.fitted(mixed / projection.weight)
    variance = 1 / (twice.sum() - projection.weight @ moved**2)
    own = family.size_slope(sample.y, mean) - moved * row_slopes(sample, found)
    return tilt, sample.weight * own * variance, variance
