"""Windows of past values and what follows them, and the covariates that go beside them."""

from dataclasses import dataclass

import numpy as np

from holdwater.series.data.panel import Origins, Panel, counting_within, mean_where, ratio
from holdwater.series.models.contract import FitInput, NoWindowsError
from holdwater.stored import Stored

# Covariates reach back this many steps at most, however long the window.
MOST_COVARIATE_LAGS = 12
# A draw lies this power of a uniform share of the way back through its series.
RECENCY = 1.3
MOST_WEIGHT = 10


def usual_lags(panel: Panel) -> int:
    """Several horizons and seasons, as far as the series are long enough to fill them."""
    wanted = max(4 * panel.horizon, 3 * panel.season, 16)
    wanted = max([wanted, *(period for period in panel.seasons if period <= 200)])
    return int(max(min(wanted, np.quantile(panel.lengths, 0.9) * 0.6, 512), 1))


def complete_windows(panel: Panel, cut: np.ndarray, lags: int, gaps: bool = False) -> Origins:
    """Every origin with `lags` values before it and `horizon` after it, all before the cut.

    With `gaps`, some of those before it may be unobserved.
    """
    sizes = np.maximum(cut - lags - panel.horizon + 1, 0)
    origins = Origins(np.repeat(np.arange(len(panel)), sizes), counting_within(sizes) + lags)
    missing = np.append(0, np.cumsum(np.isnan(panel.values)))
    slots = panel.starts[origins.series] + origins.known
    return origins.take(missing[slots + panel.horizon] == missing[slots - lags * (not gaps)])


class Sampler:
    """Draws training origins. Series count about equally, and their later steps more."""

    def __init__(self, fit_input: FitInput, lags: int) -> None:
        self.cut, self.power = fit_input.cut, 1 if fit_input.absolute else 2
        self.scale = fit_input.panel.naive_error(fit_input.cut, self.power)
        self.least = np.maximum(np.minimum(lags // 4, fit_input.cut // 3), 3)
        self.sizes = np.where(self.scale > 0, np.maximum(fit_input.cut - self.least, 0), 0)
        if not self.sizes.any():
            raise NoWindowsError
        self.probabilities = np.cumsum(np.sqrt(self.sizes))
        self.random = np.random.default_rng([fit_input.seed, int(fit_input.cut.sum())])

    @property
    def count(self) -> int:
        return int(self.sizes.sum())

    def draw(self, count: int) -> Origins:
        series = np.searchsorted(
            self.probabilities, self.random.random(count) * self.probabilities[-1], "right"
        )
        back = self.random.random(count) ** RECENCY * self.sizes[series]
        return Origins(series, self.cut[series] - 1 - back.astype(int))

    def targets(
        self, origins: Origins, truth: np.ndarray, level: np.ndarray, size: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The truth on its window's scale, and weights that put errors back on its series'."""
        targets = ratio(truth - level, size)
        weight = np.minimum(size / self.scale[origins.series, None], MOST_WEIGHT) ** self.power
        unseen = np.isnan(truth)
        targets[unseen] = 0
        return targets, weight * ~unseen


@dataclass(frozen=True, eq=False)
class Scaled:
    """Windows, each on a scale that comes from its own values. `level` and `size` are columns."""

    values: np.ndarray
    real: np.ndarray
    level: np.ndarray
    size: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, real: np.ndarray, recent: int) -> "Scaled":
        """The level is the mean of the `recent` last values."""
        level = mean_where(values[:, -recent:], real[:, -recent:])
        values = values - level
        values *= real
        size = ratio(np.abs(values).sum(axis=1, keepdims=True), real.sum(axis=1, keepdims=True))
        size[size < 1e-12 * np.abs(level)] = 0
        values *= ratio(np.ones(1), size)
        return cls(values, real, level, size)

    @property
    def traits(self) -> np.ndarray:
        """What scaling hides: how far away zero is, and how much of the window is real."""
        distance = np.arcsinh(ratio(self.level, self.size)) / 2
        return np.hstack([distance, self.real.mean(axis=1, keepdims=True)])


def covariate_windows(panel: Panel, origins: Origins, lags: int) -> np.ndarray:
    """Known covariates around the origin, the others before it, and then the static ones."""
    back = min(lags, MOST_COVARIATE_LAGS)
    parts = [
        source[panel.slots(origins, -back, stop)].reshape(len(origins), -1)
        for source, stop in ((panel.future, panel.horizon), (panel.past, 0))
        if source.shape[1]
    ]
    return np.hstack([*parts, panel.static[origins.series]])


def covariate_terms(names: dict[str, list[str]], lags: int, horizon: int) -> list[str]:
    """What `covariate_windows` holds, from each role's column names."""
    back = [f"lag_{lag}" for lag in range(min(lags, MOST_COVARIATE_LAGS), 0, -1)]
    steps = [f"step_{step + 1}" for step in range(horizon)]
    terms = [f"{name} {when}" for when in back + steps for name in names["future"]]
    return terms + [f"{name} {when}" for when in back for name in names["past"]] + names["static"]


@dataclass(frozen=True, eq=False)
class Standardiser(Stored):
    """Standardises columns as they were in the training windows. A missing value becomes 0."""

    centre: np.ndarray
    inverse: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray) -> "Standardiser":
        present, matrix = ~np.isnan(matrix), np.nan_to_num(matrix)
        centre = mean_where(matrix, present, axis=0)
        spread = np.sqrt(mean_where((matrix - centre) ** 2, present, axis=0))
        return cls(centre, ratio(np.ones(1), spread * (spread > 1e-9 * np.abs(centre))))

    def apply(self, matrix: np.ndarray) -> np.ndarray:
        return np.nan_to_num((matrix - self.centre) * self.inverse, copy=False)
