"""Predictors of a positive mean, whose parts add up on the log scale."""

from dataclasses import dataclass

import numpy as np

from holdwater.features.training import Training
from holdwater.learners.contract import Predictor
from holdwater.scoring.links import exponential
from holdwater.stored import Stored


@dataclass(frozen=True, eq=False)
class LogLink(Stored):
    scores: Predictor
    # The prediction for a score of 0.
    unit: float
    # A straight line on the log scale runs away on a row far from the others.
    most: float

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        scores = np.asarray(self.scores.predict(matrix), dtype=float)
        return np.minimum(self.unit * exponential(scores), self.most)


def with_log_link(scores: Predictor, train: Training) -> LogLink:
    """For scores that were fitted to the standardised target."""
    most = 4 * 2 ** np.ceil(np.log2(train.y.max()))
    return LogLink(scores, float(train.y.mean()), float(most))
