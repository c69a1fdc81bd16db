"""A column that is a copy or a transform of the target is left out."""

from holdwater.checks.check import check
from holdwater.checks.columns.leaving_out import leak_finding
from holdwater.checks.giveaways import copies_of_target
from holdwater.checks.stages import (
    ColumnStage,
)
from holdwater.findings import Finding


@check("target-copy", ColumnStage)
def target_copy(stage: ColumnStage) -> list[Finding]:
    return [
        leak_finding(
            stage,
            "target-copy",
            [name],
            "it is a copy or a transform of the target",
            f"Pass trust={name!r} if it is truly known before the target is.",
        )
        for name in copies_of_target(stage.dataset)
    ]
