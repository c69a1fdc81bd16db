"""Many candidates on the same rows: who is tied with the best, and what the best truly scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

import numpy as np

from holdwater.scoring.intervals import Evaluator
from holdwater.summary import Score

RESAMPLES = 2_000


@dataclass(frozen=True, eq=False)
class Standings:
    evaluator: Evaluator
    values: np.ndarray
    # Per candidate, its score without each bucket of units.
    without: np.ndarray

    @classmethod
    def of(
        cls, evaluator: Evaluator, jackknives: Sequence[tuple[float, np.ndarray]]
    ) -> "Standings":
        return cls(evaluator, *(np.array(part) for part in zip(*jackknives, strict=True)))

    @property
    def best(self) -> int:
        return int(np.argmax(np.nan_to_num(self.evaluator.scorer.sign * self.values, nan=-np.inf)))

    def score(self, at: int) -> Score:
        return self.evaluator.score_of(float(self.values[at]), self.without[at])

    def behind(self, at: int) -> tuple[float, float, float]:
        """How much worse than the best, with an interval that holds for all pairs at once.

        All pairs, because any candidate might have come out on top.
        """
        gap = float(self.evaluator.scorer.sign * (self.values[self.best] - self.values[at]))
        if abs(gap) <= 1e-10 * abs(self.values[at]):
            return 0.0, 0.0, 0.0
        risk = 0.05 / comb(len(self.values), 2)
        margin = self.evaluator.margin(self.without[self.best] - self.without[at], risk)
        return gap, gap - margin, gap + margin

    def unflattered(self) -> Score:
        """The best's score, as choosing on some units and scoring on the rest would have it."""
        value, without = (
            float(self.values[self.best]),
            self.without[:, np.isfinite(self.without).all(axis=0)],
        )
        buckets, sign = without.shape[1], self.evaluator.scorer.sign
        if buckets > 1:
            # Pseudo-values: each bucket's own score, as far as the metric is linear.
            own = self.values[:, None] - (buckets - 1) * (without - without.mean(axis=1)[:, None])
            draws = np.random.default_rng(0).multinomial(
                buckets, [1 / buckets] * buckets, RESAMPLES
            )
            chosen, unseen = np.argmax(sign * own @ draws.T, axis=0), draws == 0
            luck = ((own[self.best] - own[chosen]) * unseen).sum() / unseen.sum()
            value = float(
                np.clip(value - sign * max(sign * luck, 0), *self.evaluator.scorer.bounds)
            )
        return self.evaluator.score_of(value, self.without[self.best])
