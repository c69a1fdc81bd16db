"""The result of `audit`."""

from typing import TYPE_CHECKING

from holdwater.report.terminal import audit_text
from holdwater.results.base import Result
from holdwater.summary import AuditSummary, SplitSummary

if TYPE_CHECKING:
    from holdwater.report.html.blocks import Page


class Audit(Result[AuditSummary]):
    """The split that `fit` would choose, and what the checks found. It has no scores."""

    def __str__(self) -> str:
        return audit_text(self.summary)

    @property
    def split(self) -> SplitSummary:
        """How the rows would be divided."""
        return self.summary.split

    def _page(self) -> "Page":
        from holdwater.report.html.fit import audit_page

        return audit_page(self.summary)
