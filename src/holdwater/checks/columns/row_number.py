"""A column that only numbers or names the rows is left out."""

from holdwater.checks.check import check
from holdwater.checks.stages import (
    ColumnStage,
)
from holdwater.findings import Finding


@check("row-number", ColumnStage)
def row_number(stage: ColumnStage) -> list[Finding]:
    return [
        Finding(
            code="row-number",
            severity="note",
            message=f"Left out {name!r}: it only numbers or names the rows.",
            remedy=f"Pass trust={name!r} if it is a measurement.",
            columns=(name,),
        )
        for name in stage.identifiers
        if name not in stage.literal
    ]
