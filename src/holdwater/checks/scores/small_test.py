"""A test set too small to say much."""

import numpy as np

from holdwater.errors import counted
from holdwater.findings import Finding
from holdwater.splitting.values import Units

FEWEST = {"rows": 50, "groups": 10, "time blocks": 4}
FEWEST_OF_A_CLASS = 15


def find_small_test(units: Units, truth: np.ndarray, classes: int) -> list[Finding]:
    minority = len(truth) - int(np.bincount(truth).max()) if classes else len(truth)
    if len(truth) < FEWEST["rows"]:
        size = counted(len(truth), "row")
    elif units.count < FEWEST[units.name]:
        size = f"{units.count} independent {units.name}"
    elif minority < FEWEST_OF_A_CLASS * (1 if units.name == "rows" else 2):
        # Rows that depend on each other each say less.
        size = f"{counted(minority, 'row')} outside the commonest class"
    else:
        return []
    return [
        Finding(
            code="small-test",
            severity="doubt",
            message=f"The score rests on only {size}, so even its interval is unsure.",
            remedy="Score on more data. On a small table, leave test unset to score every row.",
        )
    ]
