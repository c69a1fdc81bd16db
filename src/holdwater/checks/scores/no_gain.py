"""A model that has not been shown to beat the baseline."""

import numpy as np

from holdwater.checks.check import check
from holdwater.checks.stages import (
    BacktestStage,
    ScoreStage,
)
from holdwater.findings import Evidence, Finding

# A gain of this share of the baseline's loss is worth having, whether or not it is proven.
SIZEABLE = 0.15


@check("no-gain", ScoreStage)
def no_gain(stage: ScoreStage) -> list[Finding]:
    if not _is_unproven(stage) or _is_sizeable(stage):
        return []
    if isinstance(stage, BacktestStage):
        message = (
            f"The forecast is no better than seasonal naive, within the noise: {_both(stage)}."
        )
        remedy = "Add history, related series or covariates"
        remedy += ", or use seasonal naive." if stage.gain.value <= 0 else "."
    else:
        message = (
            "The model is no better than the baseline, as far as these rows can show: "
            f"{_both(stage)} for giving every row one answer."
        )
        remedy = "Add columns that bear on the target, or more rows."
    return [Finding("no-gain", "doubt", message, remedy, evidence=_evidence(stage))]


@check("unproven-gain", ScoreStage)
def unproven_gain(stage: ScoreStage) -> list[Finding]:
    if not (_is_unproven(stage) and _is_sizeable(stage)):
        return []
    rival = "seasonal naive" if isinstance(stage, BacktestStage) else "the baseline"
    return [
        Finding(
            code="unproven-gain",
            severity="doubt",
            message=(
                f"It scored better than {rival} ({_both(stage)}), but the test is too small to "
                "rule out luck."
            ),
            remedy="Keep it, and score it on more data before you promise that gain.",
            evidence=_evidence(stage),
        )
    ]


def _is_unproven(stage: ScoreStage) -> bool:
    # A score that is undefined is the small-test check's to report.
    exact = isinstance(stage, BacktestStage) and stage.score.value == 0
    return not (stage.gain.low > 0 or np.isnan(stage.score.value) or exact)


def _is_sizeable(stage: ScoreStage) -> bool:
    return stage.gain.value > SIZEABLE * stage.size_of(stage.baseline)


def _both(stage: ScoreStage) -> str:
    return f"{stage.score.metric} {stage.score.value:.4g} against {stage.baseline.value:.4g}"


def _evidence(stage: ScoreStage) -> Evidence:
    return {"score": stage.score.value, "baseline": stage.baseline.value}
