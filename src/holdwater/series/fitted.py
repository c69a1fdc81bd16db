"""Everything that a forecast model's file holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from holdwater.series.backtest.intervals import Spread
from holdwater.series.data.calendar import Holidays
from holdwater.series.data.layout import SeriesLayout
from holdwater.series.models.contract import Forecaster
from holdwater.series.models.linear import Autoregression
from holdwater.series.summary import ForecastSummary
from holdwater.stored import Stored


@dataclass(frozen=True, eq=False)
class FittedForecast(Stored):
    layout: SeriesLayout
    members: dict[str, Forecaster]
    weights: dict[str, float]
    spread: Spread
    quantiles: tuple[float, ...]
    # The series that it was fitted on, in order, if a member keeps a scale for each.
    keys: tuple[str, ...]
    summary: ForecastSummary
    holidays: Holidays | None = None


def lagged_member(members: Mapping[str, Any], weights: Mapping[str, float]) -> str | None:
    """The `dense` or `linear` candidate with the most weight."""
    names = [name for name, member in members.items() if isinstance(member, Autoregression)]
    return max(names, key=lambda name: weights.get(name, 0), default=None)
