"""Sharpening or softening probabilities, where out-of-fold rows show that it helps."""

from dataclasses import dataclass

import numpy as np

from holdwater.scoring.links import cross_entropy, to_probabilities, to_scores
from holdwater.stored import Stored

# A gain in log likelihood that two free numbers rarely reach by luck.
LEAST_GAIN = 4.0
MOST_ROWS, MOST_STEPS = 20_000, 20
# The least slope and shift, and the greatest.
BOUNDS = (0.02, -10), (3, 10)


@dataclass(frozen=True)
class Calibration(Stored):
    """A line through the log odds. The slope is positive, so the ranking of rows is kept."""

    slope: float
    shift: float

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        return to_probabilities(self.slope * to_scores(probabilities) + self.shift)


def calibrate(
    probabilities: np.ndarray, outputs: np.ndarray, weight: np.ndarray, units: int
) -> Calibration | None:
    step = -(-len(outputs) // MOST_ROWS)
    scores, outputs, weight = to_scores(probabilities[::step]), outputs[::step], weight[::step]
    # Rows of one group are one piece of evidence, not many.
    weight = weight / weight.sum() * min(len(weight), 5 * units)

    def loss(line: np.ndarray) -> float:
        return cross_entropy(line[0] * scores + line[1], outputs, weight)

    def newton_step(line: np.ndarray) -> np.ndarray:
        predicted = to_probabilities(line[0] * scores + line[1])
        terms = np.array([scores, np.ones_like(scores)])
        means = (terms * predicted).sum(axis=2)
        curvature = np.einsum("arc,brc->ab", terms * predicted * weight[:, None], terms)
        curvature -= (means * weight) @ means.T
        gradient = (terms * (predicted - outputs)).sum(axis=2) @ weight
        # Among several classes a shift changes nothing, and so has no curvature.
        return np.linalg.solve(curvature + 1e-6 * np.eye(2), gradient)

    line = plain = np.array([1.0, 0.0])
    best = loss(line)
    for _ in range(MOST_STEPS):
        change = newton_step(line)
        tried = (np.clip(line - change / 2**halved, *BOUNDS) for halved in range(12))
        better = next((each for each in tried if loss(each) < best - 1e-3), None)
        if better is None:
            break
        line, best = better, loss(better)
    return Calibration(*line.tolist()) if loss(plain) - best > LEAST_GAIN else None
