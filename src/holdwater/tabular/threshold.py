"""A fitted model with another threshold, and with the figures that depend on it read again."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from holdwater.errors import HoldwaterError
from holdwater.explain.details import Confusion
from holdwater.explain.ranking import Ranking
from holdwater.options.parsing import share
from holdwater.scoring.decision import Prices
from holdwater.scoring.metrics import SCORERS
from holdwater.summary import FitSummary, Gain, Pricing, Score
from holdwater.tabular.fitted import Fitted

Interval = TypeVar("Interval", Score, Gain)
# The four cells of a confusion matrix, as rows.
TRUTH, LABELS = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
NOTE = "The positive class is predicted from"


def with_threshold(fitted: Fitted, threshold: Any) -> Fitted:
    if not fitted.stack.objective.is_binary:
        raise HoldwaterError("threshold applies to a target with two classes.")
    threshold, details = share("threshold", threshold), fitted.details
    decision = replace(fitted.stack.decision, threshold=threshold)
    notes = [note for note in fitted.summary.notes if not note.startswith(NOTE)]
    notes.append(
        f"{NOTE} {threshold:.3g}, which was set after the fit. Figures that depend on it are read "
        "from the held-out rows' ranking; the leaderboard and findings are the fit's."
    )
    fitted = replace(
        fitted,
        stack=replace(fitted.stack, decision=decision),
        options=fitted.options | {"threshold": threshold},
        summary=replace(fitted.summary, notes=tuple(notes)),
    )
    if not details.rankings or details.confusion is None:
        return replace(fitted, pricing=None)
    cells, pricing = cells_at(details.rankings[0], threshold), fitted.pricing
    return replace(
        fitted,
        summary=_rescored(fitted.summary, cells),
        details=replace(details, confusion=_confusion(details.confusion, cells)),
        pricing=pricing and _repriced(pricing, threshold, cells),
    )


def cells_at(ranking: Ranking, threshold: float) -> np.ndarray:
    """The weight of true negatives, false positives, false negatives and true positives."""
    flagged, found = (
        np.interp(-threshold, -ranking.threshold, totals, left=0)
        for totals in (ranking.weight, ranking.hits)
    )
    missed = ranking.hits[-1] - found
    return np.array([ranking.weight[-1] - flagged - missed, flagged - found, missed, found]).clip(0)


def _moved(interval: Interval, value: float, least: float, most: float) -> Interval:
    """It keeps its width, which knows of groups and periods as the ranking does not."""
    ends = np.array([interval.low, interval.high]) + value - interval.value
    low, high = np.clip(ends, least, most).tolist()
    return replace(interval, value=value, low=low, high=high)


def _rescored(summary: FitSummary, cells: np.ndarray) -> FitSummary:
    scorer, score = SCORERS.get(summary.metric), summary.test_score
    if score is None or (scorer and scorer.needs != "labels"):
        return summary
    if scorer is None:
        # A user's metric may depend on the threshold, and its code is not at hand.
        return replace(summary, test_score=None, baseline_score=None)
    return replace(summary, test_score=_moved(score, scorer(TRUTH, LABELS, cells), *scorer.bounds))


def _confusion(confusion: Confusion, cells: np.ndarray) -> Confusion:
    weights, rows = cells.reshape(2, 2), confusion.counts.sum(axis=1)
    shares = weights / weights.sum(axis=1, keepdims=True)
    flagged = np.rint(rows * shares[:, 1]).astype(int)
    counts, accuracy = np.column_stack([rows - flagged, flagged]), weights.trace() / weights.sum()
    return replace(confusion, counts=counts, shares=shares, accuracy=float(accuracy))


def _repriced(pricing: Pricing, threshold: float, cells: np.ndarray) -> Pricing:
    cost = Prices(pricing.false_positive, pricing.false_negative).scorer(TRUTH, LABELS, cells)
    saved = pricing.saving.value + pricing.cost.value - cost
    return replace(
        pricing,
        threshold=threshold,
        cost=_moved(pricing.cost, cost, 0, np.inf),
        saving=_moved(pricing.saving, saved, -np.inf, np.inf),
    )
