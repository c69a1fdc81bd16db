"""The score to expect of rows without labels, from the errors made on held-out rows like them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from holdwater.explain.histogram import Histogram
from holdwater.features.anonymity import FEWEST_ROWS
from holdwater.scoring.decision import Decision
from holdwater.scoring.metrics import Scorer
from holdwater.scoring.objective import Objective
from holdwater.stored import Stored

MOST_COLUMNS = 25
DRAWN_LABELS = 100_000
DRAWS = (16, 60)
# A bin's factor is half believed at this many rows, times the losses' relative variance. The
# prediction itself usually says most about the size of its error.
PREDICTION_PRIOR, COLUMN_PRIOR = 2, 20


@dataclass(frozen=True, eq=False)
class Unlabelled:
    """Rows' bins, by column, and their predictions and weights."""

    bins: Mapping[str, np.ndarray]
    predicted: np.ndarray
    weight: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class LossModel(Stored):
    """A regression's loss on a row, as a product of one factor per column and per prediction."""

    factors: dict[str, np.ndarray]
    predictions: Histogram
    by_prediction: np.ndarray
    # Of a row's loss over its expected loss.
    variance: float

    @classmethod
    def of(cls, rows: Unlabelled, losses: np.ndarray) -> "LossModel":
        """Each factor is fitted in turn, and shrunk towards 1 by as much as its bin is unsure."""
        predictions, names = Histogram.of(rows.predicted[:, 0]), list(rows.bins)[:MOST_COLUMNS]
        bins = [predictions.bins(rows.predicted[:, 0]), *(rows.bins[name] for name in names)]
        # A last factor of 1 serves the bins that no row fell in.
        factors, variance = [np.ones(each.max() + 2) for each in bins], 0.0
        fitted = np.full(len(losses), losses.mean())
        for _ in range(3 if losses.any() else 0):
            for at, (factor, each) in enumerate(zip(factors, bins, strict=True)):
                variance = float(np.mean(np.square(losses / fitted - 1)))
                prior = variance * (COLUMN_PRIOR if at else PREDICTION_PRIOR) + 1
                fitted /= factor[each]
                sizes, found, expected = (
                    np.bincount(each, values, len(factor)) for values in (None, losses, fitted)
                )
                ratio = np.divide(found, expected, np.ones(len(factor)), where=sizes >= FEWEST_ROWS)
                factor[:] = (sizes * ratio + prior) / (sizes + prior)
                fitted *= factor[each]
        by_column = dict(zip(names, factors[1:], strict=True))
        return cls(by_column, predictions, factors[0] * losses.mean(), variance)

    def expected(
        self, rows: Unlabelled, shown: np.ndarray, objective: Objective, scorer: Scorer
    ) -> tuple[float, float]:
        centre = rows.predicted[:, 0]
        losses = self.by_prediction.take(self.predictions.bins(centre), mode="clip")
        for name, factor in self.factors.items():
            losses = losses * factor.take(rows.bins[name], mode="clip")
        harm = row_losses(centre, shown, objective, scorer)
        # Squares add up, and deviances nearly do. Absolute errors add as their squares do.
        is_absolute = bool(scorer.levels) or objective.definition.quantile is not None
        losses = np.hypot(losses, harm) if is_absolute else losses + harm
        weight = np.ones(len(centre)) if rows.weight is None else rows.weight
        mean = float(np.average(losses, weights=weight))
        spread = float(np.sqrt(self.variance) * np.linalg.norm(losses * weight) / weight.sum())
        if scorer.name == "r2":
            total = np.cov(centre, aweights=weight, ddof=0) + mean - weight @ harm / weight.sum()
            return (1 - mean / total, spread / total) if total > 0 else (np.nan, np.nan)
        if is_absolute or not objective.is_least_squares or not mean:
            return mean, spread
        return mean**0.5, spread / mean**0.5 / 2


def row_losses(
    truth: np.ndarray, predicted: np.ndarray, objective: Objective, scorer: Scorer
) -> np.ndarray:
    """Those whose mean the metric follows. The pinball loss follows the absolute error."""
    if scorer.levels:
        return np.abs(truth - predicted[:, 0])
    y = objective.working(truth)
    losses = objective.definition.of_rows(y, objective.outcome(y, objective.working(predicted)))
    return losses * objective.row_weights(truth, None)


@dataclass(frozen=True, eq=False)
class ErrorModel(Stored):
    """Classes are drawn by their predicted probabilities. Numbers have a model of their loss."""

    losses: LossModel | None = None
    # By the model's metric, on held-out rows: their score, the final model's, and the estimate.
    scores: tuple[float, ...] = ()

    @classmethod
    def of(
        cls,
        rows: Unlabelled,
        truth: np.ndarray,
        objective: Objective,
        scorer: Scorer,
        decision: Decision,
        final_score: float | None,
    ) -> "ErrorModel":
        """`final_score` is what the final model would score on these rows, if not what they do."""
        model, shown = cls(), decision.shown_to(scorer, rows.predicted)
        if not objective.is_classification:
            model = cls(LossModel.of(rows, row_losses(truth, rows.predicted, objective, scorer)))
        found = scorer(truth, shown, rows.weight)
        real = found if final_score is None else final_score
        raw = model.expected(rows, shown, objective, scorer)[0]
        return replace(model, scores=(found, real, raw)) if np.isfinite(real + raw) else model

    def expected(
        self, rows: Unlabelled, shown: np.ndarray, objective: Objective, scorer: Scorer
    ) -> tuple[float, float]:
        """The score of `shown`, and its standard deviation, over the labels `rows` might get."""
        if self.losses:
            value, spread = self.losses.expected(rows, shown, objective, scorer)
        else:
            value, spread = _with_drawn_classes(rows, shown, scorer)
        if not self.scores:
            return value, spread
        # The estimate missed the real score by some ratio, which is taken to hold for new rows.
        _, real, raw = self.scores
        best = scorer.bounds[scorer.greater_is_better]
        if not np.isfinite(best):
            # Of a user's own metric, it is known only that a regression's follows the errors.
            if not self.losses or not raw:
                return value + real - raw, spread
            return real - scorer.sign * abs(real) * (value / raw - 1), abs(real) * spread / raw
        ratio = (real - best) / (raw - best) if raw != best else 1.0
        return float(np.clip(best + (value - best) * ratio, *scorer.bounds)), spread * ratio


def _with_drawn_classes(rows: Unlabelled, shown: np.ndarray, scorer: Scorer) -> tuple[float, float]:
    chances = rows.predicted
    ends = 1 - chances if chances.shape[1] == 1 else chances.cumsum(axis=1)[:, :-1]
    start = np.random.default_rng(0).random((len(ends), 1))
    # Each row's draws are evenly spaced, so that their mean settles quickly.
    steps = np.linspace(0, 1, np.clip(DRAWN_LABELS // len(ends), *DRAWS), endpoint=False)
    labels = (((start + step) % 1 >= ends).sum(axis=1) for step in steps)
    scores = np.array([scorer(truth, shown, rows.weight) for truth in labels])
    scores = scores[np.isfinite(scores)]
    return (
        (float(scores.mean()), float(scores.std(ddof=1))) if len(scores) > 1 else (np.nan, np.nan)
    )
