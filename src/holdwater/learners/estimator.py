"""A user's own scikit-learn estimator or pipeline."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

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


def _weight_argument(estimator: Any) -> str:
    from sklearn.utils.validation import has_fit_parameter

    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    if not has_fit_parameter(estimator, "sample_weight"):
        raise ValueError(f"{type(estimator).__name__} cannot take row weights")
    return "sample_weight"


def fit(problem: Problem) -> Fit:
    from sklearn.base import clone, is_regressor

    train, estimator = problem.train, clone(problem.settings["estimator"].value)
    if train.objective.is_classification and is_regressor(estimator):
        raise ValueError("it is a regressor, and the target holds classes")
    for key, value in estimator.get_params().items():
        name = key.rpartition("__")[2]
        if name == "random_state" and value is None:
            estimator.set_params(**{key: problem.seed})
        # Folds already fill the cores, and the boosters take them all unless told otherwise.
        threaded = type(estimator).__module__.startswith(("lightgbm", "xgboost"))
        if name == "n_jobs" and (threaded or value not in (None, 1)):
            estimator.set_params(**{key: 1})
    weights = {} if train.weight is None else {_weight_argument(estimator): train.weight}
    # XGBoost refuses a gap in the codes, which a class missing from this fold would leave.
    present = np.unique(train.y) if train.objective.is_classification else np.empty(0, dtype=int)
    y = present.searchsorted(train.y) if train.objective.is_classification else train.y.copy()
    # OpenMP's limit is per thread, so it is set here, in the worker.
    with threadpool_limits(1, "openmp"):
        estimator.fit(_as_given(problem.matrix), y, **weights)
    return Fit(Estimator(Foreign(estimator), train.objective.classes, present))


ALGORITHM = Algorithm(fit, Features(precise=True), {"estimator": None})
