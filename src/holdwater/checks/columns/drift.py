"""Columns whose values in the scored rows differ from those in training."""

from collections.abc import Mapping

import numpy as np

from holdwater.checks.check import check
from holdwater.checks.stages import (
    HoldoutStage,
)
from holdwater.errors import listed
from holdwater.explain.histogram import Histogram
from holdwater.features.inputs import InputLayout
from holdwater.findings import Finding

RISK = 1e-4
# The share of rows that would have to move for the two sets to look alike.
NOTABLE, LARGE = 0.15, 0.3


def moved_columns(
    layout: InputLayout, trained: Mapping[str, Histogram], counts: Mapping[str, np.ndarray]
) -> dict[str, float]:
    """Of the numbers and categories, since dates move by nature."""
    names = [name for name in (*layout.numbers, *layout.categories) if name != layout.time]
    return {name: trained[name].moved(counts[name], RISK) for name in names if name in trained}


@check("drift", HoldoutStage)
def drift(stage: HoldoutStage) -> list[Finding] | None:
    if (moved := stage.moved) is None:
        return None
    names = sorted((name for name in moved if moved[name] > NOTABLE), key=lambda n: -moved[n])
    if not names:
        return []
    return [
        Finding(
            code="drift",
            severity="note" if stage.expected or moved[names[0]] < LARGE else "doubt",
            message=f"The scored rows differ from the training rows in {listed(names)}.",
            remedy="Check that they are like the rows to come, and refit as those change.",
            columns=tuple(names),
            evidence={"moved": moved[names[0]]},
        )
    ]
