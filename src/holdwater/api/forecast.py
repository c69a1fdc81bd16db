"""`forecast` and `windows`."""

import time
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError
from holdwater.findings import worst_first
from holdwater.messages import tell
from holdwater.options.parsing import MOST_FOLDS, Options, parse_options, whole, with_recipe
from holdwater.results.forecast import Forecast, ForecastModel, check_outputs
from holdwater.runs import provenance, running
from holdwater.series import options as reading
from holdwater.series.backtest import result as describing
from holdwater.series.backtest.evaluation import BacktestFold
from holdwater.series.backtest.metrics import metric_for
from holdwater.series.backtest.origins import plan_stages
from holdwater.series.backtest.result import BacktestResult
from holdwater.series.backtest.run import Backtest, final_spread, run_backtest
from holdwater.series.data.reading import History
from holdwater.series.data.seasons import find_seasons
from holdwater.series.fitted import FittedForecast, lagged_member
from holdwater.series.models.contract import FitInput
from holdwater.series.models.lagged import Lagged
from holdwater.series.models.methods import portfolio, zero_shares
from holdwater.series.models.windows import complete_windows, usual_lags
from holdwater.series.summary import MOST_DRAWN, MOST_POINTS, ForecastSummary
from holdwater.series.tables import forecast_table
from holdwater.summary import Provenance

# Under a time limit, scoring and writing get this many times as long as reading took.
AFTERWARDS = 1.0


def forecast(
    data: Any, target: Any = None, *, recipe: str | PathLike[str] | None = None, **options: Any
) -> Forecast:
    """Forecast `horizon` steps of one series or many, and score that on a backtest.

    `data` is an array, or a table as a path or a frame. docs/forecasting.md lists the options:
    horizon, time, id, freq, season, fill, future, static, lags, layers, metric, level, quantiles,
    test, valid, folds, train_on_all, drop, types, na, time_limit, seed, threads, cache, dask, and
    the files out, save, plot and report.
    """
    started = time.monotonic()
    given = with_recipe({"target": target, "recipe": recipe, **options}, reading.FORECAST_OPTIONS)
    parsed, bounds = parse_options(given | {"folds": None}), reading.Bounds().but(given)
    learners = reading.learners_of(parsed)
    check_outputs(given, data, given.get("future"), recipe)
    with running(parsed) as runner:
        began = time.monotonic()
        history = reading.history_of(data, given, parsed)
        history, fit_input, valid, test = _prepare(history, given, parsed, bounds)
        learners = learners or portfolio(fit_input)
        if runner.until is not None:
            drawing = 1.0 * sum(bool(given.get(each)) for each in ("plot", "report"))
            spare = AFTERWARDS * (time.monotonic() - began) + began - started + drawing + 0.1
            runner = replace(runner, until=runner.until - spare)
        run = run_backtest(learners, fit_input, valid, test, parsed.train_on_all, runner)
    spread = final_spread(run, valid, test)
    tested = BacktestResult(run, valid, test, bounds.level) if test else None
    table = forecast_table(history, run.blend("final"), spread, bounds.level, bounds.quantiles)
    content = [history.panel.values, history.panel.first]
    made = provenance("forecast", history.source, given, content, started)
    summary = _summarise(history, run, valid, tested, table, bounds.level, made)
    summary = replace(summary, provenance=replace(made, seconds=time.monotonic() - started))
    keys = tuple(history.keys) if summary.lag_candidate else ()
    model = FittedForecast(
        history.layout, run.members, run.weights, spread, bounds.quantiles, keys, summary
    )
    tell(summary.notes, summary.findings)
    return Forecast(ForecastModel(model), history, table, tested).written(given)


