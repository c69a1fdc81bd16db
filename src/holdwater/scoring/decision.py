"""From probabilities to a predicted class."""

from dataclasses import dataclass

import numpy as np

from holdwater.scoring.metrics import Scorer
from holdwater.stored import Stored

THRESHOLDS_TRIED = 49


@dataclass(frozen=True, eq=False)
class Decision(Stored):
    """Of two classes, the positive from `threshold` on; of more, the likeliest times `boost`."""

    threshold: float = 0.5
    boost: np.ndarray | None = None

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
        # Quantiles among the positives too, or a rare class would get few tries.
        shares = np.linspace(0.01, 0.99, THRESHOLDS_TRIED)
        pools = [pool for pool in (probabilities, probabilities[truth == 1]) if len(pool)]
        thresholds = np.unique([np.quantile(pool, shares) for pool in pools])
        tried = [Decision(float(threshold)) for threshold in thresholds]
    else:
        prior = np.bincount(truth, weight, probabilities.shape[1]) + 1
        tried = [Decision(boost=prior**-power) for power in (0.25, 0.5, 0.75, 1.0)]
    return max(
        [Decision(), *tried],
        key=lambda decision: scorer.sign * scorer(truth, decision.labels(probabilities), weight),
    )
