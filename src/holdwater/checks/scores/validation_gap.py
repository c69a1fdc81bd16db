"""A test score far from the validation score."""

from holdwater.checks.check import check
from holdwater.checks.stages import (
    ScoreStage,
)
from holdwater.findings import Finding

LARGE = 1.25


@check("test-gap", ScoreStage)
def validation_gap(stage: ScoreStage) -> list[Finding] | None:
    """A gap is expected between one period and the next."""
    winner, test, scorer = stage.entry, stage.score, stage.scorer
    if winner is None or not stage.tested:
        return None
    apart = test.low > winner.high or test.high < winner.low
    small, large = sorted(scorer.shortfall(value) for value in (winner.validation, test.value))
    if not apart or not large > LARGE * small:
        return []
    return [
        Finding(
            code="test-gap",
            severity="note" if stage.dated else "doubt",
            message=(
                f"The test score ({test.value:.4g}) is far from the validation score "
                f"({winner.validation:.4g}), so the score depends on which rows are scored."
            ),
            remedy="Promise the worse of the two, and look for what differs between the sets.",
            evidence={"test": test.value, "validation": winner.validation},
        )
    ]
