"""A column that may name entities, or may be a mere category."""

from holdwater.checks.check import check
from holdwater.checks.stages import (
    SplitStage,
)
from holdwater.findings import Finding


@check("possible-entity", SplitStage)
def possible_entity(stage: SplitStage) -> list[Finding] | None:
    if "group" not in stage.structure.sought:
        return None
    if (evidence := stage.structure.possible_entity) is None:
        return []
    name, metric = evidence.name, stage.dataset.scorer.name
    return [
        Finding(
            code="possible-entity",
            severity="doubt" if evidence.fall > 0.5 else "note",
            message=(
                f"The score is for known values of {name!r}. A quick model's {metric} is "
                f"{evidence.known.score:.4g} on known ones and "
                f"{evidence.new.score:.4g} on new ones."
            ),
            remedy=f"If it will meet new ones, pass group={name!r}; if not, group=False.",
            columns=(name,),
            evidence={"random": evidence.known.score, "held_out": evidence.new.score},
        )
    ]
