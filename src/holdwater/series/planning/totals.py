"""Backtesting the totals of a hierarchy, reconciling them with their parts, and their bounds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from holdwater.engine.runner import Runner
from holdwater.learners.learner import Learner
from holdwater.series.backtest.evaluation import BacktestFold
from holdwater.series.backtest.intervals import Distribution
from holdwater.series.backtest.origins import Stage
from holdwater.series.backtest.result import BacktestResult
from holdwater.series.backtest.run import Backtest, run_backtest
from holdwater.series.data.panel import mean_where, ratio
from holdwater.series.effects.lanes import step_in_days
from holdwater.series.models.contract import FitInput, Forecaster
from holdwater.series.models.portfolio import portfolio
from holdwater.series.planning.actuals import inside
from holdwater.series.planning.aggregates import Aggregates
from holdwater.series.planning.hierarchy import Hierarchy
from holdwater.series.planning.outlook import Outlook, bound_names, ordered
from holdwater.series.planning.reconcile import HANDICAPS, POWERS, Unreconciled
from holdwater.series.planning.totals_spread import TotalsSpread
from holdwater.series.planning.trend import SHORTEST_STEP_IN_DAYS, TREND, LocalTrend
from holdwater.series.summary import LevelScore
from holdwater.stored import Stored

Folds = Mapping[str, BacktestFold]


@dataclass(frozen=True, eq=False)
class FittedTotals(Stored):
    members: dict[str, Forecaster]
    weights: dict[str, float]
    # Of the reconciled totals' errors.
    spread: TotalsSpread
    # One of POWERS.
    power: float | None


@dataclass(frozen=True, eq=False)
class TotalsBacktest:
    fitted: FittedTotals
    # The sums of the series' final forecasts.
    forecasts: np.ndarray
    levels: tuple[LevelScore, ...]
    coverage: float | None
    notes: tuple[str, ...]


def backtest_totals(
    hierarchy: Hierarchy,
    aggregates: Aggregates,
    parts: Backtest,
    folds: Folds,
    learners: Mapping[str, Learner] | None,
    level: float,
    on_all: bool,
    runner: Runner,
) -> TotalsBacktest:
    """At the times of the parts' `folds`. It leaves the reconciled forecasts in `parts`."""
    panel = aggregates.panel
    own = {
        name: replace(f, panel=panel, stage=_like(f.stage, aggregates)) for name, f in folds.items()
    }
    valid, test = own["validation"], own.get("test")
    fit_input = replace(parts.fit_input, panel=panel, cut=valid.stage.cut)
    candidates = lean_portfolio(fit_input, learners, of_totals=True)
    run = run_backtest(candidates, fit_input, valid, test, on_all, runner)
    bottom, level_of = parts.fit_input.panel, hierarchy.level[aggregates.totals]
    origins = {name: fold.stage.origins for name, fold in own.items()} | {"final": panel.ends}
    direct, members, weights = {n: run.blend(n) for n in origins}, run.members, run.weights
    if learners is None and (step_in_days(panel) or 0) > SHORTEST_STEP_IN_DAYS:
        trend = LocalTrend.of(fit_input, runner.here())
        for name, each in origins.items():
            share = trend.share(own[name].stage.cut if name in own else panel.lengths, level_of)
            direct[name] = (1 - share) * direct[name] + share * trend.forecasts(each)[TREND]
        members = members | {TREND: trend.rivals.members[TREND]}
        weights = {name: (1 - share) * each for name, each in weights.items()} | {TREND: share}

    def both(name: str) -> Unreconciled:
        ours = folds[name].stage.origins if name in folds else bottom.ends
        return Unreconciled(
            aggregates, bottom, ours, parts.blend(name), origins[name], direct[name]
        )

    losses, power = np.zeros(len(POWERS)), None
    # The test is scored with what validation chose, and then has its say in the final choice.
    for name, fold in folds.items():
        tried = {each: both(name).reconciled(each) for each in POWERS}
        of_parts, of_totals = zip(*tried.values(), strict=True)
        losses += _losses(fold, of_parts, np.zeros(len(fold.truth), int))
        losses += _losses(own[name], of_totals, level_of[origins[name].series])
        earlier, power = power, POWERS[(losses * HANDICAPS).argmin()]
        parts.adjusted[name], run.adjusted[name] = tried[earlier if name == "test" else power]
    parts.adjusted["final"], forecasts = both("final").reconciled(power)
    weights = {name: each for name, each in weights.items() if each and power is not None}
    spread = TotalsSpread.fit(run, own, aggregates, level_of)
    fitted = FittedTotals({name: members[name] for name in weights}, weights, spread, power)
    notes = (
        "Totals are the sums of their parts. "
        + (
            "Forecasting them directly did not help in the backtest."
            if power is None
            else "The parts were moved towards direct forecasts of the totals, which helped in "
            "the backtest."
        ),
        *run.notes,
    )
    if test is None:
        return TotalsBacktest(fitted, forecasts, (), None, notes)
    early = TotalsSpread.fit(run, {"validation": valid}, aggregates, level_of)
    steps = early.widened(
        test.distribution(run.blend("test"), early.steps), aggregates, origins["test"]
    )
    low, high = (each[test.scored] for each in steps.interval(level))
    covered = inside(test.truth[test.scored], low, high)
    scores = _level_scores(hierarchy, level_of, BacktestResult(run, valid, test, level), covered)
    return TotalsBacktest(fitted, forecasts, tuple(scores), float(covered.mean()), notes)


