"""What every result has."""

import html
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import polars as pl

from holdwater.errors import HoldwaterError
from holdwater.findings import Finding
from holdwater.io.outputs import StrPath
from holdwater.report.text import plain
from holdwater.results.outputs import check_outputs
from holdwater.summary import ModelSummary, Score, Summary

if TYPE_CHECKING:
    from holdwater.report.html.blocks import Page

S = TypeVar("S", bound=Summary)
M = TypeVar("M", bound=ModelSummary)


class ReadOnlyError(HoldwaterError, AttributeError):
    """Raised on setting an attribute of a result."""


class Result(Generic[S]):
    """A finished run. It prints as its summary, and cannot be changed."""

    def __init__(self, summary: S) -> None:
        self._summary = summary

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise ReadOnlyError(
                f"Setting {name} would change nothing: a {type(self).__name__} is read-only. "
                "Pass options to the call that makes it."
            )
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"

    @property
    def summary(self) -> S:
        """Everything that is printed, as plain values."""
        return self._summary

    @property
    def verdict(self) -> str:
        """Whether the score can be relied on: "holds", "doubtful" or "leaks"."""
        return self._summary.verdict

    @property
    def findings(self) -> list[Finding]:
        """What the checks found, the worst first."""
        return list(self._summary.findings)

    @property
    def notes(self) -> list[str]:
        """What was decided, skipped or left out on the way."""
        return list(self._summary.notes)

    @property
    def test_score(self) -> Score | None:
        """The score on rows that had no part in fitting or choosing, if there were any."""
        return self._summary.test_score

    @property
    def baseline_score(self) -> Score | None:
        """On the same rows: one answer for every row or, in a forecast, seasonal naive."""
        return self._summary.baseline_score

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return plain(self._summary) | {"verdict": self.verdict}

    def report(self, path: StrPath = "report.html") -> None:
        """Write the report to `path`, as one HTML file that needs nothing else."""
        from holdwater.report.page import write_page

        check_outputs({"report": path})
        write_page(self._page(), path)

    def _page(self) -> "Page":
        raise NotImplementedError

    def _writers(self) -> dict[str, Callable[[Any], Any]]:
        """By the option that names the file."""
        return {"report": self.report}

    def _written(self, given: Mapping[str, Any]) -> Self:
        for option, write in self._writers().items():
            if given.get(option):
                write(given[option])
        return self


class ModelResult(Result[M]):
    """A run that made a model from several candidates."""

    @property
    def leaderboard(self) -> pl.DataFrame:
        """Each candidate's layer, scores, weight in the blend and seconds, the best first."""
        shown: tuple[str, ...] = ("candidate", "layer", "train", "validation", "weight", "seconds")
        entries = plain(self._summary.leaderboard)
        shown += ("settings",) * any(entry["settings"] for entry in entries)
        return pl.DataFrame({name: [entry[name] for entry in entries] for name in shown})
