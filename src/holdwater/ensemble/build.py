"""From training rows and their folds to a finished stack."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from holdwater.engine.runner import Runner
from holdwater.ensemble.blend import Blender, blended
from holdwater.ensemble.calibration import calibrate
from holdwater.ensemble.cross_validation import CrossValidation, scored_rows
from holdwater.ensemble.layers import Layer, TrainedLayer, first_layer, run_in_turn, upper_layer
from holdwater.ensemble.stack import BASELINE_NAME, BLEND, FittedCandidate, Stack
from holdwater.errors import HoldwaterError
from holdwater.features.training import Training
from holdwater.learners.learner import Learner
from holdwater.learners.member import BASELINE
from holdwater.scoring.decision import Decision, Prices, cheapest_decision, tune_decision
from holdwater.scoring.metrics import Scorer
from holdwater.splitting.values import Fold


@dataclass(frozen=True)
class StackSpec:
    """What to build. With no layers, the automatic portfolio; with no weights, a greedy blend."""

    scorer: Scorer
    layers: tuple[Layer, ...] | None = None
    weights: dict[str, float] | None = None
    threshold: float | None = None
    # The candidates that run with no time limit, when a search has gone past them.
    usual: tuple[str, ...] = ()
    dated: bool = False
    prices: Prices | None = None
    # The user's candidates beside the automatic portfolio, which are kept whatever their weight.
    extra: dict[str, Learner] = field(default_factory=dict)
    quantiles: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class ValidatedStack:
    stack: Stack
    validation: CrossValidation
    layers: Sequence[TrainedLayer]
    spec: StackSpec
    # The rows on which every candidate has a prediction to be judged by.
    judged: np.ndarray

    @property
    def data(self) -> Training:
        return self.validation.data

    @property
    def winner(self) -> str:
        return BLEND if len(_rivals(self.layers, self.spec)) > 1 else next(iter(self.stack.weights))

    def with_stack(self, stack: Stack) -> "ValidatedStack":
        """For a stack with the same blend, whose out-of-fold predictions need not be made again."""
        changed = replace(self, stack=stack)
        vars(changed)["predictions"] = self.predictions
        return changed

    @cached_property
    def predictions(self) -> dict[str, np.ndarray]:
        """Out-of-fold predictions on the working scale, the blend's included."""
        every = {name: each for layer in self.layers for name, each in layer.predictions.items()}
        if self.winner != BLEND:
            return every
        rivals, folds = _rivals(self.layers, self.spec), self.layers[-1].folds
        equal = dict.fromkeys(self.layers[-1].slots, 1 / len(self.layers[-1].slots))
        total, times = (
            np.zeros((len(self.data), self.data.objective.width)),
            np.zeros(len(self.data)),
        )
        for fold in folds:
            # Weights are fitted too, so a row's own fold has no say in those that it is given.
            taught = np.intersect1d(fold.train, scored_rows(folds), assume_unique=True)
            weights = self.stack.weights
            if len(folds) > 1 and not self.spec.weights:
                weights = (
                    Blender.of(self.data, rivals, taught).weights(self.spec.usual)
                    if len(taught)
                    else equal
                )
            total[fold.scored] += blended({n: every[n][fold.scored] for n in weights}, weights)
            times[fold.scored] += 1
        return every | {BLEND: total / np.where(times > 0, times, np.nan)[:, None]}


def _rivals(layers: Sequence[TrainedLayer], spec: StackSpec) -> dict[str, np.ndarray]:
    """What the blend may draw on."""
    rivals = {name: layers[-1].predictions[name] for name in layers[-1].slots}
    # Under a ranking metric the baseline would change no order, only hide the candidates'.
    # On dated rows it only offsets a period's bias by luck, and adds its own to the next.
    shrinks = spec.layers is None and spec.scorer.needs == "values" and not spec.dated
    if shrinks or BASELINE_NAME in (spec.weights or ()):
        rivals[BASELINE_NAME] = layers[0].predictions[BASELINE_NAME]
    return rivals


def build_layers(
    data: Training, folds: Sequence[Fold], spec: StackSpec, runner: Runner
) -> ValidatedStack:
    """The layers exactly as written."""
    assert spec.layers is not None
    validation, depth = CrossValidation(data, folds), len(spec.layers)
    run_in_turn(validation, spec.layers[0], runner.share(1 if depth == 1 else 0.75))
    layers = [first_layer(validation, runner)]
    for done, learners in enumerate(spec.layers[1:], 1):
        layer = upper_layer(data, layers[-1], learners, runner.share(1 / (depth - done)))
        if not layer.slots:
            layers[-1].skipped |= layer.skipped
            break
        layers.append(layer)
    return assemble(validation, layers, spec)


def assemble(
    validation: CrossValidation, layers: Sequence[TrainedLayer], spec: StackSpec
) -> ValidatedStack:
    data, rivals = validation.data, _rivals(layers, spec)
    judged = scored_rows(fold for fold in layers[-1].folds if fold.judged)
    for layer in layers:
        for matrix in layer.predictions.values():
            judged = judged[~np.isnan(matrix[judged, 0])]
    if not len(judged):
        raise HoldwaterError("No validation row has a prediction from every candidate.")
    weights = {name: share for name, share in (spec.weights or {}).items() if name in rivals}
    weights = {name: share / sum(weights.values()) for name, share in weights.items()}
    weights = weights or Blender.of(data, rivals, judged).weights(spec.usual)
    slots = [layer.slots for layer in layers]
    if spec.layers is None:
        slots[-1] = {
            name: slot for name, slot in slots[-1].items() if name in {*weights, *spec.extra}
        }
    baseline = FittedCandidate(BASELINE, validation.candidates[BASELINE_NAME].members)
    stack = Stack(data.objective, tuple(slots), weights, baseline, quantiles=spec.quantiles)
    if data.objective.is_classification:
        stack = _decided(stack, data, blended(rivals, weights)[judged], judged, spec)
    return ValidatedStack(stack, validation, layers, spec, judged)


def _decided(
    stack: Stack, data: Training, blend: np.ndarray, rows: np.ndarray, spec: StackSpec
) -> Stack:
    weight = data.importance[rows]
    literal = all(slot.learner.implementation.partial for slot in stack.layers[-1].values())
    if not literal:
        units = len(np.unique(data.rule.members[rows]))
        stack = replace(stack, calibration=calibrate(blend, data.outputs[rows], weight, units))
    if spec.threshold is not None:
        return replace(stack, decision=Decision(spec.threshold, prices=spec.prices))
    judged = data.target[rows], stack.finished(blend), weight
    if spec.prices:
        return replace(stack, decision=cheapest_decision(spec.prices, *judged))
    return replace(stack, decision=tune_decision(spec.scorer, *judged))
