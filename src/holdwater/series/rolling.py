"""Forecasting again from newer history with a fitted model, which is tested on what is new."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from holdwater.engine.runner import Runner
from holdwater.errors import HoldwaterError, counted, listed
from holdwater.findings import Finding, worst_first
from holdwater.io.table import ReadOptions
from holdwater.options.parsing import whole
from holdwater.runs import Call
from holdwater.series.ahead import Ahead, ForecastRun, Totals, blend_at, outlook_of
from holdwater.series.backtest.metrics import OF_TABLES, OWN
from holdwater.series.data.calendar import DAY, YEAR
from holdwater.series.data.panel import Origins, Panel
from holdwater.series.data.reading import History, read_history
from holdwater.series.effect_notes import effect_notes
from holdwater.series.fitted import FittedForecast
from holdwater.series.options import Bounds, series_table
from holdwater.series.planning.actuals import Claims, Reckoning, yardsticks
from holdwater.series.planning.aggregates import Aggregates
from holdwater.series.planning.hierarchy import Hierarchy
from holdwater.series.planning.reconcile import Unreconciled
from holdwater.series.summary import MOST_DRAWN, ForecastSummary

# The latest horizons since the fit that are forecast again, to test the model on them.
MOST_RETESTED = 3


def forecast_again(fitted: FittedForecast, data: Any, given: Mapping[str, Any]) -> ForecastRun:
    call, future = Call.of("forecast", given), given.get("future")
    bounds = Bounds(fitted.summary.level, fitted.quantiles).but(given)
    plan = None if future is None else series_table(future, ReadOptions())
    steps = _steps(given.get("horizon"), fitted.layout.horizon)
    history = read_history(series_table(data, call.options.read), fitted.layout, plan, steps)
    seen = history.keys.replace_strict(fitted.keys, range(len(fitted.keys)), default=-1)
    panel = history.panel.with_calendar(fitted.summary.seasons, fitted.holidays)
    panel = replace(panel, seen=seen.cast(pl.Int64).to_numpy())
    history = replace(history, panel=panel)
    members = {name: fitted.members[name] for name in fitted.weights}
    notes = (*history.notes, *_check_length(fitted, history), *effect_notes(history, members))
    history, totals, aggregates = replace(history, notes=notes), None, None
    with call.running() as runner:
        if fitted.totals:
            hierarchy = Hierarchy.of(history)
            aggregates = Aggregates.of(panel, hierarchy.summing, history.layout)
        forecasts, sums = _reconciled(fitted, panel, panel.ends, aggregates, None, runner)
        if fitted.totals and aggregates:
            totals = Totals(hierarchy, aggregates, fitted.totals.spread.ahead(aggregates, sums))
        outlook = outlook_of(history, forecasts, members, fitted.weights, fitted.spread, runner)
        retested = _retested(fitted, history, aggregates, bounds.level, runner)
    ahead, old = Ahead(outlook, bounds, totals), _at_level(fitted.summary, bounds.level)
    chosen = dict.fromkeys(
        np.argsort(~history.plan.wanted.any(axis=1), kind="stable")[:MOST_DRAWN].tolist(),
        ("", None),
    )
    summary = replace(
        _judged_anew(old, *retested) if retested else _as_fitted(old),
        source=history.source,
        rows=int(np.sum(~np.isnan(panel.values))),
        series=len(panel),
        shortest=int(panel.lengths.min()),
        longest=int(panel.lengths.max()),
        horizon=steps,
        drawn=ahead.drawn(None, chosen, fitted.adjusted),
        notes=tuple(dict.fromkeys(outlook.history.notes)),
        rolled=True,
        provenance=call.provenance(history.source, [panel.values, panel.first]),
    )
    issued = ahead.issued(old.metric)
    return ForecastRun(replace(fitted, layout=history.layout, issued=issued), summary, ahead)


def _at_level(summary: ForecastSummary, level: float) -> ForecastSummary:
    """The backtest's coverage says nothing of intervals of another level."""
    if level == summary.level:
        return summary
    unknown = {"coverage": None, "totals_coverage": None, "sums_coverage": None}
    return replace(summary, level=level, by_step=(), levels=(), **unknown)  # type: ignore[arg-type]


def _steps(horizon: Any, most: int) -> int:
    if (steps := whole("horizon", horizon, 1) or most) > most:
        raise HoldwaterError(
            f"The model was fitted for {counted(most, 'step')}, and cannot forecast {steps:,}. "
            "Refit it with that horizon."
        )
    return int(steps)


def _needed(summary: ForecastSummary) -> int:
    """Two seasons to measure the season by, and a window of lags, if the fit had that many."""
    usual = summary.usual_length or summary.shortest
    return int(min(max(2 * summary.seasons[0], summary.lags), usual))


