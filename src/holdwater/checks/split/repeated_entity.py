"""Repeated values that say who or what each row is about make the split by group."""

from holdwater.checks.check import check
from holdwater.checks.stages import (
    SplitStage,
)
from holdwater.errors import listed
from holdwater.findings import Finding


@check("repeated-entity", SplitStage)
def repeated_entity(stage: SplitStage) -> list[Finding] | None:
    structure = stage.structure
    if structure.entities is None:
        return None
    if (entity := structure.entity) is None:
        return []
    names, count = listed(entity.columns), f"({entity.count:,} of them)"
    message = f"Split by group: {names} says who or what a row is about {count}."
    if not structure.group:
        message = f"Rows with the same {names} look like one entity {count}, so stay together."
    remedy = "Pass group=False (--no-group) to score on known ones."
    if clock := structure.found_clock:
        remedy += f" To ask about later rows of known ones, pass time={clock.option!r}."
    evidence = {"entities": entity.count, **(entity.trial.evidence if entity.trial else {})}
    return [Finding("repeated-entity", "note", message, remedy, entity.columns, evidence)]
