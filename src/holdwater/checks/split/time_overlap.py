"""The user's own test rows are not all later than the training rows."""

from holdwater.checks.check import check
from holdwater.checks.stages import (
    SplitStage,
)
from holdwater.checks.structure.clocks import clock_of
from holdwater.checks.structure.search import earlier_share
from holdwater.findings import Finding


@check("time-overlap", SplitStage)
def time_overlap(stage: SplitStage) -> list[Finding] | None:
    if not stage.users_folds:
        return None
    structure = stage.structure
    stated = structure.hints.time is not None
    # A clock that was only detected may not be what the user cares about, least of all if their
    # split is one of entities.
    clock = structure.clock if stated or structure.entity else structure.found_clock
    if clock is None:
        return []
    times = clock_of(stage.dataset.frame, clock.columns).times
    if (share := earlier_share(times, stage.users_folds[-1])) == 0:
        return []
    return [
        Finding(
            code="time-overlap",
            severity="leak" if stated else "doubt",
            message=f"{share:.1%} of test rows are earlier by {clock.name} than a training row.",
            remedy=(
                "To score on later rows, pass one table and a date as test. If time does not "
                "matter here, pass time=False."
            ),
            columns=clock.columns,
            evidence={"share": share},
        )
    ]