def _check_length(fitted: FittedForecast, history: History) -> list[str]:
    old, lengths = fitted.summary, history.panel.lengths
    if lengths.max() < _needed(old):
        raise HoldwaterError(
            f"The model needs at least {counted(_needed(old), 'step')} of history, and "
            f"{history.source} has {lengths.max():,}. Give all of it, not only the new rows."
        )
    notes = []
    wall, starts = history.panel.wall, history.panel.starts
    years = 0 if wall is None else (wall[starts + lengths] - wall[starts]).max() / DAY / YEAR
    if (
        0 < years < 2
        and lengths.max() < (old.usual_length or 0) * 0.9
        and years * old.longest > lengths.max()
    ):
        notes.append(
            f"The history has {counted(int(lengths.max()), 'step')}, where the fit had "
            f"{old.longest:,}. Yearly effects are measured on it, so they need all of it."
        )
    if len(short := np.flatnonzero((lengths < 2 * old.seasons[0]) & (lengths < _needed(old)))):
        names = listed(history.name(int(each)) for each in short)
        notes.append(f"Under two seasons of history, so expect wider misses: the series {names}.")
    return notes


def _reconciled(
    fitted: FittedForecast,
    panel: Panel,
    origins: Origins,
    aggregates: Aggregates | None,
    offsets: np.ndarray | None,
    runner: Runner,
) -> tuple[np.ndarray, np.ndarray]:
    """The series' forecasts, and with a hierarchy their sums. Without `offsets`, from the ends."""
    forecasts = blend_at(fitted.members, fitted.weights, panel, origins, runner)
    if not (aggregates and (totals := fitted.totals)):
        return forecasts, np.empty(0)
    upper, theirs = aggregates.panel, aggregates.panel.ends
    if offsets is not None:
        theirs = aggregates.origins_like(origins, offsets)[0]
        cut = np.maximum(upper.lengths - aggregates.ago(origins).max(), 0)
        upper = replace(upper, training=upper.masked(cut))
    direct = np.zeros((len(theirs), panel.horizon))
    if totals.power is not None:
        direct = blend_at(totals.members, totals.weights, upper, theirs, runner)
    return Unreconciled(aggregates, panel, origins, forecasts, theirs, direct).reconciled(
        totals.power
    )


def _retested(
    fitted: FittedForecast,
    history: History,
    aggregates: Aggregates | None,
    level: float,
    runner: Runner,
) -> tuple[Reckoning, str] | None:
    """On the values that the fit never saw: later ones, or else the latest of new series."""
    panel, old, every = history.panel, fitted.summary, history.layout.grid.every
    if fitted.ends is None or old.metric not in OWN + OF_TABLES:
        return None
    known = panel.seen >= 0
    begin = np.where(known, -((panel.first - fitted.ends[panel.seen]) // every), panel.lengths)
    if not (begin < panel.lengths).any():
        begin = np.where(known, panel.lengths, panel.lengths - panel.horizon)
    begin = np.maximum(begin, panel.lengths - MOST_RETESTED * panel.horizon)
    begin = np.minimum(np.maximum(begin, max(_needed(old) // 2, 1)), panel.lengths)
    starts = begin[:, None] + np.arange(MOST_RETESTED) * panel.horizon
    series, offsets = np.nonzero(starts < panel.lengths[:, None])
    if not len(series):
        return None
    origins = Origins(series, starts[series, offsets])
    earlier = replace(panel, training=panel.masked(begin))
    forecasts = _reconciled(fitted, earlier, origins, aggregates, offsets, runner)[0]
    distribution = fitted.spread.at(earlier, origins, forecasts)
    scored = Bounds(old.level, fitted.quantiles).scored * (old.metric == "pinball")
    claims = Claims(
        forecasts,
        *distribution.interval(level),
        *yardsticks(panel, origins, begin),
        tuple(distribution.quantiles(scored)),
    )
    reckoning = Reckoning(claims, panel.truth(origins, panel.lengths), series, old.metric, scored)
    first = (panel.first + begin * every)[series].min(keepdims=True)
    return (reckoning, history.layout.labels(first)[0]) if len(reckoning.scored[0]) else None


def _judged_anew(old: ForecastSummary, reckoning: Reckoning, since: str) -> ForecastSummary:
    (score, baseline, gain), checks = reckoning.scores, reckoning.checks(old.test_score, old.level)
    # A doubt from the fit stands until as many values have answered it.
    answered = old.test_score is not None and score.rows >= old.test_score.rows and gain.low > 0
    standing = [
        _from_the_fit(each)
        for each in old.findings
        if not answered or each.code not in checks.codes
    ]
    return replace(
        old,
        backtest=(
            f"The model was not refitted. It is tested on {counted(score.rows, 'value')} that it "
            f"had not seen, from {since} on."
        ),
        test_score=score,
        baseline_score=baseline,
        gain=replace(gain, candidate=old.winner),
        retested=True,
        promised=old.test_score,
        mean_error=float(np.abs(reckoning.errors).mean()),
        coverage=float(reckoning.covered.mean()),
        by_step=(),
        levels=(),
        totals_coverage=None,
        sums_coverage=None,
        findings=worst_first([*checks.findings, *standing]),
        checked=checks.codes,
    )


def _as_fitted(old: ForecastSummary) -> ForecastSummary:
    return replace(
        old,
        backtest=(
            "The model was not refitted or tested on this history, so the score and the verdict "
            f"are those of its own backtest. {old.backtest}"
        ),
        findings=tuple(map(_from_the_fit, old.findings)),
    )


def _from_the_fit(finding: Finding) -> Finding:
    return replace(finding, message=f"From when it was fitted: {finding.message}")
