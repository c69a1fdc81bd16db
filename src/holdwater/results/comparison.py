"""The result of `compare`."""

from collections.abc import Callable
from functools import cached_property
from os import PathLike
from typing import Any

import polars as pl

from holdwater.findings import Finding, verdict_of
from holdwater.report.comparison import comparison_text, regression_summary
from holdwater.report.text import Printed, plain
from holdwater.results.model import Model
from holdwater.summary import CompareSummary, Score, SplitSummary


class Comparison(Printed):
    """Candidates keep the order in which they were given; `best` and `tied` are positions in it."""

    def __init__(self, facts: CompareSummary, models: Callable[[], list[Model | None]]) -> None:
        self.facts = facts
        self._make_models = models

    def __str__(self) -> str:
        return comparison_text(self.facts)

    @property
    def table(self) -> pl.DataFrame:
        return pl.DataFrame(plain(self.facts.table), infer_schema_length=None)

    @property
    def best(self) -> int:
        return self.facts.best

    @property
    def tied(self) -> list[int]:
        """The candidates that cannot be told from the best, which is one of them."""
        return list(self.facts.tied)

    @property
    def advice(self) -> str:
        return self.facts.advice

    @property
    def test_score(self) -> Score:
        return self.facts.test_score

    @property
    def split(self) -> SplitSummary:
        return self.facts.split

    @property
    def findings(self) -> list[Finding]:
        return list(self.facts.findings)

    @property
    def verdict(self) -> str:
        return verdict_of(self.findings)

    @cached_property
    def models(self) -> list[Any]:
        """Each candidate as a Model, finished on first use. A column of predictions has None."""
        return self._make_models()

    def summary(self, style: str = "text") -> str:
        """The candidates side by side, with the formulas' terms: text, markdown or latex."""
        return regression_summary(self.facts, style)

    def to_dict(self) -> dict[str, Any]:
        return plain(self.facts) | {"verdict": self.verdict}

    def report(self, path: str | PathLike[str] = "report.html") -> None:
        from holdwater.report.page import write_compare_report

        write_compare_report(self.facts, path)
