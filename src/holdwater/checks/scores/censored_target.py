"""A target that is only known to be beyond some bound in some rows."""

import polars as pl

from holdwater.checks.check import check
from holdwater.checks.stages import (
    HoldoutStage,
)
from holdwater.errors import counted
from holdwater.findings import Finding

BOUND = r"(?i)^\W*inf|[∞<>≤≥]|\d\s*\+$|(over|above|under|below|than)\W*\d"


def count_bounds(cells: pl.Series) -> int:
    """Of a target's cells as they were written."""
    if cells.dtype.is_float():
        return int(cells.is_infinite().sum())
    return int(cells.str.contains(BOUND).sum()) if cells.dtype == pl.String else 0


@check("censored-target", HoldoutStage)
def censored_target(stage: HoldoutStage) -> list[Finding] | None:
    if stage.censored is None:
        return None
    if not stage.censored:
        return []
    return [
        Finding(
            code="censored-target",
            severity="doubt",
            message=(
                f"The target of {counted(stage.censored, 'row')} is not a number but a bound, "
                "such as '>100' or infinity. The score cannot count how far off those rows are."
            ),
            remedy="Fill in the true values, or predict whether the bound is passed.",
            evidence={"rows": stage.censored},
        )
    ]
