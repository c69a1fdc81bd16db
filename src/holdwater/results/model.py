"""The fitted model that users hold."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError
from holdwater.io.outputs import StrPath
from holdwater.io.table import ReadOptions
from holdwater.io.writing import check_table_format, write_batches
from holdwater.messages import tell
from holdwater.options.parsing import quantile_levels, read_options, share
from holdwater.options.reference import EVALUATING, FITTING, MONITORING, PREDICTING, USUAL_LEVEL
from holdwater.options.signatures import Columns, TableLike, given_options, takes
from holdwater.persistence import model_file
from holdwater.report.pricing import pricing_text
from holdwater.report.terminal import summary_text
from holdwater.report.text import plain
from holdwater.results.base import ModelResult
from holdwater.results.evaluation import Evaluation
from holdwater.results.monitoring import Monitoring
from holdwater.results.outputs import check_outputs
from holdwater.runs import Call
from holdwater.scoring.metrics import (
    SCORERS,
    USUAL_QUANTILES,
    Metric,
    Scorer,
    at_levels,
    scorer_for,
)
from holdwater.serving.mlflow_folder import write_mlflow_model
from holdwater.summary import FitSummary, Pricing, Regression, SplitSummary
from holdwater.tabular.evaluate import evaluate
from holdwater.tabular.explain import (
    contribution_table,
    gains_table,
    importance_table,
    measure_importance,
)
from holdwater.tabular.fitted import Fitted, TrainedModel
from holdwater.tabular.monitor import monitor
from holdwater.tabular.predict import (
    bounds,
    decided,
    predicted_batches,
    prediction_frames,
    quantile_columns,
)
from holdwater.tabular.regression import regression_of
from holdwater.tabular.threshold import with_threshold

if TYPE_CHECKING:
    from holdwater.report.html.blocks import Page

FIGURES = ("estimate", "std_error", "statistic", "p_value", "low", "high")


def _reading(arguments: Mapping[str, Any]) -> ReadOptions:
    return read_options(given_options(arguments))


class Model(ModelResult[FitSummary]):
    """A fitted stack with its scores and findings. Make one with `fit` or `load`.

    Methods that take `rows` accept whatever `fit` does: a path, a frame, an array or dicts.
    """

    def __init__(
        self, fitted: Fitted, scorer: Scorer | None = None, out_of_fold: pl.DataFrame | None = None
    ) -> None:
        super().__init__(fitted.summary)
        self._fitted, self._own_scorer, self._out_of_fold = fitted, scorer, out_of_fold

    def __getstate__(self) -> dict[str, Any]:
        # As in a model file, a user's metric keeps its name and not its code.
        return self.__dict__ | {"_own_scorer": None}

    def __str__(self) -> str:
        return "\n".join([summary_text(self.summary), *pricing_text(self.pricing)])

    @property
    def fitted(self) -> Fitted:
        """Everything that the model's file holds. Its parts may change between releases."""
        return self._fitted

    @property
    def task(self) -> str:
        """What it predicts: "regression", "binary" or "multiclass"."""
        return self.summary.task

    @property
    def split(self) -> SplitSummary:
        """How the rows were divided, and so which rows the score speaks of."""
        return self.summary.split

    @property
    def out_of_fold(self) -> pl.DataFrame:
        """Per row: its set and fold, and each candidate's prediction when it was held out."""
        if self._out_of_fold is None:
            raise HoldwaterError("A model file does not hold out_of_fold. Read it after fit.")
        return self._out_of_fold

    @property
    def classes_(self) -> np.ndarray | None:
        """The labels, in the order of `predict_proba`'s columns. None for a regression."""
        labels = self.fitted.target.labels
        return None if labels is None else labels.decode(np.arange(len(labels.values)))

    @property
    def threshold(self) -> float | None:
        """The probability from which the positive one of two classes is predicted."""
        stack = self.fitted.stack
        return stack.decision.threshold if stack.objective.is_binary else None

    @property
    def pricing(self) -> Pricing | None:
        """With `cost`: the mistakes' `cost` per held-out row, and the `saving` on a constant."""
        return self.fitted.pricing

    @property
    def coefficients(self) -> pl.DataFrame:
        """The regression table of a model that is one formula."""
        schema = {"term": pl.String(), **dict.fromkeys(FIGURES, pl.Float64())}
        return pl.DataFrame(plain(self.regression.terms), schema=schema)

    @property
    def regression(self) -> Regression:
        """N, R², adjusted R², AIC, BIC and reference levels, of a model that is one formula."""
        top = list(self.fitted.stack.layers[-1].values())
        if len(top) != 1 or (regression := regression_of(top[0])) is None:
            raise HoldwaterError("Only a model that is one formula has coefficients.")
        return regression

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        classes = None if self.classes_ is None else self.classes_.tolist()
        binary = self.fitted.stack.objective.is_binary
        positive = classes[self.fitted.target.positive] if classes and binary else None
        decision = {"threshold": self.threshold, "pricing": plain(self.pricing)}
        return super().to_dict() | {"classes": classes, "positive": positive, **decision}

    def with_threshold(self, threshold: float) -> "Model":
        """A new model that predicts the positive class from this probability on."""
        return Model(with_threshold(self.fitted, threshold), self._own_scorer, self._out_of_fold)

    @takes(PREDICTING)
    def predict(
        self,
        rows: TableLike,
        candidate: str | None = None,
        *,
        threshold: float | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
    ) -> np.ndarray:
        """A value or a label per row."""
        read = _reading(locals())
        return decided(self._deciding(threshold), self._outputs(rows, candidate, read))

    @takes(PREDICTING)
    def predict_proba(
        self,
        rows: TableLike,
        candidate: str | None = None,
        *,
        encoding: str | None = None,
        separator: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
    ) -> np.ndarray:
        """A column of probabilities per class, in the order of `classes_`."""
        if not self.fitted.stack.objective.is_classification:
            raise HoldwaterError("A regression has no probabilities. Use predict_interval.")
        return self.fitted.target.by_class(self._outputs(rows, candidate, _reading(locals())))

    @takes(PREDICTING)
    def predict_interval(
        self,
        rows: TableLike,
        level: float = USUAL_LEVEL,
        *,
        encoding: str | None = None,
        separator: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
    ) -> pl.DataFrame:
        """Columns `low` and `high`, between which the true value should lie."""
        batches = predicted_batches(self.fitted, rows, _reading(locals()))
        level = share("level", level)
        return pl.concat([bounds(self.fitted, batch, level) for batch in batches])

    @takes(PREDICTING)
    def predict_quantiles(
        self,
        rows: TableLike,
        quantiles: Sequence[float] | None = None,
        *,
        encoding: str | None = None,
        separator: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
    ) -> pl.DataFrame:
        """Columns such as `q0.9`, the value that the true one should stay under 9 times in 10.

        They are the `quantiles` given here, or else to `fit`, or else 0.1, 0.5 and 0.9.
        """
        batches = predicted_batches(self.fitted, rows, _reading(locals()))
        levels = quantile_levels(quantiles) or self.fitted.stack.quantiles or USUAL_QUANTILES
        return pl.concat([quantile_columns(self.fitted, batch, levels) for batch in batches])

    @takes(PREDICTING)
    def prediction_table(
        self,
        rows: TableLike,
        *,
        keep: Columns | None = None,
        name: str | None = None,
        level: float | None = None,
        threshold: float | None = None,
        candidate: str | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
    ) -> pl.DataFrame:
        """What `holdwater predict` writes: the prediction, then probabilities or an interval."""
        given = given_options(locals())
        return pl.concat(prediction_frames(self._deciding(threshold), rows, given))

    @takes(PREDICTING)
    def write_predictions(
        self,
        rows: TableLike,
        out: StrPath | None = None,
        *,
        keep: Columns | None = None,
        name: str | None = None,
        level: float | None = None,
        threshold: float | None = None,
        candidate: str | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
    ) -> None:
        """Stream `prediction_table` to a file, or to standard output, in constant memory."""
        given = given_options(locals())
        check_outputs(given, rows)
        check_table_format(out)
        write_batches(prediction_frames(self._deciding(threshold), rows, given), out)

    @takes(EVALUATING)
    def evaluate(
        self,
        rows: TableLike,
        by: Columns | None = None,
        metric: str | Metric | None = None,
        *,
        threshold: float | None = None,
        cost: Mapping[str, float] | None = None,
        report: StrPath | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
    ) -> Evaluation:
        """The score on new labelled rows, checked for drift and for rows seen in training."""
        given = given_options(locals())
        check_outputs(given, rows)
        call = Call.of("evaluate", given)
        summary = evaluate(self._deciding(threshold), self._scorer(metric), rows, call)
        tell(summary.notes)
        return Evaluation(summary)._written(given)

    @takes(MONITORING)
    def monitor(
        self,
        rows: TableLike,
        by: str | None = None,
        *,
        report: StrPath | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
    ) -> Monitoring:
        """How new rows differ from the training rows, and the score to expect. Needs no labels."""
        given = given_options(locals())
        check_outputs(given, rows)
        scorer = self._scorer() if self._own_scorer or self.summary.metric in SCORERS else None
        summary = monitor(self.fitted, scorer, rows, Call.of("monitor", given))
        tell(summary.notes)
        return Monitoring(summary)._written(given)

    @takes(FITTING)
    def refit(
        self,
        data: TableLike,
        *,
        task: str | None = None,
        metric: str | Metric | None = None,
        time: Columns | Literal[False] | None = None,
        group: str | Literal[False] | None = None,
        test: float | str | date | TableLike | None = None,
        valid: float | str | date | TableLike | None = None,
        folds: int | str | None = None,
        repeats: int | str | None = None,
        gap: float | str | timedelta | None = None,
        weight: str | None = None,
        exposure: str | None = None,
        quantiles: Sequence[float] | None = None,
        monotone: Mapping[str, int] | None = None,
        positive: str | float | bool | None = None,
        threshold: float | None = None,
        cost: Mapping[str, float] | None = None,
        drop: Columns | None = None,
        trust: Columns | None = None,
        types: Mapping[str, str] | None = None,
        na: str | Sequence[str] | Mapping[str, Any] | None = None,
        min_count: int | None = None,
        time_limit: float | str | timedelta | None = None,
        train_on_all: bool | None = None,
        seed: int | None = None,
        threads: int | None = None,
        cache: StrPath | None = None,
        dask: Any = None,
        out: StrPath | None = None,
        report: StrPath | None = None,
        recipe: StrPath | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
    ) -> "Model":
        """A new model: the same candidates and blend on new data, with no search, scored afresh.

        An option that is not given is as it was for this model.
        """
        given = given_options(locals())
        from holdwater.tabular.refit import refit

        check_outputs(given, data, recipe, model="out")
        return delivered(refit(self.fitted, data, given), given)

    @takes(EVALUATING)
    def importance(
        self,
        rows: TableLike = None,
        *,
        encoding: str | None = None,
        separator: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
    ) -> pl.DataFrame:
        """How much the score worsens when each column is shuffled.

        It is measured on labelled `rows`, or else was on the test rows if `fit` wrote a report.
        """
        read, estimates = _reading(locals()), self.fitted.details.importance
        if rows is not None:
            estimates = measure_importance(self.fitted, self._scorer(), rows, read)
        return importance_table(self.fitted, estimates)

    @takes(EVALUATING)
    def explain(
        self,
        rows: TableLike,
        *,
        encoding: str | None = None,
        separator: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
    ) -> pl.DataFrame:
        """Each column's contribution to each row's prediction."""
        return contribution_table(self.fitted, rows, _reading(locals()))

    @takes(EVALUATING)
    def gains(
        self,
        rows: TableLike = None,
        k: float | Sequence[float] | None = None,
        *,
        encoding: str | None = None,
        separator: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
    ) -> pl.DataFrame:
        """Precision and lift among the top-scored of labelled `rows`, or else of the test rows."""
        return gains_table(self.fitted, rows, k, _reading(locals()))

    def save(self, path: StrPath) -> None:
        """Write the model to one file, which `load` opens in this and every later release."""
        model_file.save(self.fitted, path)

    def to_mlflow(self, folder: StrPath, trusted: Sequence[str | type] = ()) -> None:
        """Write an MLflow model, with no pickle, to a new folder. `trusted` is as for `load`."""
        write_mlflow_model(self.fitted, folder, trusted)

    def _deciding(self, threshold: float | None) -> Fitted:
        return self.fitted if threshold is None else with_threshold(self.fitted, threshold)

    def _outputs(self, rows: TableLike, candidate: str | None, read: ReadOptions) -> np.ndarray:
        batches = predicted_batches(self.fitted, rows, read, candidate)
        return np.vstack([batch.predicted for batch in batches])

    def _scorer(self, metric: str | Metric | None = None) -> Scorer:
        if metric is None and self._own_scorer is not None:
            return self._own_scorer
        if metric is None and self.summary.metric not in SCORERS:
            raise HoldwaterError(
                f"A saved model does not hold the code of {self.summary.metric!r}. Pass metric."
            )
        scorer = scorer_for(metric or self.summary.metric, self.task, "weight" in self.fitted.roles)
        return at_levels(scorer, self.fitted.stack.quantiles)

    def _page(self) -> "Page":
        from holdwater.report.html.fit import fit_page
        from holdwater.report.html.pricing import with_pricing

        details = self.fitted.details.anonymised()
        return with_pricing(fit_page(self.summary, details), self.pricing, details.rankings)

    def _writers(self) -> dict[str, Callable[[Any], Any]]:
        return {"out": self.save, **super()._writers()}


def delivered(trained: TrainedModel, given: Mapping[str, Any]) -> Model:
    """A new model, once its notes are told and the files that the options name are written."""
    model = Model(*trained)
    tell(model.notes, model.findings)
    return model._written(given)
