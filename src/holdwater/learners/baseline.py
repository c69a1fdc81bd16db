"""The same answer for every row: the score to beat."""

from dataclasses import dataclass

import numpy as np

from holdwater.features.encoding import Features
from holdwater.features.training import Training
from holdwater.learners.contract import Algorithm, Fit, Problem
from holdwater.stored import Stored


@dataclass(frozen=True, eq=False)
class Constant(Stored):
    values: np.ndarray

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return np.tile(self.values, (len(matrix), 1))


def best_constant(train: Training) -> np.ndarray:
    weight = train.importance
    if train.objective.absolute:
        return np.quantile(train.y, [0.5], weights=weight, method="inverted_cdf")
    mean = np.average(train.outputs, axis=0, weights=weight)
    if not train.objective.classes:
        return mean
    # Half a row of every class, so that one unseen in training is not called impossible.
    return (mean * len(train) + 0.5) / (len(train) + 0.5 * train.objective.classes)


def fit(problem: Problem) -> Fit:
    return Fit(Constant(best_constant(problem.train)))


ALGORITHM = Algorithm(fit, Features(blind=True))
