"""The fitted model that users hold."""

from collections.abc import Iterator, Sequence
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError
from holdwater.findings import Finding
from holdwater.io.reading import ReadOptions
from holdwater.io.writing import check_output, check_table_format, write_batches
from holdwater.options.parsing import READ_OPTIONS, names, read_options, share, with_recipe
from holdwater.persistence import model_file
from holdwater.report.terminal import summary_text
from holdwater.report.text import Printed, plain
from holdwater.scoring.metrics import SCORERS, Metric, Scorer, scorer_for
from holdwater.summary import Regression, Score, SplitSummary, Summary
from holdwater.tabular import explain as explaining
from holdwater.tabular.evaluate import Evaluation, evaluate
from holdwater.tabular.fitted import Fitted
from holdwater.tabular.predict import bounds, decided, predicted_batches, prediction_frame
from holdwater.tabular.regression import coefficient_table, regression_of

StrPath = str | PathLike[str]


def _reading(given: dict[str, Any]) -> ReadOptions:
    return read_options(with_recipe(given, READ_OPTIONS))


class Model(Printed):
    """A fitted stack with its scores and findings. Make one with `fit` or `load`.

    Methods that take rows accept whatever `fit` does, and its options for reading a file.
    """

    def __init__(
        self, fitted: Fitted, scorer: Scorer | None = None, out_of_fold: pl.DataFrame | None = None
    ) -> None:
        self.fitted = fitted
        self._scorer = scorer
        self._out_of_fold = out_of_fold

    def __getstate__(self) -> dict[str, Any]:
        # As in a model file, a user's metric keeps its name and not its code.
        return self.__dict__ | {"_scorer": None}

    def __str__(self) -> str:
        return summary_text(self.summary, with_notes=True)

    @property
    def summary(self) -> Summary:
        return self.fitted.summary

    @property
    def task(self) -> str:
        return self.summary.task

    @property
    def split(self) -> SplitSummary:
        return self.summary.split

    @property
    def test_score(self) -> Score | None:
        return self.summary.test_score

    @property
    def verdict(self) -> str:
        return self.summary.verdict

    @property
    def findings(self) -> list[Finding]:
        return list(self.summary.findings)

    @property
    def leaderboard(self) -> pl.DataFrame:
        entries = pl.DataFrame(plain(self.summary.leaderboard), infer_schema_length=None)
        return entries.select("candidate", "layer", "train", "validation", "weight", "seconds")

    @property
    def out_of_fold(self) -> pl.DataFrame:
        if self._out_of_fold is None:
            raise HoldwaterError("A model file does not hold out_of_fold. Read it after fit.")
        return self._out_of_fold

    @property
    def classes_(self) -> np.ndarray | None:
        labels = self.fitted.target.labels
        return None if labels is None else labels.decode(np.arange(len(labels.values)))

    @property
    def coefficients(self) -> pl.DataFrame:
        """The regression table of a model that is one formula."""
        return coefficient_table(self.regression)

    @property
    def regression(self) -> Regression:
        """N, R², adjusted R², AIC, BIC and reference levels, of a model that is one formula."""
        slots = list(self.fitted.stack.layers[-1].values())
        if len(slots) != 1 or (regression := regression_of(slots[0])) is None:
            raise HoldwaterError("Only a model that is one formula has coefficients.")
        return regression

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        classes = None if self.classes_ is None else self.classes_.tolist()
        target = self.fitted.target
        positive = classes[target.positive] if classes and target.task == "binary" else None
        extra = {"verdict": self.verdict, "classes": classes, "positive": positive}
        return plain(self.summary) | extra

    def _outputs(self, rows: Any, candidate: str | None, read: dict[str, Any]) -> np.ndarray:
        batches = predicted_batches(self.fitted, rows, _reading(read), candidate)
        return np.vstack([batch.predicted for batch in batches])

    def predict(self, rows: Any, candidate: str | None = None, **read: Any) -> np.ndarray:
        """A value or a label per row, from the whole model or from one named candidate."""
        return decided(self.fitted, self._outputs(rows, candidate, read))

    def predict_proba(self, rows: Any, candidate: str | None = None, **read: Any) -> np.ndarray:
        """A column of probabilities per class, in the order of `classes_`."""
        if not self.fitted.target.classes:
            raise HoldwaterError("A regression has no probabilities. Use predict_interval.")
        return self.fitted.target.by_class(self._outputs(rows, candidate, read))

    def predict_interval(self, rows: Any, level: float = 0.9, **read: Any) -> pl.DataFrame:
        """Columns `low` and `high`, which hold the true value for that share of rows."""
        level, batches = share("level", level), predicted_batches(self.fitted, rows, _reading(read))
        return pl.concat([bounds(self.fitted, batch, level) for batch in batches])

    def prediction_table(self, rows: Any, **options: Any) -> pl.DataFrame:
        """What `holdwater predict` writes. It takes keep, name, level and candidate."""
        return pl.concat(self._frames(rows, **options))

    def write_predictions(self, rows: Any, out: StrPath | None = None, **options: Any) -> None:
        """Streams `prediction_table` to a file, or to standard output, in constant memory."""
        check_output(out, rows)
        check_table_format(out)
        write_batches(self._frames(rows, **options), out)

    def _frames(
        self,
        rows: Any,
        keep: str | Sequence[str] = (),
        name: str | None = None,
        level: float | None = None,
        candidate: str | None = None,
        **read: Any,
    ) -> Iterator[pl.DataFrame]:
        level = None if level is None else share("level", level)
        for batch in predicted_batches(self.fitted, rows, _reading(read), candidate):
            yield prediction_frame(self.fitted, batch, names(keep), name, level)

    def scorer(self, metric: str | Metric | None = None) -> Scorer:
        if metric is None and self._scorer is not None:
            return self._scorer
        if metric is None and self.summary.metric not in SCORERS:
            raise HoldwaterError(
                f"A saved model does not hold the code of {self.summary.metric!r}. Pass metric."
            )
        return scorer_for(metric or self.summary.metric, self.task, "weight" in self.fitted.roles)

    def evaluate(
        self, rows: Any, by: str | None = None, metric: str | Metric | None = None, **read: Any
    ) -> Evaluation:
        """The score on new labelled rows, also per value of `by`, checked for drift and leaks."""
        return evaluate(self.fitted, self.scorer(metric), rows, by, _reading(read))

    def refit(self, data: Any, **options: Any) -> "Model":
        """The chosen recipe on new data, with no search, scored afresh. Options override it."""
        from holdwater.tabular.refit import refit

        return refit(self.fitted, data, options)

    def importance(self, rows: Any = None, **read: Any) -> pl.DataFrame:
        """How much the score worsens when each column is shuffled, on held-out rows."""
        return explaining.importance(self, rows, _reading(read))

    def explain(self, rows: Any, **read: Any) -> pl.DataFrame:
        """Each column's contribution to each row's prediction."""
        return explaining.explain(self, rows, _reading(read))

    def gains(self, rows: Any = None, k: Any = None, **read: Any) -> pl.DataFrame:
        """Precision and lift among the top-scored rows."""
        return explaining.gains(self, rows, k, _reading(read))

    def report(self, path: StrPath = "report.html") -> None:
        explaining.write_report(self, path)

    def save(self, path: StrPath) -> None:
        model_file.save(self.fitted, path)
