"""Negative binomial quantiles for small counts, whose errors are far from symmetric."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from holdwater.stored import Stored

FEWEST_FITTED, MOST_FITTED = 50, 4_000
MOST_COUNT = 2_000
LEAST_MEAN = 1e-4
# The values that are tried for each of CountModel's fields, in their order.
CHOICES = ((0.02, 0.1, 0.3), (0.0, 0.5, 1.0, 1.5), (0.01, 0.1, 0.3, 0.8))


@dataclass(frozen=True, eq=False)
class CountCells:
    """For each value: its forecast, its series' usual value, and its recent variance per mean."""

    forecast: np.ndarray
    usual: np.ndarray
    dispersion: np.ndarray


@dataclass(frozen=True)
class CountModel(Stored):
    # The usual value's share in the mean, since an item that has stopped selling may start again.
    revival: float = 0.1
    # How much of a series' excess over Poisson's variance carries on.
    persistence: float = 1.0
    # The variance of the mean itself, over its square.
    uncertainty: float = 0.1

    @classmethod
    def fit(cls, cells: CountCells, truth: np.ndarray) -> "CountModel":
        """The likeliest of a few."""
        if len(truth) < FEWEST_FITTED:
            return cls()
        from scipy.special import gammaln

        some = np.random.default_rng(0).permutation(len(truth))[:MOST_FITTED]
        cells = CountCells(cells.forecast[some], cells.usual[some], cells.dispersion[some])
        counts = np.maximum(truth[some], 0)

        def likelihood(model: CountModel) -> float:
            size, chance = model.parameters(cells)
            ways = gammaln(counts + size) - gammaln(size)
            return float(np.sum(ways + size * np.log(chance) + counts * np.log1p(-chance)))

        return max((cls(*each) for each in product(*CHOICES)), key=likelihood)

    def parameters(self, cells: CountCells) -> tuple[np.ndarray, np.ndarray]:
        """The number of successes and the chance of each, as scipy.stats.nbinom takes them."""
        mean = cells.forecast + self.revival * np.maximum(cells.usual - cells.forecast, 0)
        mean = np.maximum(mean, LEAST_MEAN)
        excess = self.persistence * np.maximum(cells.dispersion - 1, 0) + self.uncertainty * mean
        return mean / excess, 1 / (1 + excess)

    def quantiles(self, cells: CountCells, probabilities: Sequence[float]) -> np.ndarray:
        """A row per probability."""
        size, chance = self.parameters(cells)
        wanted = np.array(probabilities)[:, None]
        found, open_ = np.zeros((len(wanted), len(size))), np.arange(len(size))
        total = mass = chance**size
        for count in range(MOST_COUNT):
            short = total < wanted
            found[:, open_] += short
            if not (left := short.any(axis=0)).any():
                break
            open_, size, chance = open_[left], size[left], chance[left]
            mass = mass[left] * (count + size) / (count + 1) * (1 - chance)
            total = total[left] + mass
        return found
