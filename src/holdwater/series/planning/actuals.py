"""A forecast beside what then happened."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from holdwater.checks.check import CheckResults
from holdwater.checks.scores.broken_promise import broken_promise
from holdwater.checks.scores.poor_coverage import poor_coverage
from holdwater.checks.stages import BacktestStage
from holdwater.findings import Evidence, Finding
from holdwater.scoring.intervals import Evaluator, half_width, jackknife
from holdwater.scoring.metric_functions import mean_of
from holdwater.scoring.metrics import Scorer
from holdwater.series.backtest.metrics import SCALED, Cells, metric_for
from holdwater.series.backtest.origins import FEWEST_SERIES_AS_UNITS
from holdwater.series.data.panel import Origins, Panel, ratio
from holdwater.series.models.naive import Naive
from holdwater.series.models.registry import BASELINE
from holdwater.splitting.values import Units
from holdwater.stored import Stored
from holdwater.summary import Gain, Score

CHECKS = ("broken-promise", "no-gain", "poor-coverage", "biased")
TIME_BLOCKS, INDEPENDENT_STEPS = 4, 3
# Of the actual total. Less than this is not worth stopping a plan for.
MATERIAL_BIAS = 0.1


@dataclass(frozen=True, eq=False)
class Claims(Stored):
    """What was said of the values to come: a row per series, and NaN at steps with no forecast."""

    forecast: np.ndarray
    low: np.ndarray
    high: np.ndarray
    # Seasonal naive's forecasts, and its error over the history as MASE and RMSSE take it.
    baseline: np.ndarray
    scales: np.ndarray
    # For the pinball loss alone, a matrix for each of the probabilities that it scores.
    quantiles: tuple[np.ndarray, ...] = ()


def inside(truth: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """An exact forecast has an interval of no width, which rounding must not put it outside."""
    slack = 1e-9 * np.abs(truth)
    return (low - slack <= truth) & (truth <= high + slack)


def yardsticks(panel: Panel, origins: Origins, cut: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `baseline` and the `scales` of claims that are made at these origins."""
    scales = np.column_stack([panel.naive_error(cut, power) for power in (1, 2)])
    return Naive(panel.season).predict(panel, origins), scales[origins.series]


