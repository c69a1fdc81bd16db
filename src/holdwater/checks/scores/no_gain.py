"""A model that has not been shown to beat the baseline."""

from math import isnan

from holdwater.checks.check import check
from holdwater.checks.stages import BacktestStage, ScoreStage
from holdwater.findings import Finding


@check("no-gain", ScoreStage)
def no_gain(stage: ScoreStage) -> list[Finding]:
    metric, model, baseline = stage.score.metric, stage.score.value, stage.baseline.value
    forecast = isinstance(stage, BacktestStage)
    # A score that is undefined is the small-test check's to report.
    if stage.gain.low > 0 or isnan(model) or (forecast and model == 0):
        return []
    message = (
        f"The model is no better than the baseline, as far as these rows can show: "
        f"{metric} {model:.4g} against {baseline:.4g} for giving every row one answer."
    )
    remedy = "Add columns that bear on the target, or more rows."
    if forecast:
        message = (
            f"The forecast is no better than seasonal naive, within the noise: {metric} "
            f"{model:.4g} against {baseline:.4g}."
        )
        remedy = "Add history, related series or covariates, or use seasonal naive."
    evidence = {"score": model, "baseline": baseline}
    return [Finding("no-gain", "doubt", message, remedy, evidence={**evidence})]
