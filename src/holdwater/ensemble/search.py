"""The automatic portfolio: which candidates run, and which are kept."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from holdwater.engine.job import OUT_OF_TIME
from holdwater.engine.runner import Runner
from holdwater.ensemble import portfolio
from holdwater.ensemble.blend import Blender
from holdwater.ensemble.build import StackSpec, ValidatedStack, assemble, build_layers
from holdwater.ensemble.cross_validation import CrossValidation, scored_rows
from holdwater.ensemble.layers import Layer, first_layer, upper_layer
from holdwater.ensemble.stack import BASELINE_NAME, BLEND
from holdwater.features.training import Training
from holdwater.learners.learner import Learner
from holdwater.scoring.intervals import Evaluator
from holdwater.splitting.values import Fold

HEAT_FOLDS = 2
# The share of the blend's loss that a candidate must remove to be worth its other folds.
LEAST_GAIN = 0.001
# Among many classes any second opinion gains a little, and a booster's costs the most.
LEAST_GAIN_OF_MANY = 0.03
FAILURES_BEFORE_STOPPING = 6
FEWEST_ROWS_TO_STACK = 2_000
NO_GAIN = "it did not improve the blend"


def build(data: Training, folds: Sequence[Fold], spec: StackSpec, runner: Runner) -> ValidatedStack:
    if spec.layers is not None:
        return build_layers(data, folds, spec, runner)
    validation, spec = CrossValidation(data, folds), replace(spec, dated=data.rule.time is not None)
    if runner.until is None:
        challengers = _but(portfolio.raced(data), spec.extra)
        validation.run(portfolio.core(data) | spec.extra | challengers, runner, _heat(validation))
        least = LEAST_GAIN_OF_MANY if portfolio.has_many_classes(data) else LEAST_GAIN
        _eliminate(validation, list(challengers), least)
        validation.run({name: each.learner for name, each in validation.candidates.items()}, runner)
        return assemble(validation, [first_layer(validation, runner)], spec)
    _search_in_time(validation, spec.extra, runner)
    spec = replace(
        spec, usual=(*portfolio.core(data), *portfolio.raced(data), *spec.extra, BASELINE_NAME)
    )
    return _perhaps_stacked(assemble(validation, [first_layer(validation, runner)], spec), runner)


def _perhaps_stacked(flat: ValidatedStack, runner: Runner) -> ValidatedStack:
    data, first, kept = flat.data, flat.layers[0], flat.stack.layers[0]
    cost = sum(first.seconds[name] for name in kept) / runner.slots
    enough = len(kept) > 1 and len(first.folds) > 3 and len(data) > FEWEST_ROWS_TO_STACK
    # Trees on top cap the level at what they saw, and one period's win says little of the next.
    if not enough or data.rule.time is not None or runner.remaining < 2 * cost + 2:
        return flat
    layers = ({name: slot.learner for name, slot in kept.items()}, portfolio.second_layer())
    if not layer_wins(data, layers, flat.spec, runner.share(0.8)):
        first.skipped["second layer"] = NO_GAIN
        return flat
    shown = {name: first.predictions[name] for name in (*kept, BASELINE_NAME)}
    first = replace(first, slots=kept, predictions=shown)
    upper = upper_layer(data, first, layers[1], runner)
    return assemble(flat.validation, [first, upper], flat.spec) if upper.slots else flat


def _heat(validation: CrossValidation) -> range:
    """The last folds, which under a time rule are the likest to what comes next."""
    folds = range(len(validation.folds))
    # Two of fewer than four would leave little to save by dropping a candidate.
    few = len(folds) < 2 * HEAT_FOLDS and validation.data.rule.time is None
    return folds[-1:] if few else folds[-HEAT_FOLDS:]


def _blend_loss(validation: CrossValidation, names: Sequence[str]) -> float:
    heat = _heat(validation)
    predictions = {name: validation.out_of_fold(name, heat) for name in names}
    blender = Blender.of(
        validation.data, predictions, scored_rows(validation.folds[at] for at in heat)
    )
    return blender.loss(blender.greedy())


def _eliminate(validation: CrossValidation, challengers: Sequence[str], least: float) -> None:
    """Drops, last first, each challenger that the blend does as well without."""
    for name in reversed(challengers):
        others = [other for other in validation.candidates if other != name]
        if name in validation.candidates and others:
            with_it = _blend_loss(validation, [*others, name])
            if with_it > (1 - least) * _blend_loss(validation, others):
                validation.drop(name, NO_GAIN)


def _but(candidates: Layer, names: Collection[str]) -> dict[str, Learner]:
    return {name: each for name, each in candidates.items() if name not in names}


def _search_in_time(validation: CrossValidation, extra: Layer, runner: Runner) -> None:
    """The default candidates one by one, then further ones while they help and time remains."""
    data = validation.data
    for name, learner in {**portfolio.core(data), **extra}.items():
        if _has_time(validation, name, runner):
            validation.run({name: learner}, runner.share(1 if validation.candidates else 0.8))
    _challenge(validation, _but(portfolio.raced(data), extra), runner)
    _challenge(validation, _but(portfolio.further(data), extra), runner)


def _challenge(
    validation: CrossValidation, challengers: Mapping[str, Learner], runner: Runner
) -> None:
    failures = 0
    for name, learner in challengers.items():
        if failures >= FAILURES_BEFORE_STOPPING or not _has_time(validation, name, runner):
            continue
        heat = _heat(validation)
        validation.run({name: learner}, runner.share(len(heat) / len(validation.folds)), heat)
        _eliminate(validation, [name], LEAST_GAIN)
        if name in validation.candidates:
            validation.run({name: learner}, runner)
        failures = 0 if name in validation.candidates else failures + 1


def _has_time(validation: CrossValidation, name: str, runner: Runner) -> bool:
    """Encoding cannot be interrupted, so nothing starts in less time than others have needed."""
    costs = [
        each.seconds / min(runner.slots, len(validation.folds))
        for each in validation.candidates.values()
    ]
    if runner.remaining > 0.6 * max(costs, default=0):
        return True
    validation.drop(name, OUT_OF_TIME)
    return False


def layer_wins(
    data: Training, layers: tuple[Layer, Layer], spec: StackSpec, runner: Runner
) -> bool:
    """Whether a second layer beats a blend of the first, on rows that neither has trained on.

    Its own validation score cannot say: the first layer's predictions that it learns from were
    made by models that had seen the rows that it is scored on.
    """
    held = data.rule.holdout(0.25, data.seed + 303)
    if held is None:
        return False
    train, unseen = data.take(held.train), data.inputs.take(held.scored)
    folds = train.rule.folds(4, data.seed + 304)
    stacked = build_layers(train, folds, replace(spec, layers=layers), runner)
    flat = assemble(stacked.validation, stacked.layers[:1], replace(spec, layers=layers[:1]))
    ours, theirs = (
        built.stack.decision.shown_to(spec.scorer, built.stack.predict(unseen))
        for built in (stacked, flat)
    )
    evaluator = Evaluator.of(spec.scorer, data, held.scored)
    return evaluator.versus(("second layer", BLEND), ours, theirs)[2].low > 0
