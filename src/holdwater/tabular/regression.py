"""A formula model's regression table."""

import polars as pl

from holdwater.ensemble.stack import FittedCandidate
from holdwater.findings import Finding
from holdwater.formula.inference import SEPARATION
from holdwater.report.text import plain
from holdwater.summary import Regression

FIGURES = ("estimate", "std_error", "statistic", "p_value", "low", "high")


def regression_of(slot: FittedCandidate) -> Regression | None:
    return getattr(slot.members[-1].predictor, "regression", None)


def coefficient_table(regression: Regression) -> pl.DataFrame:
    schema = {"term": pl.String(), **dict.fromkeys(FIGURES, pl.Float64())}
    return pl.DataFrame(plain(regression.terms), schema=schema)


def remarks(regression: Regression | None) -> tuple[list[str], list[Finding]]:
    """A formula's notes, and a finding if its estimates cannot be trusted."""
    if regression is None:
        return [], []
    notes = [f"{regression.formula}: {note}" for note in regression.notes if note != SEPARATION]
    if SEPARATION not in regression.notes:
        return notes, []
    remedy = "Drop or merge the separating terms, or use the penalised learner 'linear'."
    return notes, [Finding("separation", "doubt", f"{regression.formula}: {SEPARATION}", remedy)]
