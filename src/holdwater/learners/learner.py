"""A candidate as plain data. Each name in NAMES is a module here that defines ALGORITHM."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

import numpy as np

from holdwater.errors import HoldwaterError, did_you_mean
from holdwater.features.encoding import CATEGORY_STYLES, NUMBER_STYLES, Features
from holdwater.learners.contract import Algorithm
from holdwater.stored import Foreign, Stored

NAMES = (
    "baseline",
    "linear",
    "knn",
    "forest",
    "extra_trees",
    "lightgbm",
    "xgboost",
    "catboost",
    "kernel",
    "mlp",
)
FEATURE_PARAMETERS = tuple(
    each.name for each in fields(Features) if each.name not in ("precise", "blind")
)
COMMON = {
    "original": False,
    "cap": None,
    "sample": None,
    "seed": 0,
    "trend": False,
    "half_life": None,
}
STYLES = {"numbers": NUMBER_STYLES, "categories": CATEGORY_STYLES}


@dataclass(frozen=True, init=False, repr=False)
class Learner(Stored):
    """A learner's name or a scikit-learn estimator, with parameters.

    Besides its own, every learner takes the feature parameters (`categories`, `numbers`,
    `min_count`, `engineered`, `entities`, `clock`, `seasonal`), `trend` and `half_life` for dated
    rows, `sample` to learn from at most that many rows, `cap` to learn under a deviance from
    amounts cut off at that quantile, and `original=True` to see the table's columns in an upper
    layer.
    An estimator with `raw=True` receives a pandas frame instead of a matrix, as does one whose
    ColumnTransformer names its columns.
    """

    algorithm: str
    parameters: dict[str, Any]

    def __init__(self, algorithm: Any, /, **parameters: Any) -> None:
        if isinstance(algorithm, str) and "~" in algorithm:
            algorithm, parameters = "formula", {"formula": algorithm, **parameters}
        elif hasattr(algorithm, "fit") and not isinstance(algorithm, type):
            algorithm, parameters = "estimator", _with_clone(algorithm, parameters)
        elif not isinstance(algorithm, str):
            raise HoldwaterError(
                f"{algorithm!r} is not a candidate. Give a learner's name, a formula, "
                "hw.Learner(name, ...) or a scikit-learn estimator object."
            )
        object.__setattr__(
            self, "algorithm", algorithm.strip() if ":" in algorithm else algorithm.strip().lower()
        )
        object.__setattr__(self, "parameters", parameters)

    def __repr__(self) -> str:
        given = "".join(f", {key}={value!r}" for key, value in sorted(self.parameters.items()))
        return f"Learner({self.algorithm!r}{given})"

    def but(self, **parameters: Any) -> "Learner":
        return Learner(self.algorithm, **(self.parameters | parameters))

    @property
    def name(self) -> str:
        if self.algorithm == "estimator":
            return self.parameters["estimator"].name
        return self.parameters.get("formula", self.algorithm)

    @property
    def implementation(self) -> Algorithm:
        if self.algorithm not in (*NAMES, "estimator", "formula"):
            raise HoldwaterError(
                f"No learner {self.algorithm!r}. {did_you_mean(self.algorithm, NAMES)}"
            )
        return importlib.import_module(f"holdwater.learners.{self.algorithm}").ALGORITHM

    @property
    def features(self) -> Features:
        given = {key: self.parameters[key] for key in FEATURE_PARAMETERS if key in self.parameters}
        return replace(self.implementation.features, **given)

    @property
    def settings(self) -> dict[str, Any]:
        defaults = self.implementation.defaults
        return {key: self.parameters.get(key, usual) for key, usual in defaults.items()}

    @property
    def original(self) -> bool:
        return bool(self.parameters.get("original"))

    def checked(self) -> "Learner":
        """Refuses a misspelt name or parameter before any work is done."""
        features = self.implementation.features
        known = {key: getattr(features, key) for key in FEATURE_PARAMETERS}
        if self.algorithm != "estimator":
            del known["raw"]
        check_parameters(self, known | COMMON | dict(self.implementation.defaults))
        for key, styles in STYLES.items():
            if (style := getattr(self.features, key)) not in styles:
                raise HoldwaterError(f"{key} cannot be {style!r}. {did_you_mean(style, styles)}")
        return self


def _with_clone(estimator: Any, parameters: dict[str, Any]) -> dict[str, Any]:
    """Learner parameters around a clone, so the caller's object is never touched."""
    from sklearn.base import clone

    ours = {key: parameters[key] for key in (*FEATURE_PARAMETERS, *COMMON) if key in parameters}
    try:
        copy = clone(estimator)
    except (TypeError, RuntimeError) as error:
        raise HoldwaterError(f"{estimator!r} is not a scikit-learn estimator: {error}") from error
    theirs = {key: value for key, value in parameters.items() if key not in ours}
    for key in theirs.keys() - copy.get_params().keys():
        known = [*copy.get_params(), *FEATURE_PARAMETERS, *COMMON]
        raise HoldwaterError(
            f"{type(copy).__name__} has no parameter {key!r}. {did_you_mean(key, known)}"
        )
    copy.set_params(**theirs)
    return {"estimator": Foreign(copy), **({"raw": True} if _names_columns(copy) else {}), **ours}


def _names_columns(estimator: Any) -> bool:
    """Whether a ColumnTransformer in it picks columns by name or by type, which needs a frame."""
    parts = (estimator, *estimator.get_params().values())
    picks = (pick for part in parts for *_, pick in getattr(part, "transformers", None) or ())
    return any(callable(pick) or np.asarray(pick).dtype.kind == "U" for pick in picks)


def check_parameters(learner: Learner, defaults: Mapping[str, Any]) -> None:
    for key, value in learner.parameters.items():
        if key not in defaults:
            raise HoldwaterError(
                f"{learner.name} has no parameter {key!r}. {did_you_mean(key, defaults)}"
            )
        usual = defaults[key]
        if isinstance(usual, bool) and not isinstance(value, bool | np.bool_):
            raise HoldwaterError(f"{learner.name}'s {key} must be true or false, not {value!r}.")
        counts = (
            key in ("cap", "min_count", "most_numbers", "n_estimators", "sample", "half_life")
            and value is not None
        )
        if (counts or isinstance(usual, Real)) and not isinstance(value, Real | np.bool_):
            raise HoldwaterError(f"{learner.name}'s {key} must be a number, not {value!r}.")
