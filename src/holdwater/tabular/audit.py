"""One run of `audit`: the split and the checks, with no model."""

from typing import Any

from holdwater.checks.catalog import run_checks
from holdwater.errors import HoldwaterError
from holdwater.findings import worst_first
from holdwater.runs import Call
from holdwater.summary import AuditSummary
from holdwater.tabular.describe_split import describe_split
from holdwater.tabular.prepare import prepare
from holdwater.tabular.screening import holdout_stage


def audit_table(data: Any, call: Call) -> AuditSummary:
    if call.options.target is None:
        raise HoldwaterError("Say which column is to be predicted, with target (--target).")
    with call.running() as runner:
        screened = prepare(data, call.options, runner)[0]
        checks = screened.checks + run_checks(holdout_stage(screened))
    task = screened.task
    assert task.target is not None
    return AuditSummary(
        source=task.name,
        rows=len(task.y),
        task=task.target.task,
        target=task.target.name,
        columns=screened.column_types,
        split=describe_split(screened),
        findings=worst_first(checks.findings),
        checked=checks.codes,
        notes=screened.notes,
        provenance=call.provenance(task.name, task.frame),
    )
