"""Training a stack's layers, each on the out-of-fold predictions of the one below."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from holdwater.engine.job import OUT_OF_TIME, Job
from holdwater.engine.runner import Runner
from holdwater.ensemble.cross_validation import (
    CandidateRun,
    CrossValidation,
    restricted,
    scored_rows,
)
from holdwater.ensemble.stack import BASELINE_NAME, FittedCandidate
from holdwater.errors import HoldwaterError, counted
from holdwater.features.training import Training
from holdwater.learners.learner import Learner
from holdwater.learners.member import BASELINE
from holdwater.splitting.values import Fold

Layer = Mapping[str, Learner]


@dataclass(eq=False)
class TrainedLayer:
    """One layer. Predictions have a row for each training row, with NaN where none was made."""

    slots: dict[str, FittedCandidate] = field(default_factory=dict)
    predictions: dict[str, np.ndarray] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    # The folds that it ran, as positions among all the training rows.
    folds: Sequence[Fold] = ()
    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def run_in_turn(validation: CrossValidation, layer: Layer, runner: Runner) -> None:
    """All at once, or under a time limit one by one, so that some finish every fold."""
    if runner.until is None:
        validation.run(layer, runner)
        return
    # A user's estimator gives nothing if it is stopped, so it goes after those that do.
    order = sorted(layer, key=lambda name: layer[name].algorithm == "estimator")
    for name in order:
        validation.run({name: layer[name]}, runner.share(1 if name == order[-1] else 0.6))


def first_layer(
    validation: CrossValidation, runner: Runner, baseline: CandidateRun | None = None
) -> TrainedLayer:
    """The surviving candidates. The baseline is scored beside them but feeds nothing."""
    names = list(validation.candidates)
    if not names and set(validation.skipped.values()) != {OUT_OF_TIME}:
        raise _all_failed(validation.skipped)
    if baseline is not None:
        validation.candidates[BASELINE_NAME] = baseline
    validation.run({BASELINE_NAME: BASELINE}, runner.here())
    layer = TrainedLayer(folds=validation.folds, skipped=dict(validation.skipped))
    for name, candidate in validation.candidates.items():
        layer.predictions[name] = validation.out_of_fold(name)
        layer.seconds[name] = candidate.seconds
        if name in names or not names:
            layer.slots[name] = FittedCandidate(candidate.learner, candidate.members)
        if any(outcome.cut_short for outcome in candidate.outcomes):
            layer.notes.append(f"The time limit cut the training of {name} short.")
    return layer


def upper_layer(
    data: Training, below: TrainedLayer, learners: Layer, runner: Runner
) -> TrainedLayer:
    rows = scored_rows(below.folds)
    folds = restricted(below.folds, rows)
    if not any(fold.judged for fold in folds):
        raise HoldwaterError(
            "No fold is left to validate an upper layer on: each layer uses up the earliest "
            "forward fold. Ask for more folds, or fewer layers."
        )
    part = data if len(rows) == len(data) else data.take(rows)
    fed = {name: below.predictions[name][rows] for name in below.slots}
    layer = TrainedLayer(folds=[fold.within(rows) for fold in folds])
    if len(rows) < len(data):
        layer.notes.append(
            f"{', '.join(learners)} trained on the {counted(len(rows), 'row')} of {len(data):,} "
            "that have out-of-fold predictions from the layer below."
        )
    for original in sorted({learner.original for learner in learners.values()}):
        chosen = {name: each for name, each in learners.items() if each.original == original}
        validation = CrossValidation(replace(part, inputs=part.inputs.above(fed, original)), folds)
        run_in_turn(validation, chosen, runner.share(0.6))
        _fit_whole(validation, runner, layer)
        for name in validation.candidates:
            layer.predictions[name] = np.full((len(data), data.objective.width), np.nan)
            layer.predictions[name][rows] = validation.out_of_fold(name)
        layer.skipped |= validation.skipped
    if not layer.slots and set(layer.skipped.values()) != {OUT_OF_TIME}:
        raise _all_failed(layer.skipped)
    layer.slots = {name: layer.slots[name] for name in learners if name in layer.slots}
    return layer


def _fit_whole(validation: CrossValidation, runner: Runner, layer: TrainedLayer) -> None:
    """One fit on all out-of-fold rows; the fold models stand in if that cannot be had."""
    lacking = {name: each for name, each in validation.candidates.items() if not each.whole}
    jobs = [Job(each.learner, found=each.found) for each in lacking.values()]
    whole = dict(zip(lacking, runner.run(validation.data, jobs), strict=True))
    for name, candidate in validation.candidates.items():
        member = whole[name].member if name in whole else None
        layer.slots[name] = FittedCandidate(
            candidate.learner, (member,) if member else candidate.members
        )
        layer.seconds[name] = candidate.seconds


def _all_failed(reasons: Mapping[str, str]) -> HoldwaterError:
    lines = "".join(f"\n  {name}: {reason}" for name, reason in reasons.items())
    return HoldwaterError(f"Every candidate of a layer failed:{lines}")
