"""Any learner on series without their calendar effects and shocks, which it need not learn."""

from dataclasses import dataclass, replace

import numpy as np

from holdwater.series.data.panel import Origins, Panel
from holdwater.series.effects.estimate import effects_of
from holdwater.series.models.contract import FitInput, Forecaster, SeriesAlgorithm
from holdwater.stored import Stored


@dataclass(frozen=True, eq=False)
class CalendarAdjusted(Stored):
    """The effects are estimated from the history that it is given, so it stores none."""

    inner: Forecaster
    # Whether the learner sees logarithms, which suits a median, or values, which suit a mean.
    logs: bool
    # Whether it also sees the covariates known ahead, whose effects are already taken out.
    covariates: bool

    def reach(self, panel: Panel) -> int:
        return self.inner.reach(panel)

    def predict(self, panel: Panel, origins: Origins) -> np.ndarray:
        effects, series = effects_of(panel), origins.series[:, None]
        forecasts = self.inner.predict(adjusted_panel(panel, self.logs, self.covariates), origins)
        if self.logs:
            natural = effects.natural(forecasts + LOG_SHIFT, series)
            forecasts = np.where(effects.offset[series] > 0, natural, forecasts)
        slots = panel.slots(origins, 0, panel.horizon)
        forecasts = effects.moved(forecasts, series, effects.total(slots))
        return np.where(effects.closed[slots], 0, forecasts)


# Keeps logarithms below zero, where learners take a season to add and not to multiply.
LOG_SHIFT = 10


def adjusted_panel(panel: Panel, logs: bool, covariates: bool = False) -> Panel:
    def without_effects() -> np.ndarray:
        effects = effects_of(panel)
        series = np.repeat(np.arange(len(panel), dtype=np.int32), panel.lengths + panel.horizon)
        values = np.where(effects.logs[series], np.maximum(panel.values, 0), panel.values)
        values = effects.moved(values, series, effects.realigned - effects.total(slice(None)))
        if logs:
            values = np.where(
                effects.offset[series] > 0, effects.working(values, series) - LOG_SHIFT, values
            )
        values[effects.closed | effects.spoilt] = np.nan
        return _with_first_values(values, panel)

    def adjusted() -> Panel:
        values = panel.once(("adjusted values", logs), without_effects)
        future = panel.future if covariates else panel.future[:, :0]
        return replace(
            panel, values=values, future=future, training=panel.training or panel, adjusted=True
        )

    return panel.once(("adjusted", logs, covariates), adjusted)


def _with_first_values(values: np.ndarray, panel: Panel) -> np.ndarray:
    """A series starts with a value, from which its gaps are filled."""
    lacking = panel.starts[np.isnan(values[panel.starts]) & ~np.isnan(panel.values[panel.starts])]
    if len(lacking):
        seen = np.flatnonzero(~np.isnan(values))
        values[lacking] = values[seen[np.searchsorted(seen, lacking)]]
    return values


def fit_adjusted(algorithm: SeriesAlgorithm, fit_input: FitInput) -> CalendarAdjusted:
    earlier, logs = fit_input.earlier, fit_input.absolute and algorithm.logs
    panel = adjusted_panel(fit_input.panel, logs, algorithm.nonlinear)
    inner = algorithm.fit(replace(fit_input, panel=panel, earlier=earlier and earlier.inner))
    return CalendarAdjusted(inner, logs, algorithm.nonlinear)
