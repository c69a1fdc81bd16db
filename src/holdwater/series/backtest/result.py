"""Scores, findings and series to draw, from a finished backtest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from holdwater.checks.catalog import run_checks
from holdwater.checks.check import CheckResults
from holdwater.checks.stages import BacktestStage
from holdwater.scoring.intervals import half_width, jackknife
from holdwater.scoring.metric_functions import mean_of
from holdwater.series.backtest.evaluation import BacktestFold
from holdwater.series.backtest.run import Backtest
from holdwater.series.data.output import long_table
from holdwater.series.data.panel import ratio
from holdwater.series.data.reading import History
from holdwater.series.models.registry import BASELINE
from holdwater.series.summary import MOST_DRAWN, MOST_POINTS, Drawn, StepError, Stretch
from holdwater.summary import Entry, Gain, Score

MOST_STEPS_SHOWN = 100


def winner_of(run: Backtest) -> str:
    return "blend" if len(run.weights) > 1 else next(iter(run.weights))


def leaderboard(run: Backtest, valid: BacktestFold) -> tuple[Entry, ...]:
    forecasts = dict(run.rounds["validation"].forecasts)
    if len(run.weights) > 1:
        forecasts = {"blend": run.blend("validation")} | forecasts
    entries = []
    for name, each in forecasts.items():
        score, weight = valid.evaluator.score(valid.scored_predictions(each)), run.weights.get(name)
        layer, seconds = 1 + (name == "blend"), run.seconds(name)
        entries.append(
            Entry(name, layer, None, score.value, score.low, score.high, weight, seconds)
        )
    return tuple(sorted(entries, key=lambda entry: -valid.kind.sign * entry.validation))


@dataclass(frozen=True, eq=False)
class BacktestResult:
    """The winner at the test origins, with intervals that were set at the validation origins."""

    run: Backtest
    valid: BacktestFold
    test: BacktestFold
    level: float

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        forecasts, spread = self.run.blend("test"), self.valid.spread(self.run.blend("validation"))
        low, high = self.test.interval(forecasts, spread, self.level)
        return {"forecast": forecasts, "low": low, "high": high}

    @cached_property
    def predictions(self) -> list[np.ndarray]:
        """The winner's, then seasonal naive's."""
        rounds = [self.run.rounds[name].forecasts[BASELINE] for name in ("validation", "test")]
        pairs = [(self.run.blend("validation"), self.columns["forecast"]), rounds]
        spreads = self.test.kind.needs != "values"
        return [
            self.test.scored_predictions(b, self.valid.spread(a) if spreads else None)
            for a, b in pairs
        ]

    @cached_property
    def scores(self) -> tuple[Score, Score, Gain]:
        return self.test.evaluator.versus((winner_of(self.run), BASELINE), *self.predictions)

    @cached_property
    def covered(self) -> np.ndarray:
        truth, cells = self.test.evaluator.truth, self.test.scored
        # An exact forecast has an interval of no width, which rounding must not put it outside.
        slack = 1e-9 * np.abs(truth)
        low, high = self.columns["low"][cells], self.columns["high"][cells]
        return ((low - slack <= truth) & (truth <= high + slack)).astype(float)

    @cached_property
    def errors(self) -> np.ndarray:
        return np.abs(self.columns["forecast"][self.test.scored] - self.test.evaluator.truth)

    def by_step(self) -> tuple[StepError, ...]:
        steps = np.unique(self.test.scored[1])
        shown = np.unique(np.linspace(0, len(steps) - 1, MOST_STEPS_SHOWN).astype(int))
        found = []
        for step in steps[shown].tolist():
            chosen = np.flatnonzero(self.test.scored[1] == step)
            ours, theirs = (self.test.score_of(each, chosen) for each in self.predictions)
            found.append(StepError(step + 1, ours, theirs, float(self.covered[chosen].mean())))
        return tuple(found)

    def table(self, history: History) -> pl.DataFrame:
        truth, origins = self.test.truth, self.test.stage.origins
        steps = np.broadcast_to(np.arange(1, truth.shape[1] + 1), truth.shape)
        table = long_table(history, origins, {"step": steps, "actual": truth} | self.columns)
        last = history.panel.first[origins.series] + (origins.known - 1) * history.layout.grid.every
        stamps = history.layout.stamps(np.repeat(last, truth.shape[1]))
        name = "origin" + "_" * ("origin" in table.columns)
        table.insert_column(history.ids.width + 1, stamps.alias(name))
        return table.filter(~np.isnan(truth).ravel())

    def checks(self) -> CheckResults:
        (ours, theirs, gain), test = self.scores, self.test
        coverage, without = jackknife(mean_of(self.covered), None, test.evaluator.units)
        return run_checks(
            BacktestStage(
                scorer=test.kind,
                score=ours,
                baseline=theirs,
                gain=gain,
                horizons=test.stage.independent(test.panel.horizon),
                level=self.level,
                coverage=coverage,
                coverage_margin=half_width(without),
            )
        )

    def ranked(self) -> dict[int, tuple[str, float]]:
        """The worst series, some typical ones and the best, each with its role and score."""
        origin = self.test.scored[0]
        series = self.test.stage.origins.series[origin]
        counts = np.bincount(series)
        power = 1 if self.test.kind.loss == "absolute" else 2
        losses = (self.errors / self.test.scale[origin]) ** power
        if self.test.kind.name in ("smape", "mape", "wape", "rmsle"):
            losses = ratio(self.errors, np.abs(self.test.evaluator.truth) + self.errors)
        order = np.argsort(-ratio(np.bincount(series, losses), counts), kind="stable")
        order = order[counts[order] > 0]
        last = len(order) - 1
        picks = {0: "worst", 1: "worst", last // 4: "typical", last // 2: "typical"}
        picks = picks | {last * 3 // 4: "typical", last: "best", 0: "worst" * bool(last)}
        if len(order) <= MOST_DRAWN:
            picks = dict.fromkeys(range(len(order)), "") | {last: "best", 0: picks[0]}
        return {
            int(order[at]): (role, self.test.score_of(self.predictions[0], series == order[at]))
            for at, role in sorted(picks.items())
        }

    def stretches(self, series: int, first: int) -> tuple[Stretch, ...]:
        """Its forecasts from step `first` on that do not overlap, joined where they touch."""
        origins, horizon = self.test.stage.origins, self.test.panel.horizon
        runs: list[tuple[int, list[int]]] = []
        free = first
        for row in np.flatnonzero(origins.series == series).tolist():
            if (known := int(origins.known[row])) >= free:
                if not runs or known > free or horizon > 1:
                    runs.append((known, []))
                runs[-1][1].append(row)
                free = known + horizon
        end = int(self.test.stage.end[series])
        return tuple(
            Stretch(
                known - first,
                *(
                    tuple(each[rows].ravel()[: end - known].tolist())
                    for each in self.columns.values()
                ),
            )
            for known, rows in runs
        )


def draw(
    history: History,
    table: pl.DataFrame,
    tested: BacktestResult | None,
    series: int,
    role: str = "",
    score: float | None = None,
) -> Drawn:
    """`table` holds the final forecasts."""
    panel, length = history.panel, int(history.panel.lengths[series])
    shown = max(
        8 * panel.horizon, 4 * panel.season, 150, 2 * tested.test.stage.span if tested else 0
    )
    first, ahead = max(length - min(shown, MOST_POINTS), 0), min(panel.horizon, MOST_POINTS)
    steps = np.arange(first, length + ahead)
    own = table.slice(series * panel.horizon, ahead)
    return Drawn(
        name=history.name(series),
        role=role,
        score=score,
        times=history.layout.labels(panel.first[series] + steps * history.layout.grid.every),
        history=tuple(panel.values[panel.starts[series] + steps[:-ahead]].tolist()),
        backtests=tested.stretches(series, first) if tested else (),
        forecast=Stretch(length - first, *(tuple(own[n]) for n in ("forecast", "low", "high"))),
    )


def backtest_text(history: History, valid: BacktestFold, test: BacktestFold | None) -> str:
    def where(fold: BacktestFold) -> str:
        stage, grid = fold.stage, history.layout.grid
        count = len(np.unique(stage.offsets))
        each = " per series" * (len(history.panel) > 1)
        origins = f"{count:,} origin{'s' * (count > 1)}{each}"
        starts = history.panel.first[stage.origins.series]
        starts = starts + (stage.origins.known - stage.offsets) * grid.every
        if grid.dated or np.ptp(starts) == 0:
            return f"{origins} from {history.layout.labels(starts.min(keepdims=True))[0]} on"
        back = (history.panel.lengths - stage.cut)[stage.origins.series].max()
        return f"{origins} from {back:,} steps before its end"

    tested = f" The test is {where(test)}." if test else " There is no test."
    return f"Validation is {where(valid)}.{tested}"
