"""The regression table: estimates with their intervals, and measures of fit."""

import numpy as np

from holdwater.errors import listed
from holdwater.formula.estimation import Estimated, Sample, estimate
from holdwater.formula.families import Gamma, Logit, NegativeBinomial
from holdwater.formula.model_matrix import ModelMatrix
from holdwater.formula.standard_errors import parameter_count, scale, standard_errors
from holdwater.summary import Regression, Term

ERROR_KINDS = ("classical", "hc3", "cluster")
SEPARATION = (
    "Perfect separation: some terms predict the outcome without error, so their estimates grow "
    "without bound and the standard errors mean nothing."
)
# Poisson errors are too small by the root of this, where the counts vary this many times more.
OVERDISPERSED = 1.5


def regression_table(
    design: ModelMatrix, sample: Sample, found: Estimated, family: str, se: str, notes: list[str]
) -> Regression:
    solution, names, formula = found.solution, design.names, design.formula
    with np.errstate(all="ignore"):
        estimated = _terms(solution.estimates, *standard_errors(sample, found, se))
        measures = (_least_squares_fit if found.family is None else _likelihood_fit)(sample, found)
        notes = [*notes, *_dispersion_notes(sample, found, family, se)]
    figures = dict(zip(solution.kept.tolist(), estimated, strict=True))
    if aliased := [name for at, name in enumerate(names) if at not in figures]:
        others = "earlier terms" + " or the absorbed effects" * bool(sample.groups)
        notes.append(f"No estimate for {listed(aliased, 10)}: aliased with {others}.")
    r2, adjusted, likelihood = map(float, measures)
    rows, parameters = len(sample.y), parameter_count(found)
    dispersion = None
    if family == "gamma":
        dispersion = float(scale(sample, found))
    elif family == "negative_binomial":
        dispersion = 1 / found.family.size if isinstance(found.family, NegativeBinomial) else 0.0
    return Regression(
        formula=formula.text,
        family=family,
        se=se,
        terms=tuple(Term(name, *figures.get(at, [None] * 6)) for at, name in enumerate(names)),
        n=rows,
        r2=r2,
        adjusted_r2=adjusted,
        aic=2 * parameters - 2 * likelihood,
        bic=float(parameters * np.log(rows) - 2 * likelihood),
        references=design.references,
        notes=(*notes, *[SEPARATION] * solution.separated),
        response=repr(formula.response),
        absorbed=dict(zip(map(":".join, formula.absorbed), found.projection.counts, strict=True)),
        dispersion=dispersion,
    )


def _terms(estimates: np.ndarray, errors: np.ndarray, freedom: float) -> list[list[float]]:
    from scipy.special import stdtr, stdtrit

    statistics, margin = estimates / errors, stdtrit(freedom, 0.975) * errors
    p_values = 2 * stdtr(freedom, -np.abs(statistics))
    columns = [estimates, errors, statistics, p_values, estimates - margin, estimates + margin]
    return np.column_stack(columns).tolist()


def _least_squares_fit(sample: Sample, found: Estimated) -> tuple[float, float, float]:
    """R², adjusted R² and the log likelihood."""
    rows, weight, y = len(sample.y), sample.weight, sample.y - sample.offset
    # Without a constant in the span, R² is measured from zero, as in R and statsmodels.
    spanned = ((weight @ found.within @ found.solution.root) ** 2).sum()
    constant = bool(sample.groups) or spanned > weight.sum() * (1 - 1e-7)
    squares = weight @ (sample.y - found.scores) ** 2
    r2 = 1 - squares / (weight @ (y - np.average(y, weights=weight) * constant) ** 2)
    adjusted = 1 - (1 - r2) * (rows - int(constant)) / np.float64(rows - found.rank)
    likelihood = (np.log(weight).sum() - rows * (np.log(2 * np.pi * squares / rows) + 1)) / 2
    return r2, adjusted, likelihood


def _likelihood_fit(sample: Sample, found: Estimated) -> tuple[float, float, float]:
    """R² is the share of deviance explained, which for a logit is McFadden's."""
    family, y, weight = found.family, sample.y, sample.weight
    assert family is not None
    mean, dispersion = family.mean(found.scores), scale(sample, found)
    deviance, null = (weight @ family.deviance(y, each) for each in (mean, _null(sample, found)))
    if isinstance(family, Gamma):
        likelihood = family.log_likelihood(y, mean, dispersion / weight).sum()
    else:
        likelihood = weight @ family.log_likelihood(y, mean, dispersion)
    return 1 - deviance / null, 1 - (deviance + 2 * found.rank * dispersion) / null, likelihood


def _null(sample: Sample, found: Estimated) -> np.ndarray:
    """The means that a constant and the offset give."""
    assert found.family is not None
    if not sample.offset.any():
        return np.full(len(sample.y), np.average(sample.y, weights=sample.weight))
    family = {Logit: "logit", Gamma: "gamma"}.get(type(found.family), "poisson")
    bare = Sample(np.ones((len(sample.y), 1)), sample.y, sample.weight, sample.offset, (), None)
    return found.family.mean(estimate(bare, family).scores)


def _dispersion_notes(sample: Sample, found: Estimated, family: str, se: str) -> list[str]:
    if family == "negative_binomial" and not isinstance(found.family, NegativeBinomial):
        return ["The counts vary no more than Poisson counts would, so this is the Poisson fit."]
    if family != "poisson" or se != "classical" or found.family is None:
        return []
    mean = found.family.mean(found.scores)
    times = sample.weight @ ((sample.y - mean) ** 2 / mean) / np.float64(len(mean) - found.rank)
    if not OVERDISPERSED < times < np.inf:
        return []
    return [
        f"The target varies {times:,.1f} times as much as Poisson counts would, so these standard "
        "errors are too small. Use se='hc3', cluster or family='negative_binomial'."
    ]
