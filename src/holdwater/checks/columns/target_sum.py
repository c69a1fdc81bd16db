"""Columns that add up to the target, or multiply to it, are left out."""

from holdwater.checks.check import check
from holdwater.checks.columns.leaving_out import leak_finding
from holdwater.checks.giveaways import parts_of_target
from holdwater.checks.stages import (
    ColumnStage,
)
from holdwater.findings import Finding

MOST_SUMS = 3


@check("target-sum", ColumnStage)
def target_sum(stage: ColumnStage) -> list[Finding] | None:
    if stage.dataset.objective.is_classification:
        return None
    dataset, findings = stage.dataset, list[Finding]()
    remedy = "Pass trust with any of them that is truly known before the target is."
    while len(findings) < MOST_SUMS and (found := parts_of_target(dataset)):
        verb, parts = found
        reason = f"they {verb} to the target"
        findings.append(leak_finding(stage, "target-sum", parts, reason, remedy))
        dataset = dataset.without(parts)
    return findings
