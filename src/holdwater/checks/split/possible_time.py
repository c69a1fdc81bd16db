"""A column that may date the rows, or may only describe their subject."""

import numpy as np

from holdwater.checks.check import check
from holdwater.checks.stages import (
    SplitStage,
)
from holdwater.checks.structure.clocks import Grade
from holdwater.findings import Finding


@check("possible-time", SplitStage)
def possible_time(stage: SplitStage) -> list[Finding] | None:
    structure = stage.structure
    if structure.hints.seek_time:
        structure.require_trials()
    if structure.clocks is None:
        return None
    if structure.clock or structure.found_clock:
        return []
    findings = []
    for tried in structure.clocks:
        clock, trial = tried.clock, tried.trial
        if clock.grade == Grade.FEATURE and not tried.doubtful:
            findings.append(
                Finding(
                    code="possible-time",
                    severity="note",
                    message=(
                        f"Kept {clock.name} as a feature: another column counts the time since, "
                        "so the rows are a snapshot of one moment."
                    ),
                    remedy=f"To score on later rows by it, pass time={clock.option!r}.",
                    columns=clock.columns,
                )
            )
        elif tried.doubtful and trial:
            enough = len(np.unique(clock.times)) > 3
            settle = f"pass time={clock.option!r}" if enough else "add a finer date to pass as time"
            findings.append(
                Finding(
                    code="possible-time",
                    severity="doubt",
                    message=f"The rows may be dated by {clock.name}. {trial.sentence}",
                    remedy=f"If it will meet later rows, {settle}; if not, pass time=False.",
                    columns=clock.columns,
                    evidence=trial.evidence,
                )
            )
    return findings
