"""95% intervals for a score and for a paired difference, by a jackknife over independent units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from holdwater.scoring.metric_functions import Weighted
from holdwater.scoring.metrics import Scorer, likeliest
from holdwater.scoring.quantiles import t_quantile
from holdwater.splitting.rule import Rule
from holdwater.splitting.values import Units
from holdwater.summary import Gain, Score

# More units than this are dealt into this many buckets, each left out in turn.
MOST_BUCKETS = 100
# Folds share training rows, so their errors are correlated in a way that resampling cannot see.
OVERLAP_WIDENING = 1.1
UNSEEN_MISTAKES = 2
# The next period's loss lies within this many of its usual steps, together with a share of it
# for changes of a kind that the history has not shown. Both are fitted to real dated tables.
USUAL_STEPS, UNFORESEEN = 1.15, 0.2


class Labelled(Protocol):
    @property
    def target(self) -> np.ndarray: ...
    @property
    def weight(self) -> np.ndarray | None: ...
    @property
    def rule(self) -> Rule: ...


@dataclass(frozen=True, eq=False)
class Evaluator:
    """Scores predictions of one set of rows. `overlapping` if several folds' models made them."""

    scorer: Scorer
    truth: np.ndarray
    weight: np.ndarray | None
    units: Units
    overlapping: bool = False
    # How many different rows there are, if repeated folds scored some more than once.
    rows: int | None = None

    @classmethod
    def of(
        cls, scorer: Scorer, data: Labelled, rows: np.ndarray, overlapping: bool = False
    ) -> "Evaluator":
        weight = None if data.weight is None else data.weight[rows]
        return cls(scorer, data.target[rows], weight, data.rule.take(rows).units(), overlapping)

    def jackknife(self, predicted: np.ndarray) -> tuple[float, np.ndarray]:
        """The score, and the score without each bucket of units."""
        return jackknife(self.scorer.weighted(self.truth, predicted), self.weight, self.units)

    def score(self, predicted: np.ndarray) -> Score:
        return self.score_of(*self.jackknife(predicted))

    def score_of(self, value: float, without: np.ndarray) -> Score:
        low, high = _bounded_interval(value, self.margin(without), self.scorer.bounds, self.units)
        rows, units = self.rows or len(self.truth), self.units
        return Score(self.scorer.name, value, low, high, rows, units.name, units.count)

    def versus(
        self, names: tuple[str, str], predicted: np.ndarray, rival: np.ndarray
    ) -> tuple[Score, Score, Gain]:
        """Both scores, and the paired gain of the first over the second."""
        ours, theirs = self.jackknife(predicted), self.jackknife(rival)
        value, margin = self.scorer.sign * (ours[0] - theirs[0]), self.margin(ours[1] - theirs[1])
        if self.scorer.needs == "labels":
            # Where the two differ on few rows, those may all have gone one way by luck, and the
            # jackknife cannot see a kind of mistake that did not occur.
            margin += UNSEEN_MISTAKES * self._cost_of_a_mistake(predicted, ours[0])
        gain = Gain(*names, value, value - margin, value + margin)
        return self.score_of(*ours), self.score_of(*theirs), gain

    def _cost_of_a_mistake(self, predicted: np.ndarray, value: float) -> float:
        """By how much the score moves if one right answer, of the costliest class, is wrong."""
        labels = likeliest(predicted) if predicted.ndim == 2 else predicted
        right = np.flatnonzero(labels == self.truth)
        classes, firsts = np.unique(self.truth[right], return_index=True)
        costs = [0.0]
        for label, row in zip(classes[:10], right[firsts], strict=False):
            wrong = np.where(np.arange(len(labels)) == row, int(label == 0), labels)
            costs.append(abs(self.scorer(self.truth, wrong, self.weight) - value))
        return float(np.nanmax(costs))

    def margin(self, without: np.ndarray, risk: float = 0.05) -> float:
        return half_width(without, risk) * (OVERLAP_WIDENING if self.overlapping else 1)


def for_next_period(score: Score, periods: Sequence[float], scorer: Scorer) -> Score:
    """With the range to expect next, from the scores of successive periods, for its interval."""
    values, loss = np.array(periods), scorer.shortfall(score.value)
    values = values[np.isfinite(values)]
    if len(values) < 3 or loss == 0 or np.isnan(score.value):
        return score
    # Losses move by factors, where the metric says what a loss of nothing is.
    scaled = (
        values if np.isnan(loss) else np.log([max(scorer.shortfall(v), loss / 5) for v in values])
    )
    steps = USUAL_STEPS * np.sqrt(np.mean(np.diff(scaled) ** 2) / 2)
    if np.isnan(loss):
        ends = score.value + np.array([-1, 1]) * np.hypot(steps, UNFORESEEN * score.value)
    else:
        factors = np.exp(np.array([-1, 1]) * np.hypot(steps, UNFORESEEN))
        ends = score.value + scorer.sign * loss * (1 - factors)
    low, high = np.clip(np.sort(ends), *scorer.bounds).tolist()
    return replace(score, low=low, high=high, next_period=True)


def jackknife(at: Weighted, weight: np.ndarray | None, units: Units) -> tuple[float, np.ndarray]:
    weight = np.ones(len(units.of_row)) if weight is None else weight
    buckets = min(units.count, MOST_BUCKETS if len(weight) <= 20_000 else MOST_BUCKETS // 3)
    bucket = (np.random.default_rng(0).permutation(units.count) % buckets)[units.of_row]
    without = [at(weight * (bucket != left_out)) for left_out in range(buckets) if buckets > 1]
    return at(weight), np.array(without)


def half_width(without: np.ndarray, risk: float = 0.05) -> float:
    """Half an interval that misses with chance `risk`, from leave-one-out values."""
    without = without[np.isfinite(without)]
    count = len(without)
    if count < 2:
        return np.inf
    squares = (without - without.mean()) ** 2
    if not squares.any():
        return 0.0
    # When a few units hold most of the variance, the variance itself is less sure.
    kurtosis = count * ((squares / squares.sum()) ** 2).sum()
    freedom = min(count - 1, 2 * count / max(kurtosis - 1, 1e-9))
    return float(t_quantile(freedom, 1 - risk / 2) * np.sqrt((count - 1) / count * squares.sum()))


def _bounded_interval(
    value: float, margin: float, bounds: tuple[float, float], units: Units
) -> tuple[float, float]:
    """An interval that is symmetric on a scale without bounds: the log or the logit."""
    least, most = bounds
    if not np.isfinite(margin) or np.isnan(value):
        return least, most
    if np.isfinite(least) and np.isfinite(most):
        span = most - least
        share = (value - least) / span
        if not 1e-12 < share < 1 - 1e-12:
            # A perfect record still allows a rate of three in `count`.
            slack = span * min(3 / units.count, 1)
            return max(value - slack, least), min(value + slack, most)
        stretch = np.exp(min(margin / span / (share * (1 - share)), 30))
        odds = share / (1 - share) * np.array([1 / stretch, stretch])
        low, high = least + span * odds / (1 + odds)
        return float(low), float(high)
    edge = least if np.isfinite(least) else most
    if not np.isfinite(edge) or value == edge:
        return max(value - margin, least), min(value + margin, most)
    stretch = np.exp(min(margin / abs(value - edge), 30))
    low, high = sorted(edge + (value - edge) * np.array([1 / stretch, stretch]))
    return float(low), float(high)
