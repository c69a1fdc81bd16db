"""Columns that date the rows make the split by time."""

import numpy as np

from holdwater.checks.check import check
from holdwater.checks.stages import (
    SplitStage,
)
from holdwater.findings import Finding


@check("dated-rows", SplitStage)
def dated_rows(stage: SplitStage) -> list[Finding] | None:
    structure = stage.structure
    if structure.clocks is None:
        return None
    if (clock := structure.clock) is None:
        return []
    verb = "date" if len(clock.columns) > 1 else "dates"
    return [
        Finding(
            code="dated-rows",
            severity="note",
            message=(
                f"Split by time: {clock.name} {verb} the rows, and a model is used on later ones."
            ),
            remedy="Pass time=False (--no-time) for a random split, or name another column.",
            columns=clock.columns,
            evidence={"undated": int(np.isnan(clock.times).sum())},
        )
    ]
