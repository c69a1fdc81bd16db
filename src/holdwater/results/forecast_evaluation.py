"""A forecast against what happened."""

from typing import TYPE_CHECKING

import polars as pl

from holdwater.report.forecast import actuals_text
from holdwater.results.base import Result
from holdwater.series.summary import ActualsSummary
from holdwater.summary import Score

if TYPE_CHECKING:
    from holdwater.report.html.blocks import Page


class ForecastEvaluation(Result[ActualsSummary]):
    """A forecast's score, once its values are known."""

    def __str__(self) -> str:
        return actuals_text(self.summary)

    @property
    def score(self) -> Score:
        """The score on the actual values, with its 95% interval."""
        return self.summary.test_score

    @property
    def promised(self) -> Score | None:
        """The backtest's score, from when the model was fitted."""
        return self.summary.promised

    @property
    def coverage(self) -> float:
        """The share of the actual values that fell inside their interval."""
        return self.summary.coverage

    @property
    def bias(self) -> float:
        """By what share of the actual values the forecasts were too high; negative if too low."""
        return self.summary.bias

    @property
    def series(self) -> pl.DataFrame:
        """A row per series, the worst first: its sums, mean error, bias and coverage."""
        return self.summary.series

    def _page(self) -> "Page":
        from holdwater.report.html.actuals import actuals_page

        return actuals_page(self.summary)
