"""From training rows and their folds to a finished stack."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from holdwater.engine.runner import Runner
from holdwater.ensemble.bench import Bench, scored_rows
from holdwater.ensemble.blend import Mixer, blended
from holdwater.ensemble.calibration import calibrate
from holdwater.ensemble.layers import Layer, Trained, first_layer, run_in_turn, upper_layer
from holdwater.ensemble.stack import BASELINE_NAME, BLEND, Slot, Stack
from holdwater.errors import HoldwaterError
from holdwater.features.training import Training
from holdwater.learners.member import BASELINE
from holdwater.scoring.decision import Decision, tune_decision
from holdwater.scoring.metrics import Scorer
from holdwater.splitting.values import Fold


@dataclass(frozen=True)
class Design:
    """What to build. With no layers, the automatic portfolio; with no weights, a greedy blend."""

    scorer: Scorer
    layers: tuple[Layer, ...] | None = None
    weights: dict[str, float] | None = None
    threshold: float | None = None
    # The candidates that run with no time limit, when a search has gone past them.
    usual: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Built:
    stack: Stack
    bench: Bench
    layers: Sequence[Trained]
    design: Design
    # The rows on which every candidate has a prediction to be judged by.
    judged: np.ndarray

    @property
    def data(self) -> Training:
        return self.bench.data

    @property
    def winner(self) -> str:
        return (
            BLEND if len(_rivals(self.layers, self.design)) > 1 else next(iter(self.stack.weights))
        )

    @cached_property
    def predictions(self) -> dict[str, np.ndarray]:
        """Out-of-fold predictions on the working scale, the blend's included."""
        every = {name: each for layer in self.layers for name, each in layer.predictions.items()}
        if self.winner != BLEND:
            return every
        rivals, folds = _rivals(self.layers, self.design), self.layers[-1].folds
        equal = dict.fromkeys(self.layers[-1].slots, 1 / len(self.layers[-1].slots))
        total, times = np.zeros((len(self.data), self.data.goal.width)), np.zeros(len(self.data))
        for fold in folds:
            # Weights are fitted too, so a row's own fold has no say in those that it is given.
            taught = np.intersect1d(fold.train, scored_rows(folds), assume_unique=True)
            weights = self.stack.weights
            if len(folds) > 1 and not self.design.weights:
                weights = (
                    Mixer.of(self.data, rivals, taught).weights(self.design.usual)
                    if len(taught)
                    else equal
                )
            total[fold.scored] += blended({n: every[n][fold.scored] for n in weights}, weights)
            times[fold.scored] += 1
        return every | {BLEND: total / np.where(times > 0, times, np.nan)[:, None]}


def _rivals(layers: Sequence[Trained], design: Design) -> dict[str, np.ndarray]:
    """What the blend may draw on."""
    rivals = {name: layers[-1].predictions[name] for name in layers[-1].slots}
    # Under a ranking metric the baseline would change no order, only hide the candidates'.
    shrinks = design.layers is None and design.scorer.needs == "values"
    if shrinks or BASELINE_NAME in (design.weights or ()):
        rivals[BASELINE_NAME] = layers[0].predictions[BASELINE_NAME]
    return rivals


def build_layers(data: Training, folds: Sequence[Fold], design: Design, runner: Runner) -> Built:
    """The layers exactly as written."""
    assert design.layers is not None
    bench, depth = Bench(data, folds), len(design.layers)
    run_in_turn(bench, design.layers[0], runner.share(1 if depth == 1 else 0.75))
    layers = [first_layer(bench, runner)]
    for done, learners in enumerate(design.layers[1:], 1):
        layer = upper_layer(data, layers[-1], learners, runner.share(1 / (depth - done)))
        if not layer.slots:
            layers[-1].skipped |= layer.skipped
            break
        layers.append(layer)
    return assemble(bench, layers, design)


def assemble(bench: Bench, layers: Sequence[Trained], design: Design) -> Built:
    data, rivals = bench.data, _rivals(layers, design)
    judged = scored_rows(fold for fold in layers[-1].folds if fold.judged)
    for layer in layers:
        for matrix in layer.predictions.values():
            judged = judged[~np.isnan(matrix[judged, 0])]
    if not len(judged):
        raise HoldwaterError("No validation row has a prediction from every candidate.")
    weights = {name: share for name, share in (design.weights or {}).items() if name in rivals}
    weights = {name: share / sum(weights.values()) for name, share in weights.items()}
    weights = weights or Mixer.of(data, rivals, judged).weights(design.usual)
    slots = [layer.slots for layer in layers]
    if design.layers is None:
        slots[-1] = {name: slot for name, slot in slots[-1].items() if name in weights}
    baseline = Slot(BASELINE, bench.candidates[BASELINE_NAME].members)
    stack = Stack(data.goal, tuple(slots), weights, baseline)
    if data.goal.classes:
        stack = _decided(stack, data, blended(rivals, weights)[judged], judged, design)
    return Built(stack, bench, layers, design, judged)


def _decided(
    stack: Stack, data: Training, blend: np.ndarray, rows: np.ndarray, design: Design
) -> Stack:
    weight = data.importance[rows]
    literal = all(slot.learner.implementation.partial for slot in stack.layers[-1].values())
    if not literal:
        units = len(np.unique(data.rule.members[rows]))
        stack = replace(stack, calibration=calibrate(blend, data.outputs[rows], weight, units))
    if design.threshold is not None:
        return replace(stack, decision=Decision(design.threshold))
    tuned = tune_decision(design.scorer, data.target[rows], stack.finished(blend), weight)
    return replace(stack, decision=tuned)
