"""`forecast` and `windows`."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, Literal

import numpy as np

from holdwater.io.outputs import StrPath
from holdwater.messages import tell
from holdwater.options.series_reference import FORECASTING
from holdwater.options.signatures import Columns, TableLike, given_options, takes
from holdwater.results.forecast import Forecast, check_forecast_outputs
from holdwater.scoring.metrics import Metric
from holdwater.series.run import fit_and_forecast, window_matrices


@takes(FORECASTING)
def forecast(
    data: TableLike,
    target: str | None = None,
    *,
    horizon: int | None = None,
    time: Columns | Literal[False] | None = None,
    id: Columns | Literal[False] | None = None,
    hierarchy: Sequence[Columns] | str | None = None,
    freq: str | float | None = None,
    season: float | Sequence[float] | str | None = None,
    holidays: str | TableLike | None = None,
    fill: float | str | None = None,
    future: Columns | TableLike | None = None,
    static: Columns | None = None,
    lags: int | None = None,
    layers: Sequence[Any] | Mapping[str, Any] | str | None = None,
    metric: str | Metric | None = None,
    level: float | None = None,
    quantiles: float | Sequence[float] | str | None = None,
    test: float | str | date | None = None,
    valid: float | str | date | None = None,
    folds: int | None = None,
    drop: Columns | None = None,
    types: Mapping[str, str] | None = None,
    na: str | Sequence[str] | Mapping[str, Any] | None = None,
    time_limit: float | str | timedelta | None = None,
    train_on_all: bool | None = None,
    seed: int | None = None,
    threads: int | None = None,
    cache: StrPath | None = None,
    dask: Any = None,
    out: StrPath | None = None,
    save: StrPath | None = None,
    plot: StrPath | None = None,
    report: StrPath | None = None,
    recipe: StrPath | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    sheet: str | int | None = None,
) -> Forecast:
    """Forecast `horizon` steps of one series or many, and score that on a backtest.

    `data` is an array, a pandas series, or a table with a row per series and time.
    """
    given = given_options(locals())
    check_forecast_outputs(given, data, recipe)
    result = Forecast(fit_and_forecast(data, given))
    tell(result.notes, result.findings)
    return result._written(given)


@takes(FORECASTING)
def windows(
    data: TableLike,
    lags: int,
    horizon: int = 1,
    *,
    target: str | None = None,
    time: Columns | Literal[False] | None = None,
    id: Columns | Literal[False] | None = None,
    freq: str | float | None = None,
    fill: float | str | None = None,
    drop: Columns | None = None,
    types: Mapping[str, str] | None = None,
    na: str | Sequence[str] | Mapping[str, Any] | None = None,
    recipe: StrPath | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    sheet: str | int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Every run of `lags` values, oldest first, and the `horizon` values that follow each.

    `data` is as for `forecast`. The two matrices have a row per window, by series and then by
    time. None spans a gap or two series.
    """
    return window_matrices(data, given_options(locals()))
