"""The same answer for every row: the score to beat."""

from dataclasses import dataclass

import numpy as np

from holdwater.features.encoding import Features
from holdwater.learners.contract import Algorithm, Fit, Problem
from holdwater.stored import Stored


@dataclass(frozen=True, eq=False)
class Constant(Stored):
    values: np.ndarray

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return np.tile(self.values, (len(matrix), 1))


def fit(problem: Problem) -> Fit:
    return Fit(Constant(problem.train.best_constant))


ALGORITHM = Algorithm(fit, Features(blind=True), monotone=True)
