"""From probabilities to a predicted class."""

from dataclasses import dataclass

import numpy as np

from holdwater.scoring.metric_functions import Weighted, mean_of
from holdwater.scoring.metrics import Scorer
from holdwater.stored import Stored

THRESHOLDS_TRIED = 49
# In standard errors. The best of many thresholds looks about this much better by luck.
CLEAR_SAVING = 2.5


@dataclass(frozen=True)
class Prices(Stored):
    """What each kind of mistake costs."""

    false_positive: float
    false_negative: float

    @property
    def break_even(self) -> float:
        """The probability at which flagging a row costs as much as passing it over."""
        return self.false_positive / (self.false_positive + self.false_negative)

    @property
    def scorer(self) -> Scorer:
        def mean_cost(truth: np.ndarray, labels: np.ndarray) -> Weighted:
            return mean_of(self.of_rows(truth, labels))

        return Scorer("cost", mean_cost, "labels")

    def of_rows(self, truth: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return (truth != labels) * np.where(truth == 1, self.false_negative, self.false_positive)


@dataclass(frozen=True, eq=False)
class Decision(Stored):
    """Of two classes, the positive from `threshold` on; of more, the likeliest times `boost`."""

    threshold: float = 0.5
    boost: np.ndarray | None = None
    prices: Prices | None = None

    def labels(self, probabilities: np.ndarray) -> np.ndarray:
        if probabilities.shape[1] == 1:
            return (probabilities[:, 0] >= self.threshold).astype(np.intp)
        return (probabilities if self.boost is None else probabilities * self.boost).argmax(axis=1)

    def shown_to(self, scorer: Scorer, predicted: np.ndarray) -> np.ndarray:
        return self.labels(predicted) if scorer.needs == "labels" else predicted


def tune_decision(
    scorer: Scorer, truth: np.ndarray, probabilities: np.ndarray, weight: np.ndarray | None
) -> Decision:
    """The decision that scores best on these out-of-fold rows; the plain one wins ties."""
    if scorer.needs != "labels":
        return Decision()
    if probabilities.shape[1] == 1:
        tried = [Decision(threshold) for threshold in _thresholds(truth, probabilities)]
    else:
        prior = np.bincount(truth, weight, probabilities.shape[1]) + 1
        tried = [Decision(boost=prior**-power) for power in (0.25, 0.5, 0.75, 1.0)]
    return max(
        [Decision(), *tried],
        key=lambda decision: scorer.sign * scorer(truth, decision.labels(probabilities), weight),
    )


def cheapest_decision(
    prices: Prices, truth: np.ndarray, probabilities: np.ndarray, weight: np.ndarray
) -> Decision:
    """The break-even threshold, unless another is clearly cheaper on these out-of-fold rows.

    Nothing beats it where probabilities are calibrated, and the cheapest one is a noisy choice.
    """

    def costs(threshold: float) -> np.ndarray:
        return weight * prices.of_rows(truth, Decision(threshold).labels(probabilities))

    cheapest = min(_thresholds(truth, probabilities), key=lambda threshold: costs(threshold).sum())
    saved = costs(prices.break_even) - costs(cheapest)
    is_clear = saved.mean() > CLEAR_SAVING * saved.std() / np.sqrt(len(saved))
    return Decision(cheapest if is_clear else prices.break_even, prices=prices)


def _thresholds(truth: np.ndarray, probabilities: np.ndarray) -> list[float]:
    # Quantiles among the positives too, or a rare class would get few tries.
    shares = np.linspace(0.01, 0.99, THRESHOLDS_TRIED)
    pools = [pool for pool in (probabilities, probabilities[truth == 1]) if len(pool)]
    return np.unique([np.quantile(pool, shares) for pool in pools]).tolist()
