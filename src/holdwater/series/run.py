"""One run of `forecast`: read the history, backtest the candidates, and forecast."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from holdwater.checks.check import CheckResults
from holdwater.ensemble.blend import blended
from holdwater.errors import HoldwaterError
from holdwater.findings import worst_first
from holdwater.io.table import ReadOptions
from holdwater.options.parsing import MOST_FOLDS, Options, parse_options, whole
from holdwater.runs import Call
from holdwater.series.backtest.evaluation import BacktestFold
from holdwater.series.backtest.fitting import StageResult, forecast_with
from holdwater.series.backtest.metrics import metric_for
from holdwater.series.backtest.origins import plan_stages
from holdwater.series.backtest.result import (
    BacktestResult,
    backtest_text,
    draw,
    leaderboard,
    winner_of,
)
from holdwater.series.backtest.run import Backtest, final_spread, run_backtest
from holdwater.series.data.reading import History, read_history
from holdwater.series.data.seasons import find_seasons
from holdwater.series.effect_notes import effect_notes
from holdwater.series.fitted import FittedForecast, lagged_member
from holdwater.series.models.contract import FitInput
from holdwater.series.models.linear import Autoregression
from holdwater.series.models.portfolio import portfolio, zero_shares
from holdwater.series.models.windows import complete_windows, usual_lags
from holdwater.series.options import (
    Bounds,
    cut_of,
    history_of,
    holidays_of,
    lags_of,
    learners_of,
    seasons_of,
    series_table,
)
from holdwater.series.summary import MOST_DRAWN, MOST_POINTS, ForecastSummary
from holdwater.series.tables import forecast_table
from holdwater.summary import Provenance

# Under a time limit, scoring and writing get this many times as long as reading took.
AFTERWARDS = 1.0


class ForecastRun(NamedTuple):
    fitted: FittedForecast
    history: History
    table: pl.DataFrame
    # None with test=0, and for a forecast from a saved model.
    tested: BacktestResult | None = None


def fit_and_forecast(data: Any, given: Mapping[str, Any]) -> ForecastRun:
    # A forecast reads `folds` itself: it counts origins, of which one will do.
    call = Call("forecast", given, parse_options({**given, "folds": None}))
    options, bounds = call.options, Bounds().but(given)
    learners = learners_of(options)
    with call.running() as runner:
        began = time.monotonic()
        history = history_of(data, given, options)
        history, fit_input, valid, test = _prepare(history, given, options, bounds)
        learners = portfolio(fit_input, learners)
        if runner.until is not None:
            drawing = 1.0 * sum(bool(given.get(each)) for each in ("plot", "report"))
            spare = AFTERWARDS * (time.monotonic() - began) + began - call.started + drawing + 0.1
            runner = replace(runner, until=runner.until - spare)
        run = run_backtest(learners, fit_input, valid, test, options.train_on_all, runner)
    spread = final_spread(run, valid, test)
    tested = BacktestResult(run, valid, test, bounds.level) if test else None
    table = forecast_table(history, run.blend("final"), spread, bounds.level, bounds.quantiles)
    provenance = call.provenance(history.source, [history.panel.values, history.panel.first])
    summary = call.timed(_summarise(history, run, valid, tested, table, bounds.level, provenance))
    keys = tuple(history.keys) if summary.lag_candidate else ()
    fitted = FittedForecast(
        history.layout,
        run.members,
        run.weights,
        spread,
        bounds.quantiles,
        keys,
        summary,
        history.panel.holidays,
    )
    return ForecastRun(fitted, history, table, tested)


def forecast_again(fitted: FittedForecast, data: Any, given: Mapping[str, Any]) -> ForecastRun:
    """From the ends of new history, without refitting."""
    call, future = Call.of("forecast", given), given.get("future")
    bounds = Bounds(fitted.summary.level, fitted.quantiles).but(given)
    ahead = None if future is None else series_table(future, ReadOptions())
    history = read_history(series_table(data, call.options.read), fitted.layout, ahead)
    seen = history.keys.replace_strict(fitted.keys, range(len(fitted.keys)), default=-1)
    panel = history.panel.with_calendar(fitted.summary.seasons, fitted.holidays)
    panel = replace(panel, seen=seen.cast(pl.Int64).to_numpy())
    members = StageResult({name: fitted.members[name] for name in fitted.weights})
    with call.running() as runner:
        done = forecast_with(members, panel, panel.ends, runner)
    for name, why in done.failed.items():
        raise HoldwaterError(f"The model's {name} failed: {why}.")
    history, forecasts = replace(history, panel=panel), blended(done.forecasts, fitted.weights)
    history = replace(history, notes=(*history.notes, *effect_notes(history, members.members)))
    table = forecast_table(history, forecasts, fitted.spread, bounds.level, bounds.quantiles)
    return ForecastRun(fitted, history, table)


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


def _prepare(
    history: History, given: Mapping[str, Any], options: Options, bounds: Bounds
) -> tuple[History, FitInput, BacktestFold, BacktestFold | None]:
    """Whatever is decided from the values is decided from those before the test."""
    layout, panel = history.layout, history.panel
    folds = whole("folds", given.get("folds"), 1, MOST_FOLDS)
    cuts = [cut_of(name, given.get(name), layout) for name in ("valid", "test")]
    valid, test = plan_stages(panel, layout.grid, cuts[0], cuts[1], folds)
    before = test.cut if test else panel.lengths
    calendar = layout.grid.seasons if layout.grid.dated else None
    seasons = seasons_of(given) or find_seasons(panel, before, calendar)
    panel = panel.with_calendar(seasons, holidays_of(given, layout))
    if max(panel.seasons) > panel.lengths.max():
        raise HoldwaterError(
            f"A season of {max(panel.seasons):,} steps is longer than every series. Leave it out."
        )
    mostly_zero = np.mean(zero_shares(panel, before) > 0.5) > 0.5
    metric = metric_for(options.metric or ("rmsse" if mostly_zero else "mase"))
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


def _summarise(
    history: History,
    run: Backtest,
    valid: BacktestFold,
    tested: BacktestResult | None,
    table: pl.DataFrame,
    level: float,
    provenance: Provenance,
) -> ForecastSummary:
    panel, layout = history.panel, history.layout
    notes = [*history.notes, *run.notes, *effect_notes(history, run.members)]
    notes += [f"Skipped {name}: {why}." for name, why in run.skipped.items()]
    if (
        tested
        and (flat := np.unique(tested.test.stage.origins.series[np.isnan(tested.test.scale)])).size
    ):
        notes.append(
            f"{len(flat):,} of the series had not varied before the test, which leaves them no "
            f"{valid.kind.name}. They are forecast but not scored."
        )
    score, baseline, gain = tested.scores if tested else (None, None, None)
    chosen = (
        tested.ranked() if tested else dict.fromkeys(range(len(panel))[:MOST_DRAWN], ("", None))
    )
    checks = tested.checks() if tested else CheckResults()
    name = lagged_member(run.members, run.weights)
    member = run.members.get(name or "")
    weights, losses = np.empty(0), np.empty(0)
    if isinstance(member, Autoregression):
        weights, losses = member.weights[: member.lags, 0][::-1], member.loss_curve
    return ForecastSummary(
        source=history.source,
        target=layout.target,
        time=layout.time,
        ids=layout.ids,
        rows=int(np.sum(~np.isnan(panel.values))),
        series=len(panel),
        shortest=int(panel.lengths.min()),
        longest=int(panel.lengths.max()),
        frequency=layout.grid.name,
        seasons=panel.periods,
        horizon=panel.horizon,
        lags=run.fit_input.lags,
        covariates={each.name: each.role for each in layout.covariates},
        metric=valid.kind.name,
        greater_is_better=valid.kind.greater_is_better,
        level=level,
        backtest=backtest_text(history, valid, tested.test if tested else None),
        leaderboard=leaderboard(run, valid),
        winner=winner_of(run),
        test_score=score,
        baseline_score=baseline,
        gain=gain,
        mean_error=float(tested.errors.mean()) if tested else None,
        coverage=float(tested.covered.mean()) if tested else None,
        by_step=tested.by_step() if tested else (),
        drawn=tuple(draw(history, table, tested, n, *why) for n, why in chosen.items()),
        lag_candidate=name,
        lag_weights=tuple(weights[:MOST_POINTS].tolist()),
        loss_curve=tuple(enumerate(losses.tolist(), 1))[:: len(losses) // MOST_POINTS + 1],
        findings=worst_first(checks.findings),
        checked=checks.codes,
        notes=tuple(dict.fromkeys(notes)),
        skipped=run.skipped,
        provenance=provenance,
    )
