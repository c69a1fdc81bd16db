"""The user's own split has the same entities on both sides."""

from holdwater.checks.check import check
from holdwater.checks.stages import (
    SplitStage,
)
from holdwater.checks.structure.search import ids_in, shared_share
from holdwater.errors import listed
from holdwater.findings import Finding


@check("shared-entities", SplitStage)
def shared_entities(stage: SplitStage) -> list[Finding] | None:
    """Scoring an entity seen in training measures recall of it, not prediction."""
    if not stage.users_folds:
        return None
    if (entity := stage.structure.entity or stage.structure.found_entity) is None:
        return []
    ids = ids_in(stage.dataset, entity.columns) if entity.followed else entity.ids
    share = max(shared_share(ids, fold) for fold in stage.users_folds)
    if share == 0:
        return []
    names = listed(entity.columns)
    option = f"pass group={names} and " if entity.is_id else ""
    return [
        Finding(
            code="shared-entities",
            severity="leak",
            message=f"{share:.1%} of the scored rows have a {names} that is also in training.",
            remedy=(
                f"To score on new ones, {option}let Holdwater split. If the model is for known "
                "ones, pass group=False."
            ),
            columns=entity.columns,
            evidence={"share": share},
        )
    ]
