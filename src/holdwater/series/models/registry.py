"""Forecasting learners by name, and which of them run when the user names none."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from holdwater.errors import HoldwaterError, did_you_mean, import_extra
from holdwater.learners.learner import NAMES, Learner, check_parameters
from holdwater.series.data.panel import Origins, Panel
from holdwater.series.models import chronos, dense, ets, linear, naive, network
from holdwater.series.models.contract import FitInput
from holdwater.series.models.windows import MOST_COVARIATE_LAGS

ALGORITHMS = {
    "naive": naive.NAIVE,
    "seasonal_naive": naive.SEASONAL_NAIVE,
    "theta": ets.THETA,
    "ets": ets.ETS,
    "tsb": naive.TSB,
    "linear": linear.LINEAR,
    "dense": dense.DENSE,
    "network": network.NETWORK,
    "chronos": chronos.CHRONOS,
}
BASELINE = "seasonal_naive"
FEW_SERIES = 100
FEWEST_FOR_A_NETWORK = 8


def checked(learner: Learner) -> Learner:
    """Refuses a misspelt name or an impossible parameter before any work is done."""
    if learner.algorithm in (*NAMES, "estimator") and learner.algorithm not in ALGORITHMS:
        if learner.checked().features.raw:
            raise HoldwaterError("On windows an estimator gets a matrix, so leave out raw=True.")
        return learner
    if learner.algorithm not in ALGORITHMS:
        choices = dict.fromkeys([*ALGORITHMS, *NAMES])
        raise HoldwaterError(
            f"No forecasting learner {learner.name!r}. {did_you_mean(learner.name, choices)}"
        )
    check_parameters(learner, ALGORITHMS[learner.algorithm].defaults)
    for key, given in learner.parameters.items():
        parameter = ALGORITHMS[learner.algorithm].parameters[key]
        several = isinstance(parameter.default, tuple) and isinstance(given, list | tuple)
        for value in given if several else [given]:
            if not parameter.allows(value):
                raise HoldwaterError(
                    f"{learner.name}'s {key} must be {parameter.needed}, not {value!r}."
                )
    if learner.algorithm == "chronos":
        import_extra("chronos", "pretrained")
    return learner


def settings_of(learner: Learner) -> Mapping[str, Any]:
    return {**ALGORITHMS[learner.algorithm].defaults, **learner.parameters}


def zero_shares(panel: Panel, cut: np.ndarray) -> np.ndarray:
    """How much of each begun series is 0 before the cut."""
    zeros = np.where(np.isnan(panel.values), np.nan, panel.values == 0)
    shares = panel.mean_before(zeros, Origins(np.arange(len(panel)), cut))
    return shares[~np.isnan(shares)]


def portfolio(fit_input: FitInput) -> dict[str, Learner]:
    """Chosen by the data's shape alone. Cheap ones come first, which a time limit favours."""
    panel = fit_input.panel
    covariates = panel.future.shape[1] + panel.past.shape[1]
    chosen = {name: Learner(name) for name in (BASELINE, "theta", "ets")}
    if panel.season > 1:
        chosen["naive"] = Learner("naive")
    if np.mean(zero_shares(panel, fit_input.cut) > 0.3) > 0.05:
        chosen["tsb"] = Learner("tsb")
    # Unpenalised weights need many more windows than inputs.
    width = (
        fit_input.lags + covariates * (MOST_COVARIATE_LAGS + panel.horizon) + panel.static.shape[1]
    )
    windows = np.maximum(fit_input.cut - fit_input.lags - panel.horizon, 0).sum()
    if (len(panel) < FEW_SERIES or covariates) and 3 * width < windows and width < 1_000:
        chosen["linear"] = Learner("linear")
    if fit_input.cut.max() >= FEWEST_FOR_A_NETWORK:
        short = max(round(0.55 * fit_input.lags), 1)
        chosen["network"] = Learner("network")
        chosen["network_short"] = Learner("network", lags=short)
        chosen["network_raw"] = Learner("network", lags=short, adjusted=False)
    if covariates:
        chosen["lightgbm"] = Learner("lightgbm", learning_rate=0.1)
    return chosen
