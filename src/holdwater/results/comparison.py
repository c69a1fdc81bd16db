"""The result of `compare`."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import polars as pl

from holdwater.report.comparison import comparison_text, regression_summary
from holdwater.report.text import plain
from holdwater.results.base import Result
from holdwater.results.model import Model
from holdwater.summary import CompareSummary, SplitSummary
from holdwater.tabular.fitted import TrainedModel

if TYPE_CHECKING:
    from holdwater.report.html.blocks import Page


class Comparison(Result[CompareSummary]):
    """Candidates keep the order in which they were given; `best` and `tied` are positions in it."""

    def __init__(
        self, summary: CompareSummary, finish: Callable[[], list[TrainedModel | None]]
    ) -> None:
        super().__init__(summary)
        self._finish = finish

    def __str__(self) -> str:
        return comparison_text(self._summary)

    @property
    def table(self) -> pl.DataFrame:
        """A row per candidate: its score, and how far it is behind the best, with intervals."""
        return pl.DataFrame(plain(self._summary.table), infer_schema_length=None)

    @property
    def best(self) -> int:
        """The position of the candidate with the best score."""
        return self._summary.best

    @property
    def tied(self) -> list[int]:
        """The candidates that cannot be told from the best, which is one of them."""
        return list(self._summary.tied)

    @property
    def advice(self) -> str:
        """Which candidate to use, and why, in a sentence."""
        return self._summary.advice

    @property
    def split(self) -> SplitSummary:
        """How the rows were divided."""
        return self._summary.split

    @cached_property
    def models(self) -> list[Model | None]:
        """Each candidate as a Model, finished on first use. A column of predictions has None."""
        return [trained and Model(*trained) for trained in self._finish()]

    def summary(self, style: str = "text") -> str:  # type: ignore[override]
        """The candidates side by side, with the formulas' terms: text, markdown or latex.

        It is a method, as in statsmodels. `to_dict` has the plain values.
        """
        return regression_summary(self._summary, style)

    def _page(self) -> "Page":
        from holdwater.report.html.compare import compare_page

        return compare_page(self._summary)
