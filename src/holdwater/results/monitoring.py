"""The result of `monitor`."""

from typing import TYPE_CHECKING

import polars as pl

from holdwater.monitoring.summary import MonitorSummary
from holdwater.report.monitoring import monitoring_text
from holdwater.results.base import Result
from holdwater.summary import Score

if TYPE_CHECKING:
    from holdwater.report.html.blocks import Page


class Monitoring(Result[MonitorSummary]):
    """New rows against a model's training rows. `test_score` is the model's own, from its fit."""

    def __str__(self) -> str:
        return monitoring_text(self.summary)

    @property
    def expected_score(self) -> Score | None:
        """The score that labels would give, if the columns bear on the target as they did."""
        return self.summary.expected_score

    @property
    def columns(self) -> pl.DataFrame:
        """Per column, the weightiest change first: the share of rows `moved`, the model's
        `reliance` on it, the `impact` of both, the share `empty` and the kind of `change`."""
        return self.summary.columns

    @property
    def periods(self) -> pl.DataFrame | None:
        """Per period or value of `by`: its `rows`, mean `prediction`, `expected` score with `low`
        and `high`, the `impact` of all changes and the `column` that has the most."""
        return self.summary.periods

    def _page(self) -> "Page":
        from holdwater.report.html.monitor import monitor_page

        return monitor_page(self.summary)
