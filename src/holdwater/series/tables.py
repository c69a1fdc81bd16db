"""Forecasts as tables, under the user's own column names."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from holdwater.series.backtest.intervals import Spread
from holdwater.series.data.output import long_table
from holdwater.series.data.reading import History


def forecast_table(
    history: History,
    forecasts: np.ndarray,
    spread: Spread,
    level: float,
    probabilities: Sequence[float],
) -> pl.DataFrame:
    panel = history.panel
    distribution = spread.at(panel, panel.ends, forecasts)
    low, high = distribution.interval(level)
    columns = {"forecast": forecasts, "low": low, "high": high}
    columns |= zip(
        (f"q{each:g}" for each in probabilities),
        distribution.quantiles(probabilities),
        strict=True,
    )
    return long_table(history, panel.ends, columns)
