"""A user's own scikit-learn estimator or pipeline."""

from dataclasses import dataclass
from inspect import Parameter, signature
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from holdwater.errors import listed
from holdwater.features.encoding import Features
from holdwater.learners.contract import Algorithm, Fit, Problem
from holdwater.scoring.links import in_all_classes, to_probabilities
from holdwater.stored import Foreign, Stored


@dataclass(frozen=True, eq=False)
class Estimator(Stored):
    fitted: Foreign
    classes: int
    # The classes that it saw, which it knows by their positions here.
    present: np.ndarray

    def predict(self, matrix: Any) -> np.ndarray:
        estimator, rows = self.fitted.value, _as_given(matrix)
        if not self.classes:
            return np.asarray(estimator.predict(rows), dtype=float).reshape(len(matrix), 1)
        if hasattr(estimator, "predict_proba"):
            probabilities = estimator.predict_proba(rows)
        elif hasattr(estimator, "decision_function"):
            probabilities = to_probabilities(
                estimator.decision_function(rows).reshape(len(matrix), -1)
            )
            probabilities = (
                np.hstack([1 - probabilities, probabilities])
                if probabilities.shape[1] == 1
                else probabilities
            )
        else:
            probabilities = estimator.predict(rows)[:, None] == np.arange(len(self.present))
        return in_all_classes(probabilities, self.present, self.classes)


def _as_given(matrix: Any) -> Any:
    if not isinstance(matrix, pl.DataFrame):
        # A copy, since the matrix is shared and an estimator may work in place.
        return matrix.copy()
    import pandas as pd

    frame = pd.DataFrame({column.name: column.to_numpy() for column in matrix})
    return frame.where(frame.notna(), np.nan)


def _what_it_got(matrix: Any) -> str:
    if isinstance(matrix, pl.DataFrame):
        return f"it was given {listed(matrix.columns, 20)} (trust keeps a column that was left out)"
    return "it was given a matrix (for named columns, pass hw.Learner(pipeline, raw=True))"


def _weight_arguments(estimator: Any, weight: np.ndarray) -> dict[str, np.ndarray]:
    """A meta-estimator takes the weights among its other keywords, and hands them on."""
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return {f"{name}__{key}": weight for key in _weight_arguments(last, weight)}
    parameters = signature(estimator.fit).parameters
    if "sample_weight" in parameters:
        return {"sample_weight": weight}
    if all(each.kind is not Parameter.VAR_KEYWORD for each in parameters.values()):
        raise ValueError(f"{type(estimator).__name__} cannot take row weights")
    inner = getattr(estimator, "estimator", None) or getattr(estimator, "regressor", None)
    return _weight_arguments(inner, weight) if hasattr(inner, "fit") else {"sample_weight": weight}


def _settle(estimator: Any, seed: int) -> None:
    """Seeds every part, and keeps it to one thread, since the folds already fill the cores."""
    nested = (each for each in estimator.get_params().values() if hasattr(each, "get_params"))
    for part in (estimator, *nested):
        if isinstance(part, type):
            continue
        own, library = part.get_params(deep=False), type(part).__module__.partition(".")[0]
        if own.get("random_state", seed) is None:
            part.set_params(random_state=seed)
        # The boosters take every core unless told otherwise.
        if library in ("lightgbm", "xgboost") or own.get("n_jobs") not in (None, 1):
            part.set_params(n_jobs=1)
        if library == "catboost":
            part.set_params(thread_count=1, allow_writing_files=False)


def fit(problem: Problem) -> Fit:
    from sklearn.base import clone, is_regressor

    train, estimator = problem.train, clone(problem.settings["estimator"].value)
    if train.objective.is_classification and is_regressor(estimator):
        raise ValueError("it is a regressor, and the target holds classes")
    _settle(estimator, problem.seed)
    weights = {} if train.weight is None else _weight_arguments(estimator, train.weight)
    # XGBoost refuses a gap in the codes, which a class missing from this fold would leave.
    present = np.unique(train.y) if train.objective.is_classification else np.empty(0, dtype=int)
    y = present.searchsorted(train.y) if train.objective.is_classification else train.y.copy()
    # OpenMP's limit is per thread, so it is set here, in the worker.
    with threadpool_limits(1, "openmp"):
        try:
            estimator.fit(_as_given(problem.matrix), y, **weights)
        except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
            if not hasattr(estimator, "steps"):
                raise
            raise ValueError(f"{_what_it_got(problem.matrix)}, and failed with: {error}") from error
    return Fit(Estimator(Foreign(estimator), train.objective.classes, present))


ALGORITHM = Algorithm(
    fit, Features(precise=True), {"estimator": None}, keeps_rows=lambda settings: True
)
