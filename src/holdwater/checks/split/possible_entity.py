"""A column that may name entities, or may be a mere category."""

from holdwater.checks.check import check
from holdwater.checks.naming import words_of
from holdwater.checks.stages import (
    SplitStage,
)
from holdwater.checks.structure.entities import CATEGORIES
from holdwater.checks.structure.trials import NOTABLE
from holdwater.errors import listed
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
    names, trial = listed(entity.columns, 3), entity.trial
    if not trial or trial.loss_ratio <= NOTABLE:
        return []
    if not entity.doubtful and (not entity.is_id or set(words_of(names)) & CATEGORIES):
        return []
    option = f"group={names}" if len(entity.columns) == 1 else "as group a column that names them"
    return [
        Finding(
            code="possible-entity",
            severity="doubt" if entity.doubtful else "note",
            message=(
                f"The score is for known values of {names}. A quick model's {trial.metric} is "
                f"{trial.random_score:.4g} on known ones and {trial.score:.4g} on new ones."
            ),
            remedy=f"If it will meet new ones, pass {option}; if not, group=False.",
            columns=entity.columns,
            evidence=trial.evidence,
        )
    ]
