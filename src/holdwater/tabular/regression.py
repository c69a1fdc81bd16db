"""A formula model's regression table, and what it gives cause to say."""

from collections.abc import Iterable

from holdwater.ensemble.stack import FittedCandidate
from holdwater.formula.inference import SEPARATION
from holdwater.summary import Regression


def regression_of(candidate: FittedCandidate) -> Regression | None:
    return getattr(candidate.members[-1].predictor, "regression", None)


def regression_notes(regressions: Iterable[Regression]) -> list[str]:
    """Separation is a finding, so it is not among them."""
    return [
        f"{each.formula}: {note}"
        for each in regressions
        for note in each.notes
        if note != SEPARATION
    ]
