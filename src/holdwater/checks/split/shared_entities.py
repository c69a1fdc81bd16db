"""The user's own split has the same entities on both sides."""

from holdwater.checks.check import check
from holdwater.checks.dataset import group_numbers
from holdwater.checks.stages import SplitStage
from holdwater.checks.structure.search import shared_share
from holdwater.findings import Finding


@check("shared-entities", SplitStage)
def shared_entities(stage: SplitStage) -> list[Finding] | None:
    """Scoring an entity seen in training measures recall of it, not prediction."""
    if not stage.users_folds:
        return None
    if (name := stage.structure.group or stage.structure.entity) is None:
        return []
    groups = group_numbers(stage.dataset.frame[name])
    share = max(shared_share(groups, fold) for fold in stage.users_folds)
    if share == 0:
        return []
    return [
        Finding(
            code="shared-entities",
            severity="leak",
            message=f"{share:.1%} of the scored rows have a {name!r} that is also in training.",
            remedy=(
                f"To score on new ones, pass group={name!r} and let Holdwater split. If the model "
                "is for known ones, pass group=False."
            ),
            columns=(name,),
            evidence={"share": share},
        )
    ]
