"""The position of a row in the file, or its id, predicts the target."""

from holdwater.checks.check import check
from holdwater.checks.stages import (
    SplitStage,
)
from holdwater.checks.structure.file_order import TellingOrder
from holdwater.checks.structure.trials import NOTABLE
from holdwater.errors import listed
from holdwater.findings import Finding


@check("row-order", SplitStage)
def row_order(stage: SplitStage) -> list[Finding] | None:
    structure = stage.structure
    if structure.hints.seek_time:
        structure.require_trials()
    if structure.orders is None:
        return None
    return [] if structure.clock else [f for each in structure.orders if (f := _finding(each))]


def _finding(order: TellingOrder) -> Finding | None:
    clock, trial = order.clock, order.trial
    if trial and trial.loss_ratio <= NOTABLE:
        return None
    what = listed(clock.columns) or "The order of the rows"
    seen = trial.sentence if trial else "The model does not use it."
    return Finding(
        code="row-order",
        severity="doubt" if trial else "note",
        message=f"{what} predicts the target. {seen}",
        remedy=(
            f"If it is an order of time or of entities, pass time={clock.option!r}; if not, "
            "time=False."
        ),
        columns=clock.columns,
        evidence=trial.evidence if trial else {},
    )
