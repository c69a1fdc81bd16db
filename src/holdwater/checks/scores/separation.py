"""A logit or count formula whose estimates grow without bound."""

from holdwater.checks.check import check
from holdwater.checks.stages import (
    RegressionStage,
)
from holdwater.findings import Finding
from holdwater.formula.inference import SEPARATION


@check("separation", RegressionStage)
def separation(stage: RegressionStage) -> list[Finding] | None:
    if not (logits := [each for each in stage.regressions if each.family not in ("ols", "gamma")]):
        return None
    return [
        Finding(
            code="separation",
            severity="doubt",
            message=f"{each.formula}: {SEPARATION}",
            remedy="Drop or merge the separating terms, or use the penalised learner 'linear'.",
            evidence={"formula": each.formula},
        )
        for each in logits
        if SEPARATION in each.notes
    ]
