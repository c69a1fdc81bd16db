"""A column that may name entities, or may be a mere category."""

from holdwater.checks.check import check
from holdwater.checks.naming import words_of
from holdwater.checks.stages import (
    SplitStage,
)
from holdwater.checks.structure.entities import CATEGORIES
from holdwater.checks.structure.trials import NOTABLE
from holdwater.findings import Finding


@check("possible-entity", SplitStage)
def possible_entity(stage: SplitStage) -> list[Finding] | None:
    structure = stage.structure
    if structure.hints.seek_group:
        structure.require_trials()
    if structure.entities is None:
        return None
    if structure.found_entity or not structure.entities:
        return []
    entity = structure.entities[0]
    name, trial = entity.columns[0], entity.trial
    if not trial or trial.loss_ratio <= NOTABLE or not entity.is_id:
        return []
    if not entity.doubtful and set(words_of(name)) & CATEGORIES:
        return []
    return [
        Finding(
            code="possible-entity",
            severity="doubt" if entity.doubtful else "note",
            message=(
                f"The score is for known values of {name!r}. A quick model's {trial.metric} is "
                f"{trial.random_score:.4g} on known ones and {trial.score:.4g} on new ones."
            ),
            remedy=f"If it will meet new ones, pass group={name!r}; if not, group=False.",
            columns=(name,),
            evidence=trial.evidence,
        )
    ]
