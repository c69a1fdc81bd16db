"""Table learners on windows: one row for each origin and step ahead, shared across series."""

from dataclasses import dataclass

import numpy as np

from holdwater.features.inputs import Inputs
from holdwater.features.training import Training
from holdwater.learners.member import Member
from holdwater.scoring.objective import Objective
from holdwater.series.data.panel import Origins, Panel, mean_where
from holdwater.series.models.contract import FitInput, NoWindowsError
from holdwater.series.models.windows import Sampler, Scaled
from holdwater.splitting.rule import Rule
from holdwater.stored import Stored

MOST_ROWS = 60_000
# Older lags enter only at the phase of the step that is forecast.
MOST_LAGS = 32
CYCLES = 3
COVARIATE_LAGS = 4


@dataclass(frozen=True, eq=False)
class TabularForecaster(Stored):
    lags: int
    member: Member
    # What the fit tuned for itself, such as its rounds, for the next cut-off to reuse.
    found: dict[str, float]

    def reach(self, panel: Panel) -> int:
        return self.lags * panel.horizon

    def predict(self, panel: Panel, origins: Origins) -> np.ndarray:
        repeated = origins.take(np.repeat(np.arange(len(origins)), panel.horizon))
        steps = np.tile(np.arange(panel.horizon), len(origins))
        window, matrix = _rows(panel, repeated, steps, self.lags)
        forecasts = window.level + window.size * self.member.predict(Inputs.of(matrix))
        return forecasts.reshape(len(origins), panel.horizon)


def window_table(fit_input: FitInput) -> Training:
    panel, sampler = fit_input.panel, Sampler(fit_input, fit_input.lags)
    origins = sampler.draw(min(sampler.count * min(panel.horizon, 8) * 2, MOST_ROWS))
    steps = sampler.random.integers(panel.horizon, size=len(origins))
    slots = panel.starts[origins.series] + origins.known + steps
    # How long before the cut each target lies, which also orders the learner's own holdout.
    age = fit_input.cut[origins.series] - origins.known - steps
    rows = np.unique(slots * panel.horizon + steps, return_index=True)[1]
    rows = rows[(age[rows] > 0) & ~np.isnan(panel.values[slots[rows]])]
    if not len(rows):
        raise NoWindowsError
    origins, truth = origins.take(rows), panel.values[slots[rows], None]
    window, matrix = _rows(panel, origins, steps[rows], fit_input.lags)
    target, weight = (
        each[:, 0] for each in sampler.targets(origins, truth, window.level, window.size)
    )
    objective = Objective(loss="absolute" if fit_input.absolute else "squared")
    rule = Rule(len(rows), time=-age[rows].astype(float))
    table = Training(Inputs.of(matrix), target, weight, rule, objective, fit_input.seed)
    if np.count_nonzero(weight) < 2:
        raise NoWindowsError
    return table.take(np.flatnonzero(weight > 0))


def _rows(
    panel: Panel, origins: Origins, steps: np.ndarray, lags: int
) -> tuple[Scaled, np.ndarray]:
    window = Scaled.of(*panel.history(origins, lags), max(panel.season, lags // 2))
    rows, values = np.arange(len(origins))[:, None], np.where(window.real, window.values, np.nan)
    parts = [values[:, -MOST_LAGS:], window.traits, steps[:, None]]
    parts += [mean_where(window.values[:, -3:], window.real[:, -3:])]
    for period in (period for period in panel.seasons if 1 < period <= lags):
        back = np.arange(lags - period, -1, -period) + (steps % period)[:, None]
        typical = mean_where(window.values[rows, back], window.real[rows, back])
        parts += [values[rows, back[:, :CYCLES]], typical]
    target = panel.starts[origins.series] + origins.known + steps
    recent = panel.slots(origins, -min(lags, COVARIATE_LAGS), 0)
    parts += [panel.calendar[target], panel.static[origins.series]]
    parts += [panel.past[recent].reshape(len(origins), -1)]
    if panel.future.shape[1]:
        past = panel.future[panel.slots(origins, -min(lags, MOST_LAGS), 0)]
        usual = mean_where(np.nan_to_num(past), ~np.isnan(past))[:, 0]
        parts += [panel.future[target], panel.future[target] - usual, panel.future[target - 1]]
    return window, np.hstack(parts)
