"""Everything that a forecast model's file holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from holdwater.learners.learner import Learner
from holdwater.series.backtest.intervals import IntervalModel, Spread
from holdwater.series.data.calendar import Holidays
from holdwater.series.data.layout import SeriesLayout
from holdwater.series.models.contract import Forecaster
from holdwater.series.models.linear import Autoregression
from holdwater.series.planning.issued import Issued
from holdwater.series.planning.sums import SumErrors
from holdwater.series.planning.totals import FittedTotals
from holdwater.series.summary import ForecastSummary
from holdwater.stored import Stored


@dataclass(frozen=True, eq=False)
class FittedForecast(Stored):
    layout: SeriesLayout
    members: dict[str, Forecaster]
    weights: dict[str, float]
    spread: Spread
    quantiles: tuple[float, ...]
    # The series that it was fitted on, in order.
    keys: tuple[str, ...]
    summary: ForecastSummary
    holidays: Holidays | None = None
    # For each of those series, the grid position of the first step that the fit did not see.
    ends: np.ndarray | None = None
    # For a refit: the options that were given, and the candidates if they were named.
    settings: dict[str, Any] = field(default_factory=dict)
    learners: dict[str, Learner] | None = None
    sums: SumErrors | None = None
    totals: FittedTotals | None = None
    # The latest forecast that the model made.
    issued: Issued | None = None

    @property
    def adjusted(self) -> bool:
        """Whether its forecasts make use of the panel's effects."""
        return isinstance(self.spread, IntervalModel) and self.spread.adjusted


def lagged_member(members: Mapping[str, Any], weights: Mapping[str, float]) -> str | None:
    """The `dense` or `linear` candidate with the most weight."""
    names = [name for name, member in members.items() if isinstance(member, Autoregression)]
    return max(names, key=lambda name: weights.get(name, 0), default=None)
