"""What is decided before any candidate is fitted: the origins, the seasons and the metric."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from holdwater.errors import HoldwaterError
from holdwater.options.parsing import MOST_FOLDS, Options, whole
from holdwater.series.backtest.evaluation import BacktestFold
from holdwater.series.backtest.metrics import metric_for
from holdwater.series.backtest.origins import plan_stages
from holdwater.series.data.calendar import Holidays
from holdwater.series.data.reading import History
from holdwater.series.data.seasons import find_seasons
from holdwater.series.models.contract import FitInput
from holdwater.series.models.portfolio import zero_shares
from holdwater.series.models.windows import usual_lags
from holdwater.series.options import (
    Bounds,
    cut_of,
    holidays_of,
    lags_of,
    seasons_of,
)


def prepare(
    history: History,
    given: Mapping[str, Any],
    options: Options,
    bounds: Bounds,
    holidays: Holidays | None,
) -> tuple[History, FitInput, BacktestFold, BacktestFold | None]:
    """Whatever is decided from the values is decided from those before the test."""
    layout, panel = history.layout, history.panel
    folds = whole("folds", given.get("folds"), 1, MOST_FOLDS)
    cuts = [cut_of(name, given.get(name), layout) for name in ("valid", "test")]
    valid, test = plan_stages(panel, layout.grid, cuts[0], cuts[1], folds)
    before = test.cut if test else panel.lengths
    calendar = layout.grid.seasons if layout.grid.dated else None
    seasons = seasons_of(given) or find_seasons(panel, before, calendar)
    panel = panel.with_calendar(seasons, holidays_of(given, layout) or holidays)
    if max(panel.seasons) > panel.lengths.max():
        raise HoldwaterError(
            f"A season of {max(panel.seasons):,} steps is longer than every series. Leave it out."
        )
    mostly_zero = np.mean(zero_shares(panel, before) > 0.5) > 0.5
    # MASE asks for medians, which unlike means do not add up to their total.
    metric = metric_for(options.metric or ("rmsse" if mostly_zero or layout.hierarchy else "mase"))
    backtests = [
        BacktestFold(panel, stage, metric, bounds.scored) for stage in (valid, test) if stage
    ]
    kind = backtests[0].kind
    if (kind.name == "mape" and (panel.values == 0).any()) or (
        kind.name == "rmsle" and (panel.values < 0).any()
    ):
        raise HoldwaterError(
            f"{kind.name} is undefined for the {'zeros' if kind.name == 'mape' else 'negatives'} "
            f"in {layout.target!r}. Use mase, wape or rmse."
        )
    lags = lags_of(given) or usual_lags(panel)
    fit_input = FitInput(
        panel, valid.cut, lags, kind.loss in ("absolute", "relative"), options.seed
    )
    return replace(history, panel=panel), fit_input, backtests[0], backtests[1] if test else None
