"""The result of `evaluate`."""

from typing import TYPE_CHECKING

import polars as pl

from holdwater.report.evaluation import evaluation_text
from holdwater.results.base import Result
from holdwater.summary import EvaluationSummary, Pricing, Score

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
        """With `by`: each segment's rows and score and, for classes, precision, recall and the
        share flagged. Each figure has the low and high end of its 95% interval."""
        return self.summary.segments

    @property
    def gaps(self) -> pl.DataFrame | None:
        """With `by`: for each measure, the largest gap between two segments, and which two."""
        return self.summary.gaps

    @property
    def pricing(self) -> Pricing | None:
        """With `cost`, here or in the fit: the mistakes' `cost` per row, and the `saving`."""
        return self.summary.pricing

    def _page(self) -> "Page":
        from holdwater.report.html.evaluation import evaluation_page

        return evaluation_page(self.summary)
