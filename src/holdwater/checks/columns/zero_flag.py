"""A column that says when the target is zero: a closed day, or a record of the outcome."""

from holdwater.checks.check import check
from holdwater.checks.dataset import explained_by
from holdwater.checks.giveaways import has_zeros
from holdwater.checks.stages import (
    ColumnStage,
)
from holdwater.errors import listed
from holdwater.findings import Finding

# The share of the variance of being zero that the column explains.
TELLING = 0.9


@check("zero-flag", ColumnStage)
def zero_flag(stage: ColumnStage) -> list[Finding] | None:
    if not has_zeros(stage.dataset):
        return None
    part = stage.dataset.sample(10_000)
    zero = (part.target == 0).astype(float)[:, None]
    names = [
        n for n in part.named("number", "category") if explained_by(part.levels(n), zero) > TELLING
    ]
    if not names:
        return []
    asked = [name for name in names if name not in stage.trusted]
    return [
        Finding(
            code="zero-flag",
            severity="doubt" if asked else "note",
            message=(
                f"The model can tell from {listed(asked or names)} when the target is zero. That "
                "is fair for a closed day, and a leak for a record of the outcome."
            ),
            remedy="If it is known before the target is, pass it in trust; otherwise drop it.",
            columns=tuple(names),
            evidence={"zero_share": float(zero.mean())},
        )
    ]
