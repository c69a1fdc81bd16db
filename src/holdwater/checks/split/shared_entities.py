"""The user's own split has the same entities on both sides."""

from collections.abc import Iterable

import numpy as np

from holdwater.findings import Finding
from holdwater.splitting.values import Fold


def find_shared_entities(name: str, groups: np.ndarray, folds: Iterable[Fold]) -> list[Finding]:
    """Scoring an entity seen in training measures recall of it, not prediction."""
    share = max((np.isin(groups[f.scored], groups[f.train]).mean() for f in folds), default=0)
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
        )
    ]
