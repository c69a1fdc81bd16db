"""The user's own test rows are not all later than the training rows."""

from holdwater.checks.check import check
from holdwater.checks.stages import SplitStage
from holdwater.checks.structure.search import earlier_share
from holdwater.findings import Finding


@check("time-overlap", SplitStage)
def time_overlap(stage: SplitStage) -> list[Finding] | None:
    if not stage.users_folds:
        return None
    structure = stage.structure
    stated, group = structure.hints.time, structure.group
    # A clock that was only detected may not be what the user cares about, least of all if their
    # split is one of entities.
    name = stated or (None if group else structure.clock)
    if name is None:
        return []
    share = earlier_share(stage.dataset.values(name), stage.users_folds[-1])
    if share == 0:
        return []
    return [
        Finding(
            code="time-overlap",
            severity="leak" if stated else "doubt",
            message=f"{share:.1%} of the test rows are earlier by {name!r} than a training row.",
            remedy=(
                "To score on later rows, pass one table and a date as test. If time does not "
                "matter here, pass time=False."
            ),
            columns=(name,),
            evidence={"share": share},
        )
    ]
