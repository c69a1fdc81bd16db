"""`audit`: the findings alone, with no model to wait for."""

import time
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

from holdwater.api.fit import FIT_OPTIONS
from holdwater.errors import HoldwaterError
from holdwater.findings import Finding, verdict_of, worst_first
from holdwater.io.writing import check_output
from holdwater.messages import tell
from holdwater.options.parsing import parse_options, with_recipe
from holdwater.report.terminal import audit_text
from holdwater.report.text import Printed, plain
from holdwater.runs import provenance, running
from holdwater.summary import AuditSummary, SplitSummary
from holdwater.tabular.describe_split import describe_split
from holdwater.tabular.prepare import prepare
from holdwater.tabular.screening import check_held_rows


@dataclass(frozen=True, repr=False)
class Audit(Printed):
    summary: AuditSummary

    @property
    def findings(self) -> list[Finding]:
        return list(self.summary.findings)

    @property
    def verdict(self) -> str:
        return verdict_of(self.findings)

    @property
    def split(self) -> SplitSummary:
        return self.summary.split

    def to_dict(self) -> dict[str, Any]:
        return plain(self.summary) | {"verdict": self.verdict}

    def report(self, path: str | PathLike[str] = "report.html") -> None:
        from holdwater.report.page import write_audit_report

        write_audit_report(self.summary, path)

    def __str__(self) -> str:
        return audit_text(self.summary)


def audit(data: Any, target: Any = None, **options: Any) -> Audit:
    """Choose the split and check the table for leaks. With a `test` table, check that split."""
    started, given = time.monotonic(), with_recipe({"target": target, **options}, FIT_OPTIONS)
    parsed = replace(parse_options(given), layers=None)
    if parsed.target is None:
        raise HoldwaterError("Say which column is to be predicted, with target (--target).")
    check_output(options.get("report"), data, parsed.test, parsed.valid, options.get("recipe"))
    with running(parsed) as runner:
        screened = prepare(data, parsed, runner)[0]
        findings, checked = check_held_rows(screened)
    rows = screened.study.rows
    assert rows.target is not None
    tell(screened.notes)
    summary = AuditSummary(
        source=rows.name,
        rows=len(rows.y),
        task=rows.target.task,
        target=rows.target.name,
        columns=screened.column_types,
        split=describe_split(screened.study),
        findings=worst_first(findings),
        checked=tuple(checked),
        notes=screened.notes,
        provenance=provenance("audit", rows.name, given, rows.frame, started),
    )
    result = Audit(summary)
    if options.get("report"):
        result.report(options["report"])
    return result
