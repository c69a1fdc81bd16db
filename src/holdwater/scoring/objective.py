"""What is learned: the shape of predictions, their scale and their loss."""

from dataclasses import dataclass

import numpy as np

from holdwater.stored import Stored


@dataclass(frozen=True)
class Objective(Stored):
    """What is learned. Predictions have one column, or one per class if there are over two."""

    classes: int = 0
    loss: str = "squared"

    @property
    def is_classification(self) -> bool:
        return self.classes > 0

    @property
    def is_binary(self) -> bool:
        return self.classes == 2

    @property
    def width(self) -> int:
        return self.classes if self.classes > 2 else 1

    @property
    def absolute(self) -> bool:
        return self.loss in ("absolute", "relative")

    def working(self, target: np.ndarray) -> np.ndarray:
        """The scale on which learners fit and blends average."""
        return np.log1p(target) if self.loss == "log" else target

    def natural(self, values: np.ndarray) -> np.ndarray:
        return np.expm1(np.clip(values, 0, 700)) if self.loss == "log" else values
