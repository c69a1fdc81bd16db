"""A forecast's intervals that cover far less than their level."""

from holdwater.checks.check import check
from holdwater.checks.stages import BacktestStage
from holdwater.findings import Finding

SLACK = 0.05


@check("poor-coverage", BacktestStage)
def poor_coverage(stage: BacktestStage) -> list[Finding]:
    level, coverage = stage.level, stage.coverage
    if not coverage + stage.coverage_margin < level - SLACK:
        return []
    return [
        Finding(
            code="poor-coverage",
            severity="doubt",
            message=f"The {level:.0%} intervals held only {coverage:.0%} of the test values.",
            remedy="The series' behaviour has changed, so expect misses beyond the bounds.",
            evidence={"level": level, "coverage": coverage},
        )
    ]
