"""The result of `evaluate`."""

from typing import TYPE_CHECKING

import polars as pl

from holdwater.report.terminal import evaluation_text
from holdwater.results.base import Result
from holdwater.summary import EvaluationSummary, Score

if TYPE_CHECKING:
    from holdwater.report.html.blocks import Page


class Evaluation(Result[EvaluationSummary]):
    """A model's score on new labelled rows."""

    def __str__(self) -> str:
        return evaluation_text(self.summary)

    @property
    def score(self) -> Score:
        """The score on these rows, with its 95% interval."""
        return self.summary.test_score

    @property
    def promised(self) -> Score | None:
        """The model's own test score, from when it was fitted."""
        return self.summary.promised

    @property
    def segments(self) -> pl.DataFrame | None:
        """With `by`: a row per value, with its rows, score, low and high."""
        return self.summary.segments

    def _page(self) -> "Page":
        from holdwater.report.html.evaluation import evaluation_page

        return evaluation_page(self.summary)
