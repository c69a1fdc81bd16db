"""A score on new rows that is clearly worse than the test score."""

import numpy as np

from holdwater.checks.check import check
from holdwater.checks.stages import (
    ScoreStage,
)
from holdwater.findings import Finding

# The least loss that matters, as a share of the promised score's distance from perfect.
MATERIAL = 0.1


@check("broken-promise", ScoreStage)
def broken_promise(stage: ScoreStage) -> list[Finding] | None:
    promised, score, scorer = stage.promised, stage.score, stage.scorer
    if promised is None or promised.metric != score.metric:
        return None
    worse = scorer.sign * (promised.value - score.value)
    bad_end = promised.low if scorer.greater_is_better else promised.high
    good_end = score.high if scorer.greater_is_better else score.low
    noise = np.hypot(bad_end - promised.value, good_end - score.value)
    # A dated model's range is a promise about exactly this, with a period's noise already in it.
    if promised.next_period and score.rows >= promised.rows / 2:
        noise = abs(bad_end - promised.value)
    if not worse > max(noise, MATERIAL * stage.size_of(promised)):
        return []
    return [
        Finding(
            code="broken-promise",
            severity="doubt",
            message=(
                f"The model does clearly worse here than in its test: {score.metric} "
                f"{score.value:.4g} against {promised.value:.4g}."
            ),
            remedy="Refit it on recent rows, and look for what has changed.",
            evidence={"score": score.value, "promised": promised.value},
        )
    ]
