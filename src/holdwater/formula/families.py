"""The likelihoods that a formula may be fitted by, each as a function of the linear predictor."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from holdwater.errors import HoldwaterError, did_you_mean
from holdwater.scoring.links import exponential, to_probabilities
from holdwater.scoring.metric_functions import unit_deviance

# The families that a user may name, all with a log link, and the metric that suits each.
METRIC_OF_FAMILY = {"poisson": "poisson", "gamma": "gamma", "negative_binomial": "poisson"}


def family_name(given: object) -> str:
    name = str(given).strip().lower().replace("-", "_").replace(" ", "_")
    if name not in METRIC_OF_FAMILY:
        raise HoldwaterError(f"No family {given!r}. {did_you_mean(given, METRIC_OF_FAMILY)}")
    return name


class Family:
    """`slope` and `curvature` are a row's log likelihood's first and negated second derivative."""

    def mean(self, scores: np.ndarray) -> np.ndarray:
        return exponential(scores)

    def start(self, y: np.ndarray) -> np.ndarray:
        return np.log((y + y.mean()) / 2)

    def derivatives(self, y: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def log_likelihood(self, y: np.ndarray, mean: np.ndarray, scale: Any) -> np.ndarray:
        """`scale` is each row's dispersion, which only the gamma has."""
        raise NotImplementedError


class Logit(Family):
    def mean(self, scores: np.ndarray) -> np.ndarray:
        return to_probabilities(scores[:, None])[:, 0]

    def start(self, y: np.ndarray) -> np.ndarray:
        return np.zeros(len(y))

    def derivatives(self, y: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return y - mean, mean * (1 - mean)

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return -2 * np.log(np.where(y == 1, mean, 1 - mean))

    def log_likelihood(self, y: np.ndarray, mean: np.ndarray, scale: Any) -> np.ndarray:
        return -self.deviance(y, mean) / 2


class Poisson(Family):
    def derivatives(self, y: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return y - mean, mean

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return unit_deviance(y, mean, 1)

    def log_likelihood(self, y: np.ndarray, mean: np.ndarray, scale: Any) -> np.ndarray:
        from scipy.special import gammaln

        return y * np.log(mean) - mean - gammaln(y + 1)


class Gamma(Family):
    def derivatives(self, y: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return y / mean - 1, y / mean

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return unit_deviance(y, mean, 2)

    def log_likelihood(self, y: np.ndarray, mean: np.ndarray, scale: Any) -> np.ndarray:
        from scipy.special import gammaln

        ratio = y / mean / scale
        return np.log(ratio) / scale - ratio - np.log(y) - gammaln(1 / scale)


@dataclass(frozen=True)
class NegativeBinomial(Family):
    """Counts whose variance is `mean + mean² / size`."""

    size: float

    def derivatives(self, y: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        share = self.size / (self.size + mean)
        return share * (y - mean), share * mean * (self.size + y) / (self.size + mean)

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        from scipy.special import xlogy

        beyond = (y + self.size) * np.log1p((y - mean) / (mean + self.size))
        return 2 * (xlogy(y, y / mean) - beyond)

    def log_likelihood(self, y: np.ndarray, mean: np.ndarray, scale: Any) -> np.ndarray:
        from scipy.special import gammaln

        ways = gammaln(y + self.size) - gammaln(self.size) - gammaln(y + 1)
        return ways - self.size * np.log1p(mean / self.size) + y * np.log(mean / (self.size + mean))

    def size_slope(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        from scipy.special import digamma

        ways = digamma(y + self.size) - digamma(self.size)
        return ways - np.log1p(mean / self.size) + (mean - y) / (self.size + mean)

    def size_curvatures(self, y: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In the size twice, and in the size and the score."""
        from scipy.special import polygamma

        ways, total = polygamma(1, self.size) - polygamma(1, y + self.size), self.size + mean
        twice = ways - mean / (self.size * total) + (mean - y) / total**2
        return twice, mean * (mean - y) / total**2
