"""Intervals for totals, from the errors of the totals themselves."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from holdwater.series.backtest.evaluation import BacktestFold
from holdwater.series.backtest.intervals import Distribution, IntervalModel
from holdwater.series.backtest.run import Backtest
from holdwater.series.data.panel import Origins, ratio
from holdwater.series.planning.aggregates import Aggregates
from holdwater.series.planning.sums import few_periods
from holdwater.stored import Stored

# The top levels have few errors to go by, so their word is taken only in part.
TRUST = 0.7
# Common shocks are rare, so a calm backtest may narrow the large totals only a little.
SLOPES = (-0.05, 0.2)


@dataclass(frozen=True, eq=False)
class TotalsSpread(Stored):
    """What the parts have in common weighs more in a larger total, so widths vary with its size."""

    steps: IntervalModel
    # A width is multiplied by (parts / usual_parts) ** slope.
    usual_parts: float
    slope: float

    @classmethod
    def fit(
        cls,
        run: Backtest,
        folds: Mapping[str, BacktestFold],
        aggregates: Aggregates,
        level_of: np.ndarray,
    ) -> "TotalsSpread":
        steps = IntervalModel.fit([fold.errors(run.blend(name)) for name, fold in folds.items()])
        steps = replace(steps, shape=steps.shape * few_periods([*folds.values()]))
        sizes, counts = np.zeros(len(level_of)), np.zeros(len(level_of))
        for name, fold in folds.items():
            own = fold.distribution(run.blend(name), steps)
            errors = np.minimum(ratio(np.abs(fold.truth - own.forecasts), own.scale, np.nan), 10)
            np.add.at(sizes, fold.stage.origins.series, np.nansum(errors, axis=1))
            np.add.at(counts, fold.stage.origins.series, np.sum(~np.isnan(errors), axis=1))
        logs = np.log(aggregates.summing.sum(axis=1))
        size, count, log = (np.bincount(level_of, each) for each in (sizes, counts, logs * counts))
        if not (seen := size > 0).any():
            return cls(steps, 1.0, 0.0)
        # A line through all the totals' mean, on which each level has the same pull.
        centre, usual = log.sum() / count.sum(), size.sum() / count.sum()
        x, y = log[seen] / count[seen] - centre, np.log(size[seen] / count[seen] / usual)
        slope = np.clip(TRUST * (x @ y) / (x @ x + 1), *SLOPES)
        return cls(steps, float(np.exp(centre)), float(slope))

    def widened(self, own: Distribution, aggregates: Aggregates, origins: Origins) -> Distribution:
        factor = (aggregates.summing.sum(axis=1) / self.usual_parts) ** self.slope
        return replace(own, unit=own.unit * factor[origins.series, None])

    def ahead(self, aggregates: Aggregates, forecasts: np.ndarray) -> Distribution:
        panel = aggregates.panel
        return self.widened(self.steps.at(panel, panel.ends, forecasts), aggregates, panel.ends)
