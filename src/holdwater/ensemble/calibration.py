"""Sharpening or softening probabilities, where out-of-fold rows show that it helps."""

from dataclasses import dataclass

import numpy as np

from holdwater.scoring.links import cross_entropy, to_probabilities, to_scores
from holdwater.stored import Stored

# A gain in log likelihood that two free numbers rarely reach by luck.
LEAST_GAIN = 4.0
MOST_ROWS = 20_000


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
    from scipy.optimize import minimize

    step = -(-len(outputs) // MOST_ROWS)
    scores, outputs, weight = to_scores(probabilities[::step]), outputs[::step], weight[::step]
    # Rows of one group are one piece of evidence, not many.
    weight = weight / weight.sum() * min(len(weight), 5 * units)

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        moved = line[0] * scores + line[1]
        gradient = (to_probabilities(moved) - outputs) * weight[:, None]
        return cross_entropy(moved, outputs, weight), np.array(
            [(gradient * scores).sum(), gradient.sum()]
        )

    plain = np.array([1.0, 0.0])
    best = minimize(loss, plain, jac=True, bounds=[(0.02, 3), (-10, 10)], options={"ftol": 1e-6})
    return Calibration(*best.x.tolist()) if loss(plain)[0] - best.fun > LEAST_GAIN else None
