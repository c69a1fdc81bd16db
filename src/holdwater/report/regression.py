"""What is said beside regression tables, in the terminal and on the page alike."""

from collections.abc import Sequence

from holdwater.errors import counted
from holdwater.summary import Regression

FAMILIES = {"poisson": "Poisson", "gamma": "Gamma", "negative_binomial": "Negative binomial"}


def errors_text(regression: Regression) -> str:
    kind = {"hc3": "HC3", "cluster": "Clustered", "classical": "Classical"}[regression.se]
    kind = "Robust (HC0)" if kind == "HC3" and regression.family != "ols" else kind
    return f"{kind} standard errors"


def model_text(regression: Regression) -> list[str]:
    """How to read its estimates, unless they are those of plain least squares."""
    said = []
    if regression.family == "logit":
        said.append("Estimates are log odds, and R² is McFadden's.")
    elif name := FAMILIES.get(regression.family):
        spread = (
            "" if regression.dispersion is None else f", dispersion {regression.dispersion:.4g}"
        )
        said.append(
            f"{name}{spread}: estimates are logs of factors, and R² is the share of deviance "
            "explained."
        )
    if effects := [f"{n} ({counted(size, 'level')})" for n, size in regression.absorbed.items()]:
        said.append(f"Absorbed effects, which R² includes: {', '.join(effects)}.")
    return said


def measures_text(regression: Regression, among: Sequence[Regression | None]) -> dict[str, str]:
    """AIC and BIC are given only where those of the others could be set beside them."""
    measures = {
        "N": f"{regression.n:,}",
        "R²": f"{regression.r2:.4f}",
        "Adjusted R²": f"{regression.adjusted_r2:.4f}",
    }
    if len({each.outcome for each in among if each}) > 1:
        return measures
    return measures | {"AIC": f"{regression.aic:,.1f}", "BIC": f"{regression.bic:,.1f}"}
