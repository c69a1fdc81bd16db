"""Scoring forecasts at a stage's origins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from holdwater.scoring.intervals import Evaluator
from holdwater.scoring.metrics import Scorer
from holdwater.series.backtest.conditions import Conditions
from holdwater.series.backtest.intervals import Distribution, Errors, IntervalModel
from holdwater.series.backtest.metrics import SCALED, Cells
from holdwater.series.backtest.origins import Stage
from holdwater.series.data.calendar import DAY, YEAR
from holdwater.series.data.panel import Panel, ratio
from holdwater.series.effects.lanes import step_in_days

MOST_BLENDED_VALUES = 40_000
# An origin counts half after this many horizons and a part of the series' length, and this much
# more if it lies whole years before the final one.
HALF_LIFE, HALF_LIFE_SHARE, SAME_SEASON = 3, 0.15, 2
# An outgrown fold counts for this much.
OUTGROWN = 0.1


@dataclass(eq=False)
class BacktestFold:
    """The values that follow a stage's origins. Forecasts have a row per origin."""

    panel: Panel
    stage: Stage
    metric: Callable[[Cells], Scorer]
    probabilities: tuple[float, ...]
    # Set by the backtest, which knows whether its learners made use of the panel's effects.
    conditions: Conditions = field(init=False)

    @cached_property
    def truth(self) -> np.ndarray:
        return self.panel.truth(self.stage.origins, self.stage.end)

    @cached_property
    def outgrown(self) -> bool:
        """Whether its learners could not yet know the yearly season, as the final ones do."""
        year = YEAR / (step_in_days(self.panel) or np.inf)
        learned, final = self.stage.cut.max(), self.panel.lengths.max()
        leans = self.conditions.adjusted and self.panel.horizon > year / 8
        return bool(leans and learned < year + 1 <= final)

    @cached_property
    def relevance(self) -> np.ndarray:
        """How much each origin says of the final forecast: more if recent, or in its season."""
        panel, origins = self.panel, self.stage.origins
        age = panel.lengths[origins.series] - origins.known
        weight = 0.5 ** (
            age / (HALF_LIFE * panel.horizon + HALF_LIFE_SHARE * panel.lengths[origins.series])
        )
        if panel.wall is None:
            return weight
        first = panel.starts[origins.series]
        then, now = (panel.wall[first + each] for each in (origins.known, origins.known + age))
        weight *= OUTGROWN if self.outgrown else 1
        return weight * (1 + SAME_SEASON * np.cos(np.pi * (now - then) / DAY / YEAR) ** 16)

    @cached_property
    def kind(self) -> Scorer:
        """The metric's name and nature."""
        return self.metric(Cells(np.empty(0), np.empty(0), self.probabilities))

    @cached_property
    def scale(self) -> np.ndarray:
        """Per origin. NaN for a series that had not moved by the cut-off, unless none had."""
        if self.kind.name not in SCALED:
            return np.ones(len(self.truth))
        scale = self.panel.naive_error(self.stage.cut, 1 + SCALED.index(self.kind.name))
        scale = scale[self.stage.origins.series]
        return np.ones(len(scale)) if np.isnan(scale).all() else scale

    @cached_property
    def scored(self) -> tuple[np.ndarray, np.ndarray]:
        """The origin and the step of each value that counts."""
        origin, step = np.nonzero(~np.isnan(self.truth + self.scale[:, None]))
        return origin, step

    def scorer(self, origin: np.ndarray) -> Scorer:
        series = self.stage.origins.series[origin]
        return self.metric(Cells(series, self.scale[origin], self.probabilities))

    @cached_property
    def evaluator(self) -> Evaluator:
        units = self.stage.units(*self.scored, self.panel.horizon)
        return Evaluator(self.scorer(self.scored[0]), self.truth[self.scored], None, units)

    def scored_predictions(
        self, forecasts: np.ndarray, spread: IntervalModel | None = None
    ) -> np.ndarray:
        """What the evaluator takes: the values that count, or for pinball their quantiles."""
        if self.kind.needs == "values":
            return forecasts[self.scored]
        distribution = self.distribution(forecasts, spread or self.spread(forecasts))
        return np.column_stack([q[self.scored] for q in distribution.quantiles(self.probabilities)])

    def score_of(self, answers: np.ndarray, chosen: np.ndarray) -> float:
        """The metric on some of the values that count."""
        scorer = self.scorer(self.scored[0][chosen])
        return scorer(self.evaluator.truth[chosen], answers[chosen])

    def errors(self, forecasts: np.ndarray) -> Errors:
        weight = self.relevance * self.stage.independent(self.panel.horizon) / len(forecasts)
        return Errors(self.conditions, forecasts, self.truth, weight)

    def spread(self, forecasts: np.ndarray) -> IntervalModel:
        return IntervalModel.fit([self.errors(forecasts)])

    def distribution(self, forecasts: np.ndarray, spread: IntervalModel) -> Distribution:
        return spread.under(self.conditions, forecasts)

    def interval(
        self, forecasts: np.ndarray, spread: IntervalModel, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.distribution(forecasts, spread).interval(level)

    def blend_rows(self, forecasts: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """A sample of each candidate's errors as the metric sees them, and their weights."""
        random = np.random.default_rng(0)
        chosen = random.permutation(len(self.scored[0]))[:MOST_BLENDED_VALUES]
        cells, loss = tuple(each[chosen] for each in self.scored), self.kind.loss
        truth, predicted = self.truth[cells], np.array([each[cells] for each in forecasts])
        errors, weight = (predicted - truth) / self.scale[cells[0]], self.relevance[cells[0]]
        if loss == "log":
            errors = np.log1p(np.maximum(predicted, 0)) - np.log1p(truth)
        if loss == "relative":
            errors = ratio(errors, np.abs(truth) + np.abs(predicted).mean(axis=0))
        if self.kind.name == "rmsse":
            # The root is taken per series, which tempers those with the largest errors.
            series = self.stage.origins.series[cells[0]]
            squares = ratio(np.bincount(series, np.nanmean(errors**2, axis=0)), np.bincount(series))
            weight = weight / np.sqrt(squares[series] + 1e-12)
        return errors, weight