def windows(
    data: Any, lags: int, horizon: int = 1, **options: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Every run of `lags` values, oldest first, and the `horizon` values that follow each.

    `data` is an array, or a table with target, time and id as for `forecast`. The two matrices
    have a row per window, by series and then by time. None spans a gap or two series.
    """
    known = (*reading.SERIES_OPTIONS, "lags", "horizon")
    given = with_recipe({"lags": lags, "horizon": horizon, **options}, known)
    lags = reading.lags_of(given) or 1
    panel = reading.history_of(data, given, parse_options(given)).panel
    origins = complete_windows(panel, panel.lengths, lags)
    if not len(origins):
        raise HoldwaterError(
            f"A window needs {lags + horizon:,} values in a row, and no series has that many. "
            "Use fewer lags or a shorter horizon."
        )
    return panel.history(origins, lags)[0], panel.truth(origins, panel.lengths)


def _prepare(
    history: History, given: Mapping[str, Any], options: Options, bounds: reading.Bounds
) -> tuple[History, FitInput, BacktestFold, BacktestFold | None]:
    """Whatever is decided from the values is decided from those before the test."""
    layout, panel = history.layout, history.panel
    folds = whole("folds", given.get("folds"), 1, MOST_FOLDS)
    cuts = [reading.cut_of(name, given.get(name), layout) for name in ("valid", "test")]
    valid, test = plan_stages(panel, layout.grid, cuts[0], cuts[1], folds)
    before = test.cut if test else panel.lengths
    calendar = layout.grid.seasons if layout.grid.dated else None
    panel = replace(
        panel, seasons=reading.seasons_of(given) or find_seasons(panel, before, calendar)
    )
    if max(panel.seasons) > panel.lengths.max():
        raise HoldwaterError(
            f"A season of {max(panel.seasons):,} steps is longer than every series. Leave it out."
        )
    mostly_zero = np.mean(zero_shares(panel, before) > 0.5) > 0.5
    metric = metric_for(options.metric or ("rmsse" if mostly_zero else "mase"))
    exams = [BacktestFold(panel, stage, metric, bounds.scored) for stage in (valid, test) if stage]
    kind = exams[0].kind
    if (kind.name == "mape" and (panel.values == 0).any()) or (
        kind.name == "rmsle" and (panel.values < 0).any()
    ):
        raise HoldwaterError(
            f"{kind.name} is undefined for the {'zeros' if kind.name == 'mape' else 'negatives'} "
            f"in {layout.target!r}. Use mase, wape or rmse."
        )
    lags = reading.lags_of(given) or usual_lags(panel)
    fit_input = FitInput(
        panel, valid.cut, lags, kind.loss in ("absolute", "relative"), options.seed
    )
    return replace(history, panel=panel), fit_input, exams[0], exams[1] if test else None


def _summarise(
    history: History,
    run: Backtest,
    valid: BacktestFold,
    tested: BacktestResult | None,
    table: pl.DataFrame,
    level: float,
    made: Provenance,
) -> ForecastSummary:
    panel, layout = history.panel, history.layout
    notes = [*history.notes, *run.notes]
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
    name = lagged_member(run.members, run.weights)
    member = run.members.get(name or "")
    weights, losses = np.empty(0), np.empty(0)
    if isinstance(member, Lagged):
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
        seasons=panel.seasons,
        horizon=panel.horizon,
        lags=run.fit_input.lags,
        covariates={each.name: each.role for each in layout.covariates},
        metric=valid.kind.name,
        greater_is_better=valid.kind.greater_is_better,
        level=level,
        backtest=describing.backtest_text(history, valid, tested.test if tested else None),
        leaderboard=describing.leaderboard(run, valid),
        winner=describing.winner_of(run),
        test_score=score,
        baseline_score=baseline,
        gain=gain,
        mean_error=float(tested.errors.mean()) if tested else None,
        coverage=float(tested.covered.mean()) if tested else None,
        by_step=tested.by_step() if tested else (),
        drawn=tuple(describing.draw(history, table, tested, n, *why) for n, why in chosen.items()),
        lag_candidate=name,
        lag_weights=tuple(weights[:MOST_POINTS].tolist()),
        loss_curve=tuple(enumerate(losses.tolist(), 1))[:: len(losses) // MOST_POINTS + 1],
        findings=worst_first(tested.findings() if tested else ()),
        checked=describing.CHECKS if tested else (),
        notes=tuple(dict.fromkeys(notes)),
        skipped=run.skipped,
        provenance=made,
    )
