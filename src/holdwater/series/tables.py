"""Forecasts as tables, under the user's own column names."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from holdwater.series.backtest.intervals import ErrorQuantiles, movement
from holdwater.series.data.output import long_table
from holdwater.series.data.reading import History


def forecast_table(
    history: History,
    forecasts: np.ndarray,
    spread: ErrorQuantiles,
    level: float,
    probabilities: Sequence[float],
) -> pl.DataFrame:
    panel = history.panel
    given = (forecasts, movement(panel, panel.ends), panel.floor(panel.ends))
    low, high = spread.interval(*given, level)
    columns = {"forecast": forecasts, "low": low, "high": high}
    columns |= zip(
        (f"q{each:g}" for each in probabilities),
        spread.quantiles(*given, probabilities),
        strict=True,
    )
    return long_table(history, panel.ends, columns)
