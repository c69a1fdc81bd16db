"""A training score far better than the validation score."""

from holdwater.checks.check import check
from holdwater.checks.stages import (
    ScoreStage,
)
from holdwater.findings import Finding

LARGE = 3.0


@check("overfit-gap", ScoreStage)
def overfit_gap(stage: ScoreStage) -> list[Finding] | None:
    winner, scorer = stage.entry, stage.scorer
    if winner is None or winner.train is None:
        return None
    train, validation = scorer.shortfall(winner.train), scorer.shortfall(winner.validation)
    if not validation > max(LARGE * train, 1e-9) or winner.low <= winner.train <= winner.high:
        return []
    return [
        Finding(
            code="overfit-gap",
            severity="note",
            message=(
                f"The training score ({winner.train:.4g}) is far better than validation "
                f"({winner.validation:.4g}): the model partly memorises its rows."
            ),
            remedy="Never quote the training score. More rows would probably help.",
            evidence={"train": winner.train, "validation": winner.validation},
        )
    ]
