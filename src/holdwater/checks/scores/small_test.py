"""A test set too small to say much."""

import numpy as np

from holdwater.checks.check import check
from holdwater.checks.stages import (
    BacktestStage,
    HoldoutStage,
)
from holdwater.errors import counted
from holdwater.findings import Finding

FEWEST = {"rows": 50, "groups": 10, "time blocks": 4}
FEWEST_OF_A_CLASS = 15
FEWEST_HORIZONS = 2


@check("small-test", HoldoutStage)
def small_test(stage: HoldoutStage) -> list[Finding] | None:
    units, truth, classes = stage.units, stage.truth, stage.classes
    if units is None or truth is None:
        return None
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
            evidence={"rows": len(truth), "units": units.count, "minority": minority},
        )
    ]


@check("small-test", BacktestStage)
def short_backtest(stage: BacktestStage) -> list[Finding]:
    if stage.horizons >= FEWEST_HORIZONS:
        return []
    return [
        Finding(
            code="small-test",
            severity="doubt",
            message="The test spans under two horizons, so even its interval is unsure.",
            remedy="Give more history or more series, or shorten the horizon.",
            evidence={"horizons": float(stage.horizons)},
        )
    ]
