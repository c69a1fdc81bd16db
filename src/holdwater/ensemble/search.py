"""The automatic portfolio: which candidates run, and which are kept."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from holdwater.engine.job import OUT_OF_TIME
from holdwater.engine.runner import Runner
from holdwater.ensemble import portfolio
from holdwater.ensemble.bench import Bench, scored_rows
from holdwater.ensemble.blend import Mixer
from holdwater.ensemble.build import Built, Design, assemble, build_layers
from holdwater.ensemble.layers import Layer, first_layer, upper_layer
from holdwater.ensemble.stack import BASELINE_NAME, BLEND
from holdwater.features.training import Training
from holdwater.learners.learner import Learner
from holdwater.scoring.intervals import Judge
from holdwater.splitting.values import Fold

HEAT_FOLDS = 2
# The share of the blend's loss that a candidate must remove to be worth its other folds.
LEAST_GAIN = 0.001
FAILURES_BEFORE_STOPPING = 6
FEWEST_ROWS_TO_STACK = 2_000
NO_GAIN = "it did not improve the blend"


def build(data: Training, folds: Sequence[Fold], design: Design, runner: Runner) -> Built:
    if design.layers is not None:
        return build_layers(data, folds, design, runner)
    bench = Bench(data, folds)
    if runner.until is None:
        challengers = portfolio.raced(data)
        bench.run(portfolio.core(data) | challengers, runner, _heat(bench))
        _eliminate(bench, list(challengers))
        bench.run({name: each.learner for name, each in bench.candidates.items()}, runner)
        return assemble(bench, [first_layer(bench, runner)], design)
    _search_in_time(bench, runner)
    design = replace(design, usual=(*portfolio.core(data), *portfolio.raced(data), BASELINE_NAME))
    return _perhaps_stacked(assemble(bench, [first_layer(bench, runner)], design), runner)


def _perhaps_stacked(flat: Built, runner: Runner) -> Built:
    data, first, kept = flat.data, flat.layers[0], flat.stack.layers[0]
    cost = sum(first.seconds[name] for name in kept) / runner.slots
    enough = len(kept) > 1 and len(first.folds) > 3 and len(data) > FEWEST_ROWS_TO_STACK
    # Trees on top cap the level at what they saw, and one period's win says little of the next.
    if not enough or data.rule.time is not None or runner.remaining < 2 * cost + 2:
        return flat
    layers = ({name: slot.learner for name, slot in kept.items()}, portfolio.second_layer())
    if not layer_wins(data, layers, flat.design, runner.share(0.8)):
        first.skipped["second layer"] = NO_GAIN
        return flat
    shown = {name: first.predictions[name] for name in (*kept, BASELINE_NAME)}
    first = replace(first, slots=kept, predictions=shown)
    upper = upper_layer(data, first, layers[1], runner)
    return assemble(flat.bench, [first, upper], flat.design) if upper.slots else flat


def _heat(bench: Bench) -> range:
    """The last folds, which under a time rule are the likest to what comes next."""
    return range(len(bench.folds))[-HEAT_FOLDS:]


def _blend_loss(bench: Bench, names: Sequence[str]) -> float:
    heat = _heat(bench)
    predictions = {name: bench.out_of_fold(name, heat) for name in names}
    mixer = Mixer.of(bench.data, predictions, scored_rows(bench.folds[at] for at in heat))
    return mixer.loss(mixer.greedy())


def _eliminate(bench: Bench, challengers: Sequence[str]) -> None:
    """Drops, last first, each challenger that the blend does as well without."""
    for name in reversed(challengers):
        others = [other for other in bench.candidates if other != name]
        if name in bench.candidates and others:
            with_it = _blend_loss(bench, [*others, name])
            if with_it > (1 - LEAST_GAIN) * _blend_loss(bench, others):
                bench.drop(name, NO_GAIN)


def _search_in_time(bench: Bench, runner: Runner) -> None:
    """The default candidates one by one, then further ones while they help and time remains."""
    data = bench.data
    for name, learner in portfolio.core(data).items():
        if _has_time(bench, name, runner):
            bench.run({name: learner}, runner.share(1 if bench.candidates else 0.8))
    _challenge(bench, portfolio.raced(data), runner)
    _challenge(bench, portfolio.further(data), runner)


def _challenge(bench: Bench, challengers: Mapping[str, Learner], runner: Runner) -> None:
    failures = 0
    for name, learner in challengers.items():
        if failures >= FAILURES_BEFORE_STOPPING or not _has_time(bench, name, runner):
            continue
        heat = _heat(bench)
        bench.run({name: learner}, runner.share(len(heat) / len(bench.folds)), heat)
        _eliminate(bench, [name])
        if name in bench.candidates:
            bench.run({name: learner}, runner)
        failures = 0 if name in bench.candidates else failures + 1


def _has_time(bench: Bench, name: str, runner: Runner) -> bool:
    """Encoding cannot be interrupted, so nothing starts in less time than others have needed."""
    costs = [
        each.seconds / min(runner.slots, len(bench.folds)) for each in bench.candidates.values()
    ]
    if runner.remaining > 0.6 * max(costs, default=0):
        return True
    bench.drop(name, OUT_OF_TIME)
    return False


def layer_wins(data: Training, layers: tuple[Layer, Layer], design: Design, runner: Runner) -> bool:
    """Whether a second layer beats a blend of the first, on rows that neither has trained on.

    Its own validation score cannot say: the first layer's predictions that it learns from were
    made by models that had seen the rows that it is scored on.
    """
    held = data.rule.holdout(0.25, data.seed + 303)
    if held is None:
        return False
    train, unseen = data.take(held.train), data.inputs.take(held.scored)
    folds = train.rule.folds(4, data.seed + 304)
    stacked = build_layers(train, folds, replace(design, layers=layers), runner)
    flat = assemble(stacked.bench, stacked.layers[:1], replace(design, layers=layers[:1]))
    ours, theirs = (
        built.stack.decision.shown_to(design.scorer, built.stack.predict(unseen))
        for built in (stacked, flat)
    )
    judge = Judge.of(design.scorer, data, held.scored)
    return judge.versus(("second layer", BLEND), ours, theirs)[2].low > 0