def lean_portfolio(
    fit_input: FitInput, named: Mapping[str, Learner] | None, of_totals: bool = False
) -> dict[str, Learner]:
    """Without the usual networks on windows, which take most of the time and whose gain
    reconciling also brings. Totals are few and smooth, and need no network at all."""
    slow = ("network", "direct_network") if of_totals else ("network",)
    offered = portfolio(fit_input, named).items()
    return {n: each for n, each in offered if n in (named or {}) or each.algorithm not in slow}


def _like(stage: Stage, aggregates: Aggregates) -> Stage:
    lengths, series = aggregates.panel.lengths, stage.origins.series
    origins, offsets = aggregates.origins_like(stage.origins, stage.offsets)
    cut, end = ((aggregates.now - each)[series].min() for each in (stage.cut, stage.end))
    return Stage(np.maximum(lengths - cut, 0), np.maximum(lengths - end, 0), origins, offsets)


def _losses(fold: BacktestFold, tried: Sequence[np.ndarray], levels: np.ndarray) -> np.ndarray:
    """For each of `tried`, the scaled error of each origin, averaged by level and then summed.

    Recent origins count for more.
    """
    seen, scale = ~np.isnan(fold.truth), fold.panel.naive_error(fold.stage.cut, 2)
    weight = np.nan_to_num(1 / scale[fold.stage.origins.series]) / np.bincount(levels)[levels]
    weight = weight * fold.relevance
    squares = (mean_where(np.nan_to_num(fold.truth - each) ** 2, seen)[:, 0] for each in tried)
    return np.array([np.sqrt(each) @ weight for each in squares])


def _level_scores(
    hierarchy: Hierarchy, level_of: np.ndarray, tested: BacktestResult, covered: np.ndarray
) -> list[LevelScore]:
    test, found = tested.test, []
    levels = level_of[test.stage.origins.series[test.scored[0]]]
    for level, name in enumerate(hierarchy.names):
        if len(cells := np.flatnonzero(levels == level)):
            ours, theirs = (test.score_of(each, cells) for each in tested.predictions)
            count, coverage = int((level_of == level).sum()), float(covered[cells].mean())
            found.append(LevelScore(name, count, ours, theirs, coverage))
    return found


def total_columns(
    hierarchy: Hierarchy,
    aggregates: Aggregates,
    whole: Distribution,
    outlook: Outlook,
    parts: Mapping[str, np.ndarray],
    level: float,
    quantiles: Sequence[float],
) -> dict[str, np.ndarray]:
    """A row per total of the hierarchy, which sums the rows of the plan and no others.

    `whole` is the distribution of the totals of the history's series, were all of them planned.
    """
    summing, wanted, count = hierarchy.summing, outlook.wanted, len(outlook.history.panel)
    planned = outlook.forecasts * wanted
    forecasts, rows = summing @ planned, aggregates.totals
    share = np.clip(ratio(aggregates.summing @ planned[:count], whole.forecasts, 1), 0, 1)
    floor = np.zeros((len(forecasts), 1))
    floor[rows] = np.where(
        aggregates.summing @ np.isinf(outlook.known.conditions.floor), -np.inf, 0
    )
    columns, names = {"forecast": forecasts}, bound_names(level, quantiles)
    for name, quantile in zip(names, whole.quantiles([*names.values()]), strict=True):
        known = np.zeros_like(forecasts)
        known[rows] = (quantile - whole.forecasts) * np.sqrt(share)
        # Launches may all do well or badly together, but not with the series that are known.
        new = summing[:, count:] @ ((parts[name] - outlook.forecasts) * wanted)[count:]
        shift = np.sign(known + new) * np.hypot(known, new)
        columns[name] = np.maximum(forecasts + shift, np.where(forecasts < 0, -np.inf, floor))
    return ordered(columns)
