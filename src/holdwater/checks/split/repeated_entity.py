"""A repeated column that says who or what each row is about makes the split by group."""

from holdwater.checks.check import check
from holdwater.checks.stages import (
    SplitStage,
)
from holdwater.checks.structure.entities import names_an_individual as names_an_individual
from holdwater.findings import Finding


@check("repeated-entity", SplitStage)
def repeated_entity(stage: SplitStage) -> list[Finding] | None:
    if "group" not in stage.structure.sought:
        return None
    if (name := stage.structure.group) is None:
        return []
    count, time = stage.dataset.frame[name].drop_nulls().n_unique(), stage.structure.clock
    other = f" To ask about later rows of known ones, pass time={time!r}." if time else ""
    return [
        Finding(
            code="repeated-entity",
            severity="note",
            message=(
                f"Split by group: {name!r} says who or what a row is about ({count:,} of them)."
            ),
            remedy=f"Pass group=False (--no-group) to score on known ones.{other}",
            columns=(name,),
            evidence={"entities": count},
        )
    ]
