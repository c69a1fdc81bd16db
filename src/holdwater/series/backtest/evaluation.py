"""Scoring forecasts at a stage's origins, and blending on their errors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from holdwater.ensemble.blend import PRIOR_UNITS, Blender
from holdwater.scoring.intervals import Evaluator
from holdwater.scoring.metrics import Scorer
from holdwater.series.backtest.intervals import ErrorQuantiles, movement
from holdwater.series.backtest.metrics import SCALED, Cells
from holdwater.series.backtest.origins import Stage
from holdwater.series.data.panel import Panel, ratio

MOST_BLENDED_VALUES = 40_000
# Series share their shocks, so however many there are, the backtest decides only a third of the
# weights, and the rest is spread over the contenders.
EVIDENCE = PRIOR_UNITS // 2
# A candidate this far behind the best needs this much of the greedy blend to be leaned towards.
FAR_BEHIND, EARNED_SHARE = 1.2, 0.15


@dataclass(frozen=True, eq=False)
class BacktestFold:
    """The values that follow a stage's origins. Forecasts have a row per origin."""

    panel: Panel
    stage: Stage
    metric: Callable[[Cells], Scorer]
    probabilities: tuple[float, ...]

    @cached_property
    def truth(self) -> np.ndarray:
        return self.panel.truth(self.stage.origins, self.stage.end)

    @cached_property
    def sizes(self) -> np.ndarray:
        return movement(self.panel, self.stage.origins)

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
        self, forecasts: np.ndarray, spread: ErrorQuantiles | None = None
    ) -> np.ndarray:
        """What the evaluator takes: the values that count, or for pinball their quantiles."""
        if self.kind.needs == "values":
            return forecasts[self.scored]
        floor, spread = self.panel.floor(self.stage.origins), spread or self.spread(forecasts)
        quantiles = spread.quantiles(forecasts, self.sizes, floor, self.probabilities)
        return np.column_stack([each[self.scored] for each in quantiles])

    def score_of(self, answers: np.ndarray, chosen: np.ndarray) -> float:
        """The metric on some of the values that count."""
        scorer = self.scorer(self.scored[0][chosen])
        return scorer(self.evaluator.truth[chosen], answers[chosen])

    def spread(self, forecasts: np.ndarray) -> ErrorQuantiles:
        independent = self.stage.independent(self.panel.horizon)
        return ErrorQuantiles.of(self.truth - forecasts, self.sizes, independent)

    def interval(
        self, forecasts: np.ndarray, spread: ErrorQuantiles, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        return spread.interval(forecasts, self.sizes, self.panel.floor(self.stage.origins), level)

    def weights(self, forecasts: Mapping[str, np.ndarray]) -> dict[str, float]:
        random = np.random.default_rng(0)
        chosen = random.permutation(len(self.scored[0]))[:MOST_BLENDED_VALUES]
        cells, loss = tuple(each[chosen] for each in self.scored), self.kind.loss
        truth, predicted = self.truth[cells], np.array([f[cells] for f in forecasts.values()])
        errors, weight = (predicted - truth) / self.scale[cells[0]], np.ones(len(truth))
        if loss == "log":
            errors = np.log1p(np.maximum(predicted, 0)) - np.log1p(truth)
        if loss == "relative":
            errors = ratio(errors, np.abs(truth) + np.abs(predicted).mean(axis=0))
        if self.kind.name == "rmsse":
            # The root is taken per series, which tempers those with the largest errors.
            series = self.stage.origins.series[cells[0]]
            squares = ratio(np.bincount(series, (errors**2).mean(axis=0)), np.bincount(series))
            weight = 1 / np.sqrt(squares[series] + 1e-12)
        row_loss = np.abs if loss in ("absolute", "relative") else np.square
        blender = Blender(tuple(forecasts), errors, weight / weight.sum(), row_loss, EVIDENCE)
        return _contenders(blender).weights()


def _contenders(blender: Blender) -> Blender:
    losses, greedy = np.array([blender.loss({name: 1}) for name in blender.names]), blender.greedy()
    kept = (losses <= FAR_BEHIND * losses.min()) | (np.array([*greedy.values()]) >= EARNED_SHARE)
    return replace(
        blender, names=tuple(compress(blender.names, kept)), columns=blender.columns[kept]
    )
