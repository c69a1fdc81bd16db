"""Moving the forecasts of series towards those of their totals, so that all of them add up.

This is weighted least squares (Hyndman and others, 2011), solved in the space of the totals, where
the system is small and sparse.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from holdwater.series.data.panel import Origins, Panel, mean_where
from holdwater.series.planning.aggregates import Aggregates

# How much more a total is trusted than the sum of its n parts: n to this power. None is plain
# bottom-up.
POWERS = (1.0, 0.0, None)
# A backtest is short, and trusting the totals seldom hurts, so less trust must win by this much.
HANDICAPS = (1.0, 1.01, 1.02)


@dataclass(frozen=True, eq=False)
class Unreconciled:
    """The forecasts of the series and of their totals, each from its own models."""

    aggregates: Aggregates
    panel: Panel
    origins: Origins
    forecasts: np.ndarray
    total_origins: Origins
    total_forecasts: np.ndarray

    def reconciled(self, power: float | None) -> tuple[np.ndarray, np.ndarray]:
        """The series' forecasts, and their sums at the totals' origins."""
        parts, sums = self.forecasts.copy(), np.zeros_like(self.total_forecasts)
        ago, theirs = self.aggregates.ago(self.origins), self.total_origins
        total_ago = self.aggregates.panel.lengths[theirs.series] - theirs.known
        for back in np.unique(total_ago):
            rows, totals = np.flatnonzero(ago == back), np.flatnonzero(total_ago == back)
            origins = self.origins.take(rows)
            summing = self.aggregates.summing[theirs.series[totals]][:, origins.series]
            if power is not None:
                gaps = self.total_forecasts[totals] - summing @ parts[rows]
                moved = parts[rows] + _shared(gaps, summing, self._variances(origins), power)
                # Nothing is added where nothing is expected, as on a closed day.
                moved[parts[rows] == 0] = 0
                parts[rows] = np.maximum(moved, self.panel.floor(origins))
            sums[totals] = summing @ parts[rows]
        return parts, sums

    def _variances(self, origins: Origins) -> np.ndarray:
        """From the latest changes, so that a series with no backtest has one too."""
        season = self.panel.season
        values, real = self.panel.history(origins, max(3 * season, 24) + self.panel.horizon)
        steps, seasons = (
            mean_where((values[:, lag:] - values[:, :-lag]) ** 2, real[:, :-lag])[:, 0]
            for lag in (1, season)
        )
        variances = np.where(seasons > 0, np.minimum(steps, seasons), steps)
        return variances / (variances.mean() or 1) + 1e-9


def _shared(gaps: np.ndarray, summing: Any, variances: np.ndarray, power: float) -> np.ndarray:
    """Each series' share of the gaps between the totals' own forecasts and their parts' sums."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import splu

    weighted = summing @ diags_array(variances)
    own = (summing @ variances) / np.maximum(summing.sum(axis=1), 1) ** power + 1e-12
    system = (weighted @ summing.T + diags_array(own)).tocsc()
    # It is positive definite, so needs no pivoting, which would fill it in.
    factors = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return weighted.T @ factors.solve(gaps)
