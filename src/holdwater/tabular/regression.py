"""A formula model's regression table, and what it gives cause to say."""

from holdwater.ensemble.stack import FittedCandidate
from holdwater.findings import Finding
from holdwater.formula.inference import SEPARATION
from holdwater.summary import Regression


def regression_of(candidate: FittedCandidate) -> Regression | None:
    return getattr(candidate.members[-1].predictor, "regression", None)


def remarks(regression: Regression | None) -> tuple[list[str], list[Finding]]:
    """A formula's notes, and a finding if its estimates cannot be trusted."""
    if regression is None:
        return [], []
    notes = [f"{regression.formula}: {note}" for note in regression.notes if note != SEPARATION]
    if SEPARATION not in regression.notes:
        return notes, []
    remedy = "Drop or merge the separating terms, or use the penalised learner 'linear'."
    return notes, [Finding("separation", "doubt", f"{regression.formula}: {SEPARATION}", remedy)]
