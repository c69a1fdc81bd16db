"""The score to expect of rows without labels, by drawing labels as the model's errors would."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from holdwater.explain.histogram import Histogram
from holdwater.features.anonymity import FEWEST_ROWS
from holdwater.scoring.decision import Decision
from holdwater.scoring.metrics import Scorer
from holdwater.scoring.objective import Objective
from holdwater.stored import Stored

MOST_COLUMNS = 25
MOST_RESIDUALS = 400
DRAWN_LABELS = 200_000
DRAWS = (8, 60)
# A bin's factor is half believed at this many rows, times the squared errors' relative variance.
PRIOR = 20


@dataclass(frozen=True, eq=False)
class Unlabelled:
    """Rows' bins, by column, and their predictions and weights."""

    bins: Mapping[str, np.ndarray]
    predicted: np.ndarray
    weight: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class ErrorSizes(Stored):
    """A regression's squared error, as a product of one factor per column and per prediction."""

    factors: dict[str, np.ndarray]
    predictions: Histogram
    by_prediction: np.ndarray
    # Errors over their expected size, in order, each standing for several rows.
    residuals: np.ndarray
    # No drawn target is lower, so that a metric of positive values can score them.
    least: float

    @classmethod
    def of(cls, rows: Unlabelled, truth: np.ndarray, objective: Objective) -> "ErrorSizes":
        centre = objective.working(rows.predicted[:, 0])
        errors, predictions = objective.working(truth) - centre, Histogram.of(centre)
        names = list(rows.bins)[:MOST_COLUMNS]
        bins = [predictions.bins(centre), *(rows.bins[name] for name in names)]
        factors, fitted = _raked(errors**2, bins)
        ratios = np.sort(errors / np.sqrt(np.maximum(fitted, 1e-300)))
        groups = np.array_split(ratios, min(len(ratios) // FEWEST_ROWS, MOST_RESIDUALS))
        residuals = np.array([np.sign(each.sum()) * np.sqrt(np.mean(each**2)) for each in groups])
        lowest = np.partition(truth, FEWEST_ROWS)[: FEWEST_ROWS + 1]
        least = float(lowest.mean()) if lowest.min() >= 0 else -np.inf
        by_column = dict(zip(names, factors[1:], strict=True))
        return cls(by_column, predictions, factors[0], residuals, least)

    def draws(self, rows: Unlabelled, objective: Objective) -> Iterator[np.ndarray]:
        centre = objective.working(rows.predicted[:, 0])
        squares = self.by_prediction.take(self.predictions.bins(centre), mode="clip")
        for name, factor in self.factors.items():
            squares = squares * factor.take(rows.bins[name], mode="clip")
        for uniform in _uniforms(len(centre)):
            errors = np.sqrt(squares) * self.residuals[(uniform * len(self.residuals)).astype(int)]
            yield np.maximum(objective.natural(centre + errors), self.least)


@dataclass(frozen=True, eq=False)
class ErrorModel(Stored):
    """Classes are drawn by their predicted probabilities, and numbers by `sizes`."""

    sizes: ErrorSizes | None = None
    # By the model's metric, on held-out rows: their score, the final model's, and drawn labels'.
    scores: tuple[float, ...] = field(default=())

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
        model = cls(None if objective.is_classification else ErrorSizes.of(rows, truth, objective))
        shown = decision.shown_to(scorer, rows.predicted)
        found = scorer(truth, shown, rows.weight)
        real = found if final_score is None else final_score
        drawn = model.expected(rows, shown, objective, scorer)[0]
        return replace(model, scores=(found, real, drawn)) if np.isfinite(real + drawn) else model

    def expected(
        self, rows: Unlabelled, shown: np.ndarray, objective: Objective, scorer: Scorer
    ) -> tuple[float, float]:
        """The score of `shown`, and its standard deviation, over the labels `rows` might get."""
        draws = self.sizes.draws(rows, objective) if self.sizes else _classes(rows.predicted)
        scores = np.array([scorer(truth, shown, rows.weight) for truth in draws])
        scores = scores[np.isfinite(scores)]
        if len(scores) < 2:
            return np.nan, np.nan
        value, spread = float(scores.mean()), float(scores.std(ddof=1))
        if not self.scores:
            return value, spread
        # Drawn labels miss the real score by some ratio, which is taken to hold for new rows.
        _, real, drawn = self.scores
        best = scorer.bounds[scorer.greater_is_better]
        if not np.isfinite(best) or drawn == best:
            return value + real - drawn, spread
        ratio = (real - best) / (drawn - best)
        return float(np.clip(best + (value - best) * ratio, *scorer.bounds)), spread * ratio


def _uniforms(rows: int) -> Iterator[np.ndarray]:
    """Each row's draws are evenly spaced, so that their mean settles quickly."""
    start, draws = np.random.default_rng(0).random(rows), int(np.clip(DRAWN_LABELS // rows, *DRAWS))
    return ((start + turn / draws) % 1 for turn in range(draws))


def _classes(probabilities: np.ndarray) -> Iterator[np.ndarray]:
    ends = 1 - probabilities if probabilities.shape[1] == 1 else probabilities.cumsum(1)[:, :-1]
    return ((uniform[:, None] >= ends).sum(axis=1) for uniform in _uniforms(len(ends)))


def _raked(squares: np.ndarray, bins: list[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """A factor per bin of each column, and each row's product of them.

    Each factor is fitted in turn, and shrunk towards 1 by as much as its bin's mean is unsure.
    """
    fitted = np.full(len(squares), squares.mean())
    # A last factor of 1 serves the bins that no row fell in.
    factors = [np.ones(each.max() + 2) for each in bins]
    for _ in range(3 if squares.any() else 0):
        prior = PRIOR * np.mean(np.square(squares / fitted - 1))
        for factor, each in zip(factors, bins, strict=True):
            fitted /= factor[each]
            sizes = np.bincount(each, minlength=len(factor))
            found, expected = (np.bincount(each, v, len(factor)) for v in (squares, fitted))
            ratio = np.divide(found, expected, out=np.ones(len(factor)), where=sizes >= FEWEST_ROWS)
            factor[:] = (sizes * ratio + prior) / (sizes + prior)
            fitted *= factor[each]
    factors[0] *= squares.mean()
    return factors, fitted
