"""A column that dates the rows makes the split by time."""

from holdwater.checks.check import check
from holdwater.checks.stages import (
    SplitStage,
)
from holdwater.findings import Finding


@check("dated-rows", SplitStage)
def dated_rows(stage: SplitStage) -> list[Finding] | None:
    if "time" not in stage.structure.sought:
        return None
    if (name := stage.structure.time) is None:
        return []
    return [
        Finding(
            code="dated-rows",
            severity="note",
            message=f"Split by time: {name!r} dates the rows, and a model is used on later ones.",
            remedy="Pass time=False (--no-time) for a random split, or name another column.",
            columns=(name,),
        )
    ]
