"""Classes with too few rows to learn or to score."""

import numpy as np

from holdwater.checks.check import check
from holdwater.checks.stages import ColumnStage
from holdwater.errors import counted
from holdwater.findings import Finding

FEWEST_ROWS = 10


@check("rare-class", ColumnStage)
def rare_class(stage: ColumnStage) -> list[Finding] | None:
    if not (labels := stage.labels):
        return None
    sizes = np.bincount(stage.dataset.target, minlength=len(labels))
    rare = [at for at in np.argsort(sizes, kind="stable").tolist() if sizes[at] < FEWEST_ROWS]
    if not rare:
        return []
    named = ", ".join(f"{labels[at]!r} ({counted(int(sizes[at]), 'row')})" for at in rare[:8])
    more = f" and {len(rare) - 8} more" if len(rare) > 8 else ""
    return [
        Finding(
            code="rare-class",
            severity="note",
            message=f"Too rare in training to be predicted well: {named}{more}.",
            remedy="Collect more rows of them, or merge them into other classes.",
            evidence={"classes": tuple(str(labels[at]) for at in rare)},
        )
    ]
