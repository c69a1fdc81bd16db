"""Classes with too few rows to learn or to score."""

from collections.abc import Sequence

import numpy as np

from holdwater.errors import counted
from holdwater.findings import Finding

FEWEST_ROWS = 10


def find_rare_classes(codes: np.ndarray, labels: Sequence[object]) -> list[Finding]:
    """`labels` names each code."""
    sizes = np.bincount(codes, minlength=len(labels))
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
        )
    ]
