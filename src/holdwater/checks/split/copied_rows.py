"""Copies of a row stay on one side of every split."""

import numpy as np

from holdwater.checks.check import check
from holdwater.checks.stages import (
    SplitStage,
)
from holdwater.errors import counted
from holdwater.findings import Finding


@check("copied-rows", SplitStage)
def copied_rows(stage: SplitStage) -> list[Finding] | None:
    if "copies" not in stage.structure.sought:
        return None
    if (groups := stage.structure.copies) is None:
        return []
    copies = len(groups) - len(np.unique(groups))
    return [
        Finding(
            code="copied-rows",
            severity="note",
            message=(
                f"Found {counted(copies, 'repeated row')}. Copies stay on one side of every split."
            ),
            remedy="If they are separate observations, pass group=False (--no-group).",
            evidence={"copies": copies},
        )
    ]
