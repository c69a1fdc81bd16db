"""Copies of a row stay on one side of every split."""

from holdwater.checks.check import check
from holdwater.checks.stages import (
    SplitStage,
)
from holdwater.errors import counted, listed
from holdwater.findings import Finding


@check("copied-rows", SplitStage)
def copied_rows(stage: SplitStage) -> list[Finding] | None:
    if not stage.structure.sought_copies:
        return None
    if (copies := stage.structure.copies) is None:
        return []
    count = len(copies.groups) - len(copies.firsts)
    differing = "a little noise" if copies.near else listed(copies.columns)
    return [
        Finding(
            code="copied-rows",
            severity="note",
            message=(
                f"Found {counted(count, 'repeated row')}"
                + (f", the same but for {differing}" if differing else "")
                + ". Copies stay on one side of every split."
            ),
            remedy="If they are separate observations, pass group=False (--no-group).",
            columns=copies.columns,
            evidence={"copies": count},
        )
    ]
