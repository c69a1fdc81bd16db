"""Holdwater as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from holdwater.errors import HoldwaterError
from holdwater.io.reading import read_table
from holdwater.results.model import Model
from holdwater.runs import Call
from holdwater.tabular.fit import fit_table


class Stacker(BaseEstimator):
    """Fits on all the rows and columns that it is given: the caller does the testing and auditing.

    `fit` also takes `sample_weight` and `groups`. The fitted Model is `model_`.
    """

    def __init__(
        self,
        layers: Any = None,
        *,
        metric: Any = None,
        folds: int | None = None,
        repeats: int | None = None,
        time: str | None = None,
        group: str | None = None,
        min_count: int | None = None,
        time_limit: Any = None,
        train_on_all: bool = True,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self.layers = layers
        self.metric = metric
        self.folds = folds
        self.repeats = repeats
        self.time = time
        self.group = group
        self.min_count = min_count
        self.time_limit = time_limit
        self.train_on_all = train_on_all
        self.seed = seed
        self.threads = threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _table(self, X: Any, reset: bool) -> Any:
        """A frame keeps its column types; anything else must be numbers."""
        named = hasattr(X, "columns")
        options = {} if named else {"ensure_all_finite": False, "ensure_min_samples": 1 + reset}
        frame = read_table(
            validate_data(self, X, reset=reset, skip_check_array=named, **options)
        ).frame
        if reset:
            self._columns = frame.columns
        return frame.rename(dict(zip(frame.columns, self._columns, strict=True)))

    def _target(self, y: Any) -> np.ndarray:
        return validate_data(self, y=y)

    def _fit(self, X: Any, y: np.ndarray, task: str, sample_weight: Any, groups: Any) -> Self:
        frame = self._table(X, reset=True)
        extras = {"sample_weight": ("weight", sample_weight), "groups": ("group", groups)}
        given = {
            key: value for key, value in self.get_params(deep=False).items() if value is not None
        }
        given = {"time": False, "group": False, **given, "target": y, "task": task, "test": 0}
        for key, (option, values) in extras.items():
            if values is not None:
                column = read_table(column_or_1d(values)[:, None]).frame.to_series()
                if len(column) != frame.height:
                    raise HoldwaterError(f"{key} needs one value for each of {frame.height} rows.")
                if option == "weight" and not np.asarray(values).any():
                    raise HoldwaterError("Every sample_weight is zero.")
                given[option] = f"({key})"
                frame = frame.with_columns(column.alias(f"({key})"))
        self.model_ = Model(*fit_table(frame, Call.of("fit", given), audited=False))
        return self


class Classifier(ClassifierMixin, Stacker):
    """Holdwater's stack as a scikit-learn classifier. Its parameters are those of `fit`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train on every row of `X`."""
        y = self._target(y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        weight = np.asarray(sample_weight)
        heard = codes[weight != 0] if weight.shape == codes.shape else codes
        if len(np.unique(heard)) < 2:
            raise HoldwaterError(
                "y holds only one class among rows whose sample_weight is not zero."
            )
        return self._fit(X, codes, "classification", sample_weight, groups)

    def predict(self, X: Any) -> np.ndarray:
        """A prediction per row of `X`."""
        check_is_fitted(self)
        codes = self.model_.predict(self._table(X, reset=False))
        return self.classes_[codes]

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column of probabilities per class, in the order of `classes_`."""
        check_is_fitted(self)
        seen = self.model_.predict_proba(self._table(X, reset=False))
        # A class whose rows all had no weight is unknown to the model.
        chances = np.zeros((len(seen), len(self.classes_)))
        chances[:, self.model_.classes_] = seen
        return chances


class Regressor(RegressorMixin, Stacker):
    """Holdwater's stack as a scikit-learn regressor. Its parameters are those of `fit`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train on every row of `X`."""
        return self._fit(X, self._target(y).astype(float), "regression", sample_weight, groups)

    def predict(self, X: Any) -> np.ndarray:
        """A prediction per row of `X`."""
        check_is_fitted(self)
        return self.model_.predict(self._table(X, reset=False))
