"""What becomes of columns that give the answer away."""

from collections.abc import Sequence

from holdwater.checks.stages import (
    ColumnStage,
)
from holdwater.errors import listed
from holdwater.findings import Finding

MOST_NAMED = 12


def leak_finding(
    stage: ColumnStage, code: str, columns: Sequence[str], reason: str, remedy: str
) -> Finding:
    """A note if any of them is left out, and a leak if the user keeps them all."""
    kept = [name for name in columns if name in stage.trusted or name in stage.literal]
    gone = [name for name in columns if name not in kept]
    beside = f"with {listed(kept)} " if kept else ""
    message = f"Left out {listed(gone, MOST_NAMED)}: {beside}{reason}."
    return Finding(
        code=code,
        severity="note" if gone else "leak",
        message=message if gone else f"Kept {listed(kept)} as asked, but {reason}.",
        remedy=remedy if gone else "Leave it out.",
        columns=tuple(columns),
        evidence={"left_out": tuple(name for name in columns if name not in stage.trusted)},
    )


def left_out(findings: Sequence[Finding]) -> set[str]:
    """The columns that no learner may see, although a formula that names them still does."""
    lists = (each.evidence.get("left_out") for each in findings)
    return {name for names in lists if isinstance(names, tuple) for name in names}
