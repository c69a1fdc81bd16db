"""Probabilities that do not match how often the predictions come true."""

import numpy as np

from holdwater.checks.check import check
from holdwater.checks.stages import (
    ScoreStage,
)
from holdwater.findings import Finding

BINS = 10
TOLERATED = 0.05


@check("poor-calibration", ScoreStage)
def poor_calibration(stage: ScoreStage) -> list[Finding] | None:
    truth, probabilities = stage.truth, stage.probabilities
    if truth is None or probabilities is None:
        return None
    stated = probabilities.max(axis=1)
    happened = truth == (1 if probabilities.shape[1] == 1 else probabilities.argmax(axis=1))
    bins = np.minimum((stated * BINS).astype(int), BINS - 1)
    error = np.abs(np.bincount(bins, stated - happened)).sum() / len(truth)
    noise = np.sqrt(np.bincount(bins, stated * (1 - stated))).sum() / len(truth)
    if error < max(TOLERATED, 2 * noise):
        return []
    return [
        Finding(
            code="poor-calibration",
            severity="note",
            message=f"On the scored rows the probabilities are off by {error:.2f} on average.",
            remedy="Use them to rank rows, not as chances, or refit on rows like these.",
            evidence={"error": float(error)},
        )
    ]
