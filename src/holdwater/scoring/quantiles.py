"""Quantiles of t and chi-square. Importing SciPy for them would be much of a small run's time."""

from statistics import NormalDist
from typing import Any

import numpy as np

POINTS = 4_001


def t_quantile(freedom: float, probability: Any) -> Any:
    """To three digits or more, for one degree of freedom or more."""
    # As an angle, arctan(t / sqrt(freedom)), the density is a power of the cosine.
    widest = min(np.pi / 2, 8 / np.sqrt(freedom))
    angles = np.linspace(-widest, widest, POINTS)
    density = np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1)
    below = np.append(0, np.cumsum(density)) / density.sum()
    return np.sqrt(freedom) * np.tan(np.interp(probability, below, angles))


def chi_square_limit(freedom: int, risk: float) -> float:
    """What is exceeded with that chance, by Wilson and Hilferty's nearly normal cube root."""
    variance = 2 / (9 * freedom)
    return freedom * (1 - variance - NormalDist().inv_cdf(risk) * variance**0.5) ** 3
