"""Scoring the forecast that a model holds, once its values are known."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError, counted, listed
from holdwater.findings import worst_first
from holdwater.io.table import Table
from holdwater.runs import Call
from holdwater.series.backtest.metrics import OF_TABLES, OWN
from holdwater.series.data.layout import SeriesLayout, observed_rows
from holdwater.series.data.panel import carried_forward
from holdwater.series.data.plan import Matched
from holdwater.series.data.rows import later_rows
from holdwater.series.fitted import FittedForecast
from holdwater.series.options import series_table
from holdwater.series.planning.actuals import Reckoning
from holdwater.series.planning.hierarchy import summing_matrix
from holdwater.series.planning.issued import Issued
from holdwater.series.summary import ActualsSummary, LevelScore


def evaluate_forecast(
    fitted: FittedForecast, data: Any, given: Mapping[str, Any]
) -> ActualsSummary:
    call, layout, old = Call.of("evaluate", given), fitted.layout, fitted.summary
    if (issued := fitted.issued) is None:
        raise HoldwaterError(
            "This model holds no forecast to score. Make one, and save the model with it: "
            "holdwater forecast HISTORY --model OLD --save NEW."
        )
    table = series_table(data, call.options.read)
    actual, notes = _actuals(table, issued, layout)
    metric = given.get("metric", old.metric if old.metric in OWN + OF_TABLES else "mase")
    reckoning = Reckoning(
        issued.claims, actual, np.arange(len(actual)), metric, issued.probabilities
    )
    if reckoning.kind.needs != "values" and not issued.probabilities:
        raise HoldwaterError("Only a model that was fitted by pinball keeps the quantiles for it.")
    due = ~np.isnan(issued.claims.forecast)
    if not len(reckoning.scored[0]):
        first, last = _period(issued, layout, np.nonzero(due))
        raise HoldwaterError(
            f"{table.name} has no value to score the forecast by. It is for {first} to {last}"
            + f", of series such as {listed(issued.names, 3)}" * bool(layout.ids)
            + "."
        )
    if (count := len(reckoning.errors)) < due.sum():
        notes.append(f"Of the {due.sum():,} forecasts, {count:,} have an actual value.")
    if unscored := len(np.setdiff1d(reckoning.known[0], reckoning.scored[0])):
        notes.append(
            f"{unscored:,} of the series are launches or had never varied. They count in the "
            "coverage and the bias, but not in the score."
        )
    (score, baseline, gain), checks = (
        reckoning.scores,
        reckoning.checks(old.test_score, issued.level),
    )
    by_series = reckoning.by_series()
    names = pl.Series("series", issued.names).gather(by_series.pop("row"))
    return ActualsSummary(
        source=table.name,
        rows=count,
        target=layout.target,
        test_score=score,
        baseline_score=baseline,
        promised=old.test_score if old.metric == score.metric else None,
        gain=gain,
        period=_period(issued, layout, reckoning.known),
        level=issued.level,
        coverage=float(reckoning.covered.mean()),
        bias=reckoning.bias,
        mean_error=float(np.abs(reckoning.errors).mean()),
        levels=_levels(issued, reckoning),
        series=pl.DataFrame({"series": names} | by_series).fill_nan(None),
        findings=worst_first(checks.findings),
        checked=checks.codes,
        notes=tuple(notes),
        provenance=call.provenance(table.name, [actual]),
    )


def _period(issued: Issued, layout: SeriesLayout, cells: tuple[np.ndarray, ...]) -> tuple[str, str]:
    positions = issued.start[cells[0]] + cells[1] * layout.grid.every
    first, last = layout.labels(np.array([positions.min(), positions.max()]))
    return first, last


def _actuals(table: Table, issued: Issued, layout: SeriesLayout) -> tuple[np.ndarray, list[str]]:
    """A row per series of the forecast, with NaN where the table has no value."""
    schema = layout.schema.select([layout.target, *layout.ids, *filter(None, [layout.clock])])
    rows = later_rows(layout.with_time(table), schema, layout.ids, layout.clock, table.name)
    actual, keys = np.full(issued.claims.forecast.shape, np.nan), pl.Series(issued.keys)
    if (closed := layout.grid.closed_at(rows.times)).all():
        return actual, []
    rows, notes = rows.where(~closed), list(rows.notes)
    if layout.clock is None and np.bincount(rows.times.series).max() > layout.horizon:
        raise HoldwaterError(
            f"The series have no time column, so {table.name} must hold just the values that "
            f"followed the history: at most {layout.horizon:,} each."
        )
    matched = Matched.of(rows, keys, issued.start * bool(layout.clock), layout)
    row, series, step = matched.within(np.zeros(len(keys), int), layout.horizon, table.name)
    values = np.where(observed_rows(rows.frame, layout.target), rows.frame[layout.target], np.nan)
    if layout.fill is not None and len(step):
        spanned = np.arange(layout.horizon) <= matched.step.max()
        spanned &= np.arange(layout.horizon) >= matched.step.min()
        actual[:, spanned] = np.nan if layout.fill == "previous" else layout.fill
    actual[series, step] = values[row]
    if layout.fill == "previous" and len(step):
        carried = carried_forward(actual.ravel()).reshape(actual.shape)
        actual = np.where(spanned & (np.cumsum(~np.isnan(actual), axis=1) > 0), carried, actual)
    if len(others := (~rows.keys.is_in(keys.implode())).arg_true()):
        names = listed(rows.name(each) for each in others)
        notes.append(f"The forecast has no rows for {counted(len(others), 'id')}: {names}.")
    return actual, notes


def _levels(issued: Issued, parts: Reckoning) -> tuple[LevelScore, ...]:
    """A total is scored only where all of its parts are known."""
    if (totals := issued.totals) is None:
        return ()
    summing, due = summing_matrix(totals.groups), ~np.isnan(issued.claims.forecast)
    actual, found = summing @ np.where(due, parts.actual, 0), []
    for name, groups in zip(totals.levels, totals.groups.T, strict=True):
        own = np.isin(np.arange(len(actual)), groups)
        level = replace(
            parts,
            claims=totals.claims,
            actual=np.where(own[:, None], actual, np.nan),
            series=np.arange(len(actual)),
        )
        if len(level.scored[0]):
            found.append(
                LevelScore(name, int(own.sum()), *level.points(), float(level.covered.mean()))
            )
    return (
        *found,
        LevelScore("each series", len(due), *parts.points(), float(parts.covered.mean())),
    )
