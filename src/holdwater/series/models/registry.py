"""Forecasting learners by name, and their parameters."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from holdwater.errors import HoldwaterError, did_you_mean, import_extra
from holdwater.learners.learner import NAMES, Learner, check_parameters
from holdwater.series.models import chronos, dense, direct, ets, linear, naive, network
from holdwater.series.models.adjusted import fit_adjusted
from holdwater.series.models.contract import FitInput, Forecaster

ALGORITHMS = {
    "naive": naive.NAIVE,
    "seasonal_naive": naive.SEASONAL_NAIVE,
    "theta": ets.THETA,
    "ets": ets.ETS,
    "tsb": naive.TSB,
    "linear": linear.LINEAR,
    "dense": dense.DENSE,
    "network": network.NETWORK,
    "direct_linear": direct.DIRECT_LINEAR,
    "direct_network": direct.DIRECT_NETWORK,
    "chronos": chronos.CHRONOS,
}
BASELINE = "seasonal_naive"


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
        parameter = ALGORITHMS[learner.algorithm].all_parameters[key]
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


def is_adjusted(learner: Learner) -> bool:
    return learner.algorithm in ALGORITHMS and settings_of(learner)["calendar"]


def unadjusted(learner: Learner) -> Learner:
    plain = {**learner.parameters, "calendar": False}
    return Learner(learner.algorithm, **plain) if is_adjusted(learner) else learner


def is_costly(learner: Learner) -> bool:
    return learner.algorithm in ALGORITHMS and ALGORITHMS[learner.algorithm].costly


def fit_learner(learner: Learner, fit_input: FitInput) -> Forecaster:
    algorithm, fit_input = (
        ALGORITHMS[learner.algorithm],
        replace(fit_input, settings=settings_of(learner)),
    )
    return fit_adjusted(algorithm, fit_input) if is_adjusted(learner) else algorithm.fit(fit_input)
