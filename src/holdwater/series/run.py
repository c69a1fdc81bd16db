"""One run of `forecast`: read the history, backtest the candidates, and forecast."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from holdwater.errors import HoldwaterError
from holdwater.io.table import ReadOptions
from holdwater.learners.learner import Learner
from holdwater.options.holdout_spec import parse_cut
from holdwater.options.parsing import Options, parse_options
from holdwater.runs import Call
from holdwater.series.ahead import Ahead, ForecastRun, Totals, outlook_of
from holdwater.series.backtest.metrics import OF_TABLES, OWN
from holdwater.series.backtest.result import (
    BacktestResult,
)
from holdwater.series.backtest.run import Backtest, final_spread, run_backtest
from holdwater.series.data.calendar import Holidays
from holdwater.series.data.reading import History, read_history
from holdwater.series.fitted import FittedForecast
from holdwater.series.models.portfolio import portfolio
from holdwater.series.models.windows import complete_windows
from holdwater.series.options import (
    Bounds,
    history_of,
    horizon_of,
    lags_of,
    learners_of,
    series_table,
)
from holdwater.series.planning.aggregates import Aggregates
from holdwater.series.planning.hierarchy import Hierarchy
from holdwater.series.planning.sums import fit_sums
from holdwater.series.planning.totals import TotalsBacktest, backtest_totals, lean_portfolio
from holdwater.series.prepare import prepare
from holdwater.series.summarise import summarise
from holdwater.series.summary import ForecastSummary, LevelScore

# Under a time limit, scoring and writing get this many times as long as reading took.
AFTERWARDS = 1.0
# Of a time limit, where there are totals to fit as well.
SERIES_SHARE = 0.55
# The options that a refit takes over, besides the roles of the columns. A date to cut at is not.
KEPT_OPTIONS = ("season", "lags", "folds", "metric", "test", "valid", "train_on_all", "seed")


def fit_and_forecast(data: Any, given: Mapping[str, Any]) -> ForecastRun:
    return _fit("forecast", given, lambda options: history_of(data, given, options))


def refit(fitted: FittedForecast, data: Any, given: Mapping[str, Any]) -> ForecastRun:
    """With covariates known ahead and no plan, it fits the model and forecasts nothing."""
    old, future = fitted.summary, given.get("future")
    kept = {"level": old.level, "quantiles": fitted.quantiles, "horizon": fitted.layout.horizon}
    given = kept | (fitted.settings or {"metric": old.metric, "season": old.seasons}) | dict(given)
    if "metric" not in given and old.metric not in OWN + OF_TABLES:
        raise HoldwaterError(f"A model does not keep your metric {old.metric!r}. Give it again.")
    layout = replace(fitted.layout, horizon=horizon_of(given))

    def read(options: Options) -> History:
        plan = None if future is None else series_table(future, ReadOptions())
        return read_history(series_table(data, options.read), layout, plan, None)

    return _fit("refit", given, read, fitted.learners, fitted.holidays)


def _fit(
    command: str,
    given: Mapping[str, Any],
    read: Callable[[Options], History],
    learners: dict[str, Learner] | None = None,
    holidays: Holidays | None = None,
) -> ForecastRun:
    # A forecast reads `folds` itself: it counts origins, of which one will do.
    call = Call(command, given, parse_options({**given, "folds": None}))
    options, bounds = call.options, Bounds().but(given)
    learners, level = learners_of(options) or learners, bounds.level
    upper, totals = None, None
    with call.running() as runner:
        began = time.monotonic()
        history, fit_input, valid, test = prepare(read(options), given, options, bounds, holidays)
        folds = {"validation": valid} | ({"test": test} if test else {})
        if hierarchy := Hierarchy.of(history) if history.layout.hierarchy else None:
            aggregates = Aggregates.of(history.panel, hierarchy.summing, history.layout)
        if runner.until is not None:
            drawing = 1.0 * sum(bool(given.get(each)) for each in ("plot", "report"))
            spare = AFTERWARDS * (time.monotonic() - began) + began - call.started + drawing + 0.1
            runner = replace(runner, until=runner.until - spare)
        on_all, first = options.train_on_all, runner.share(SERIES_SHARE) if hierarchy else runner
        candidates = (lean_portfolio if hierarchy else portfolio)(fit_input, learners)
        run = run_backtest(candidates, fit_input, valid, test, on_all, first)
        if hierarchy:
            upper = backtest_totals(
                hierarchy, aggregates, run, folds, learners, level, on_all, runner.share(0.9)
            )
            run.notes += upper.notes
            totals = Totals(
                hierarchy, aggregates, upper.fitted.spread.ahead(aggregates, upper.forecasts)
            )
        spread = final_spread(run, valid, test)
        outlook = outlook_of(history, run.blend("final"), run.members, run.weights, spread, runner)
    ahead, panel = Ahead(outlook, bounds, totals), history.panel
    tested = BacktestResult(run, valid, test, level) if test else None
    sums, sums_coverage = fit_sums(run, folds, spread, level)
    provenance = call.provenance(history.source, [panel.values, panel.first])
    summary = summarise(ahead, run, valid, tested, spread.adjusted, provenance)
    summary = call.timed(replace(_with_levels(summary, upper), sums_coverage=sums_coverage))
    fitted = FittedForecast(
        layout=history.layout,
        members=run.members,
        weights=run.weights,
        spread=spread,
        quantiles=bounds.quantiles,
        keys=tuple(history.keys),
        summary=summary,
        holidays=panel.holidays,
        ends=outlook.start[: len(panel)],
        settings=_settings(given, summary),
        learners=_storable(learners, run),
        sums=sums,
        totals=upper.fitted if upper else None,
        issued=ahead.issued(summary.metric),
    )
    return ForecastRun(fitted, summary, ahead, tested)


def _with_levels(summary: ForecastSummary, upper: TotalsBacktest | None) -> ForecastSummary:
    score, baseline, coverage = summary.test_score, summary.baseline_score, summary.coverage
    if upper is None or score is None or baseline is None or coverage is None:
        return summary
    own = LevelScore("each series", summary.series, score.value, baseline.value, coverage)
    return replace(summary, levels=(*upper.levels, own), totals_coverage=upper.coverage)


def _settings(given: Mapping[str, Any], summary: ForecastSummary) -> dict[str, Any]:
    parsed = {"season": summary.seasons, "lags": summary.lags, "metric": summary.metric}
    values = {name: parsed.get(name, given[name]) for name in KEPT_OPTIONS if name in given}
    values |= {name: parse_cut(name, given[name]) for name in ("test", "valid") if name in given}
    if summary.metric not in OWN + OF_TABLES:
        del values["metric"]
    plain = {
        name: each.item() if isinstance(each, np.generic) else each for name, each in values.items()
    }
    kept = {
        name: each for name, each in plain.items() if isinstance(each, int | float | str | tuple)
    }
    return {"seed": summary.provenance.seed} | kept


def _storable(learners: dict[str, Learner] | None, run: Backtest) -> dict[str, Learner] | None:
    """A user's estimator that earned no weight must not make the file need trusting."""
    named = (learners or {}).items()
    return {
        n: each for n, each in named if each.algorithm != "estimator" or n in run.weights
    } or None


def window_matrices(data: Any, given: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    lags = lags_of(given) or 1
    panel = history_of(data, given, parse_options(given)).panel
    origins = complete_windows(panel, panel.lengths, lags)
    if not len(origins):
        raise HoldwaterError(
            f"A window needs {lags + panel.horizon:,} values in a row, and no series has that "
            "many. Use fewer lags or a shorter horizon."
        )
    return panel.history(origins, lags)[0], panel.truth(origins, panel.lengths)
