"""Letting totals follow their latest trend, as far as that has paid within the last horizon.

A change of trend is lost in the noise of a small series, but shows in a large total.
"""

from dataclasses import dataclass

import numpy as np

from holdwater.engine.runner import Runner
from holdwater.learners.learner import Learner
from holdwater.series.backtest.fitting import StageResult, fit_candidates, forecast_with
from holdwater.series.data.panel import Origins, Panel, mean_where
from holdwater.series.models.contract import FitInput

TREND = "local_trend"
RIVALS = {
    TREND: Learner("ets", beta=0.2, damping=1.0, calendar=False),
    "usual": Learner("ets", calendar=False),
}
SHARES = (0.0, 0.25, 0.5, 0.75)
MOST_ORIGINS = 8
# Between weeks or days, the run-up to a yearly peak would pass for a trend.
SHORTEST_STEP_IN_DAYS = 20


@dataclass(frozen=True, eq=False)
class LocalTrend:
    panel: Panel
    rivals: StageResult
    runner: Runner

    @classmethod
    def of(cls, fit_input: FitInput, runner: Runner) -> "LocalTrend":
        return cls(fit_input.panel, fit_candidates(RIVALS, fit_input, {}, runner), runner)

    def forecasts(self, origins: Origins) -> dict[str, np.ndarray]:
        return forecast_with(self.rivals, self.panel, origins, self.runner).forecasts

    def share(self, cut: np.ndarray, level_of: np.ndarray) -> float:
        """Judged on the values before each total's `cut`, with every level counting once."""
        panel = self.panel
        back = np.unique(np.linspace(1, panel.horizon, MOST_ORIGINS).astype(int))
        series, at = np.nonzero(cut[:, None] - back > 2 * max(panel.season, 4))
        if not len(series):
            return 0.0
        origins = Origins(series, cut[series] - back[at])
        forecasts, truth = self.forecasts(origins), panel.truth(origins, cut)
        weight = np.nan_to_num(1 / panel.naive_error(cut, 2) / np.bincount(level_of)[level_of])

        def loss(share: float) -> float:
            errors = share * forecasts[TREND] + (1 - share) * forecasts["usual"] - truth
            squares = mean_where(np.nan_to_num(errors) ** 2, ~np.isnan(errors))[:, 0]
            return float(np.sqrt(squares) @ weight[series])

        return min(SHARES, key=loss)