@dataclass(frozen=True, eq=False)
class Reckoning:
    """Claims, and the values that are known of them."""

    claims: Claims
    actual: np.ndarray
    # The series of each row.
    series: np.ndarray
    metric: Any
    probabilities: tuple[float, ...]

    @cached_property
    def known(self) -> tuple[np.ndarray, ...]:
        return np.nonzero(~np.isnan(self.actual + self.claims.forecast))

    @cached_property
    def kind(self) -> Scorer:
        return metric_for(self.metric)(Cells(np.empty(0), np.empty(0), self.probabilities))

    @cached_property
    def scale(self) -> np.ndarray:
        if self.kind.name not in SCALED:
            return np.ones(len(self.actual))
        scale = self.claims.scales[:, SCALED.index(self.kind.name)]
        return np.ones(len(scale)) if np.isnan(scale[self.known[0]]).all() else scale

    @cached_property
    def scored(self) -> tuple[np.ndarray, ...]:
        """Without launches, which have no baseline, and series that never varied."""
        usable = ~np.isnan(self.claims.baseline[self.known] + self.scale[self.known[0]])
        return tuple(each[usable] for each in self.known)

    def scorer(self, rows: np.ndarray) -> Scorer:
        cells = Cells(self.series[rows], self.scale[rows], self.probabilities)
        return metric_for(self.metric)(cells)

    def answers(self, cells: tuple[np.ndarray, ...]) -> list[np.ndarray]:
        """The forecast's, then the baseline's, whose quantiles are as far from it as ours."""
        ours, theirs = self.claims.forecast[cells], self.claims.baseline[cells]
        if self.kind.needs == "values":
            return [ours, theirs]
        quantiles = np.column_stack([each[cells] for each in self.claims.quantiles])
        return [quantiles, quantiles + (theirs - ours)[:, None]]

    def units(self, cells: tuple[np.ndarray, ...]) -> Units:
        series = np.unique(self.series[cells[0]], return_inverse=True)[1]
        if series.max() + 1 >= FEWEST_SERIES_AS_UNITS:
            return Units("series", series)
        blocks = cells[0] * TIME_BLOCKS + cells[1] * TIME_BLOCKS // (cells[1].max() + 1)
        return Units("time blocks", np.unique(blocks, return_inverse=True)[1])

    @cached_property
    def scores(self) -> tuple[Score, Score, Gain]:
        cells = self.scored
        evaluator = Evaluator(self.scorer(cells[0]), self.actual[cells], None, self.units(cells))
        return evaluator.versus(("the forecast", BASELINE), *self.answers(cells))

    def points(self) -> tuple[float, float]:
        """The two scores alone."""
        scorer, truth = self.scorer(self.scored[0]), self.actual[self.scored]
        ours, theirs = (float(scorer(truth, each)) for each in self.answers(self.scored))
        return ours, theirs

    @cached_property
    def errors(self) -> np.ndarray:
        return (self.claims.forecast - self.actual)[self.known]

    @cached_property
    def covered(self) -> np.ndarray:
        cells = self.known
        return inside(self.actual[cells], self.claims.low[cells], self.claims.high[cells])

    @property
    def bias(self) -> float:
        """By what share of the actual values the forecasts are too high."""
        size = np.abs(self.actual[self.known]).sum()
        return float(self.errors.sum() / (size or np.abs(self.errors).sum() or 1))

    def checks(self, promised: Score | None, level: float) -> CheckResults:
        ours, theirs, gain = self.scores
        coverage, without = jackknife(mean_of(self.covered * 1.0), None, self.units(self.known))
        # The steps of one forecast can all miss by chance, and then agree too well for the
        # jackknife to tell.
        count = min(len(self.covered), INDEPENDENT_STEPS * len(np.unique(self.known[0])))
        chance = 2 * np.sqrt(level * (1 - level) / count) + 0.5 / count
        stage = BacktestStage(
            scorer=self.kind,
            score=ours,
            baseline=theirs,
            gain=gain,
            promised=promised,
            horizons=1,
            level=level,
            coverage=coverage,
            coverage_margin=max(half_width(without), chance),
        )
        found = [
            broken_promise.function(stage),
            _behind(stage),
            poor_coverage.function(stage),
            self._biased(),
        ]
        ran = [code for code, each in zip(CHECKS, found, strict=True) if each is not None]
        return CheckResults(tuple(one for each in found for one in each or ()), tuple(ran))

    def _biased(self) -> list[Finding]:
        # A series' errors lean one way for a whole horizon, so only rows offset each other.
        reach = np.bincount(self.known[0], (self.claims.high - self.claims.low)[self.known] / 2)
        chance = 0.7 * float(np.linalg.norm(reach))
        if not (self.actual[self.known] % 1).any():
            # A slow mover's interval may be just 0, though its sum varies as any count does.
            chance = max(chance, 2 * np.sqrt(np.abs(self.claims.forecast[self.known]).sum()) + 1)
        if abs(self.bias) < MATERIAL_BIAS or abs(self.errors.sum()) < chance:
            return []
        way = "high" if self.bias > 0 else "low"
        return [
            Finding(
                code="biased",
                severity="doubt",
                message=f"In total the forecasts were {abs(self.bias):.0%} too {way}.",
                remedy="Look for a change in level, and refit. For sums, use metric='rmsse'.",
                evidence={"bias": self.bias},
            )
        ]

    def by_series(self) -> dict[str, np.ndarray]:
        """For each row that has a known value, the worst first."""
        row, count = self.known[0], len(self.actual)
        truth = self.actual[self.known]

        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(row, values, count)

        values = np.bincount(row, minlength=count)
        power = 2 if self.kind.name in ("rmsse", "rmse", "r2") else 1
        error = ratio(total(np.abs(self.errors) ** power), values) ** (1 / power)
        columns = {
            "row": np.arange(count),
            "actual": total(truth),
            "forecast": total(truth + self.errors),
            "error": ratio(total(np.abs(self.errors)), values),
            "scaled_error": error / self.claims.scales[:, power - 1],
            "bias": ratio(total(self.errors), total(np.abs(truth)), np.nan),
            "coverage": ratio(total(self.covered), values),
        }
        worst = columns["scaled_error"] if self.kind.name in SCALED else error
        order = np.argsort(-worst, kind="stable")
        return {name: each[order[values[order] > 0]] for name, each in columns.items()}


def _behind(stage: BacktestStage) -> list[Finding]:
    """One period can seldom prove a gain, so only a clear loss counts against the forecast."""
    if not stage.gain.high < 0 or -stage.gain.value < 0.05 * stage.size_of(stage.baseline):
        return []
    ours, theirs, promised = stage.score, stage.baseline, stage.promised
    # With few series it may be the baseline's luck, if the forecast did as it had promised.
    if ours.unit != "series" and promised and promised.metric == ours.metric:
        bad_end = promised.low if stage.scorer.greater_is_better else promised.high
        if stage.scorer.sign * (ours.value - bad_end) >= 0:
            return []
    message = (
        f"Seasonal naive did clearly better: {ours.metric} {theirs.value:.4g} against the "
        f"forecast's {ours.value:.4g}."
    )
    evidence: Evidence = {"score": ours.value, "baseline": theirs.value}
    return [Finding("no-gain", "doubt", message, "Refit on the latest values.", evidence=evidence)]
