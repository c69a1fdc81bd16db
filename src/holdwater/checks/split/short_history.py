"""A target that moves with the calendar, and less than a year of it."""

import numpy as np

from holdwater.checks.check import check
from holdwater.checks.dataset import explained_by
from holdwater.checks.stages import (
    SplitStage,
)
from holdwater.checks.structure.calendar import DAY, YEAR
from holdwater.findings import Finding

# Over a shorter span, the next period is too near for the season to change.
SHORTEST, LONGEST = 28 * DAY, 0.97 * YEAR
STRETCHES = 8
# The share of the target's variance that lies between those stretches.
SEASONAL = 0.1


@check("short-history", SplitStage)
def short_history(stage: SplitStage) -> list[Finding] | None:
    clock = stage.structure.clock
    if clock is None or clock.dates is None:
        return None
    rows = np.flatnonzero(~np.isnan(clock.dates))
    dates = clock.dates[rows]
    levels = np.unique(dates)
    # Twelve first days of the month stand for a whole year.
    span = np.ptp(levels) + np.median(np.diff(levels)) if len(levels) > 1 else 0.0
    if not SHORTEST <= span < LONGEST:
        return []
    stretch = ((dates - levels[0]) / span * STRETCHES).astype(int)
    if (share := explained_by(stretch, stage.dataset.outputs[rows])) < SEASONAL:
        return []
    return [
        Finding(
            code="short-history",
            severity="doubt",
            message=(
                f"The rows span only {span / DAY:.0f} days, over which the target's level moves "
                "a lot. The season to come has not been seen, so its score cannot be told."
            ),
            remedy="Add history up to a year or more. Until then, run evaluate as labels arrive.",
            columns=clock.columns,
            evidence={"days": float(span / DAY), "seasonal_share": share},
        )
    ]
