"""Gathering what the report draws, before the final refit spends the held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from holdwater.api.study import Study
from holdwater.api.testing import Tested, predict_in_parallel
from holdwater.api.vetting import Vetted
from holdwater.data.task import Target
from holdwater.engine.job import OUT_OF_TIME
from holdwater.engine.runner import Runner
from holdwater.ensemble.build import Built
from holdwater.ensemble.refitting import refitted
from holdwater.ensemble.spread import Spread, learn_spread
from holdwater.ensemble.stack import BASELINE_NAME, Stack
from holdwater.errors import HoldwaterError
from holdwater.explain import quality
from holdwater.explain.background import Background
from holdwater.explain.details import Curve, Details
from holdwater.explain.held import Held, sample
from holdwater.explain.importance import Witness, effects, permutation_importance
from holdwater.explain.learning import learning_curve
from holdwater.explain.segments import locate_errors, row_errors
from holdwater.explain.swapping import Predict
from holdwater.features.inputs import Layout
from holdwater.learners.contract import OutOfTimeError

DESCRIBED_ROWS = 20_000
SEGMENT_CELLS = 150_000
COVERAGE_ROWS = 1_000
BACKGROUND_CELLS = 50_000
# A column with less than this share of the top one's importance gets no effect curve.
LEAST_EFFECT = 0.01
NOT_ASKED = "fit was not given report="


def diagnose(
    vetted: Vetted, built: Built, tests: Sequence[Tested], runner: Runner, costly: bool
) -> Details:
    """The cheap parts always and, if `costly`, those that train or question a model again."""
    if tests:
        rows = np.concatenate([test.rows for test in tests])
        predicted = np.vstack([test.predicted for test in tests])
    else:
        rows = vetted.study.split.main.train[built.judged]
        predicted = built.stack.finished(built.predictions[built.winner][built.judged])
    held = _held(vetted, rows, predicted)
    details = _described(vetted, built, tests, held)
    parts: dict[str, Callable[[Runner], dict[str, Any]]] = {
        "importance": lambda own: _influence(vetted, built, tests, held, own),
        "learning curve": lambda own: {"learning": learning_curve(built, own)},
    }
    if details.residuals and not details.coverage:
        parts["interval coverage"] = lambda own: _crossed_coverage(vetted, held, own)
    for name, compute in parts.items():
        reason = NOT_ASKED
        try:
            if costly:
                own = runner.share(0.25)
                own.clock().check()
                details = replace(details, **compute(own))
                continue
        except OutOfTimeError:
            reason = OUT_OF_TIME
        except HoldwaterError as error:
            reason = str(error)
        details = replace(details, left_out=(*details.left_out, (name, reason)))
    return details


def class_labels(target: Target | None) -> list[str]:
    """By class code; none for a regression."""
    return (
        list(map(str, target.decode(np.arange(target.classes)))) if target and target.labels else []
    )


def predictor(stack: Stack, layout: Layout, runner: Runner) -> Predict:
    def predict(frame: pl.DataFrame) -> np.ndarray:
        runner.clock().check()
        try:
            return predict_in_parallel(stack, layout.inputs(frame), runner)
        except Exception as error:
            # A user's estimator can refuse rearranged rows in any way that it likes.
            raise HoldwaterError(f"The model could not predict mixed rows: {error}") from error

    return predict


def _held(vetted: Vetted, rows: np.ndarray, predicted: np.ndarray) -> Held:
    subject = vetted.study.subject
    weight = np.ones(len(rows)) if subject.weight is None else subject.weight[rows]
    rule = subject.rule.take(rows)
    return Held(subject.frame, rows, subject.target[rows], weight, rule, predicted)


def _described(vetted: Vetted, built: Built, tests: Sequence[Tested], held: Held) -> Details:
    study, layout, goal = vetted.study, vetted.main[0], built.data.goal
    width = max(len(layout.names), 1)
    known = built.judged[sample(len(built.judged), max(BACKGROUND_CELLS // width, 100))]
    background = Background.of(study.subject.frame[study.split.main.train[known]], layout)
    basis = "test" if tests else "validation"
    details = Details(basis, len(held), background, _fold_times(study))
    usual = tests[-1].baseline[0] if tests else None
    if usual is None:
        usual = goal.natural(built.predictions[BASELINE_NAME][built.judged[-1]])
    few = sample(len(held), int(np.clip(SEGMENT_CELLS // width, 3_000, 10_000)))
    some, said = held.sample(DESCRIBED_ROWS), None
    if labels := class_labels(study.rows.target):
        decided = [test.stack.decision.labels(test.predicted) for test in tests]
        every = np.concatenate(decided or [built.stack.decision.labels(held.predicted)])
        commonest = int(usual.argmax() if len(usual) > 1 else usual[0] > 0.5)
        said, details = (
            every[few],
            replace(
                details,
                confusion=quality.confusion(held, every, commonest, labels),
                rankings=quality.rankings(held if len(labels) == 2 else some, labels),
                calibration=quality.calibration(some),
            ),
        )
    else:
        details = replace(details, residuals=quality.residuals(some, float(usual[0])))
        if len(tests) == 1 and (spread := tests[0].stack.spread):
            tried = [(held.sample(COVERAGE_ROWS), spread)]
            details = replace(details, coverage=_coverage(vetted, tried))
    names = [name for name in layout.names if name not in layout.texts and name != study.time]
    dated = bool(study.time and study.rows.schema[study.time].kind == "date")
    part = held.take(few)
    return replace(details, errors=locate_errors(part, *row_errors(part, goal, said), names, dated))


def _fold_times(study: Study) -> np.ndarray | None:
    """Of the nested folds, if they gave the test score, or else of the validation folds."""
    if (times := study.rule.time) is None:
        return None
    main = study.split.main
    pairs = [(times[trial.train], times[trial.test]) for trial in study.split.outer]
    own = times[main.train]
    pairs = pairs or [(own[fold.train], own[fold.scored]) for fold in main.folds]
    return np.array([(a.min(), a.max(), b.min(), b.max()) for a, b in pairs])


def _coverage(vetted: Vetted, tried: Sequence[tuple[Held, Spread]]) -> Curve | None:
    layout, goal = vetted.main[0], vetted.study.subject.goal
    levels = min((quality.levels_supported(spread) for _, spread in tried), key=len, default=[])
    if not levels:
        return None
    inside = [
        quality.inside(held, layout.inputs(held.frame), spread, goal, levels)
        for held, spread in tried
    ]
    weight = np.concatenate([held.weight for held, _ in tried])
    return Curve("coverage", np.array(levels), np.average(np.vstack(inside), 0, weight))


def _crossed_coverage(vetted: Vetted, held: Held, runner: Runner) -> dict[str, Any]:
    """Intervals learned from some held rows, tried on the others."""
    held = held.take(np.argsort(held.rows)).sample(DESCRIBED_ROWS)
    data, tried = vetted.training(held.rows, vetted.main[0]), []
    centre = data.goal.working(held.predicted)
    for fold in held.rule.folds(3, data.seed):
        spread = learn_spread(data, fold.train, centre[fold.train], runner)
        tried.append((held.take(fold.scored).sample(COVERAGE_ROWS), spread))
    if (coverage := _coverage(vetted, tried)) is None:
        raise HoldwaterError("too few rows")
    return {"coverage": coverage, "own_intervals": False}


def _influence(
    vetted: Vetted, built: Built, tests: Sequence[Tested], held: Held, runner: Runner
) -> dict[str, Any]:
    layout, scorer = vetted.main[0], built.design.scorer
    if not layout.names:
        raise HoldwaterError("the model reads no column")
    witnesses = _witnesses(tests, runner) or [_validation_witness(built, layout, runner)]
    found = permutation_importance(held, witnesses, layout.names, scorer, built.data.seed)
    least = found[0].value * LEAST_EFFECT
    top = [each.name for each in found if each.value > least and each.name not in layout.texts]
    labels = class_labels(vetted.study.rows.target)
    return {"importance": found, "effects": effects(held, witnesses[-1], layout.names, top, labels)}


def _witnesses(tests: Sequence[Tested], runner: Runner) -> list[Witness]:
    witnesses, start = [], 0
    for test in tests:
        # One fit per candidate, as the final model has, costs a fraction of all the folds' fits.
        last = {name: slot.members[-1:] for name, slot in test.stack.layers[0].items()}
        predict = predictor(test.stack.with_first_layer(last), test.layout, runner)
        rows, start = start + np.arange(len(test.rows)), start + len(test.rows)
        witnesses += [Witness(predict, test.stack.decision, rows)] * bool(len(rows))
    return witnesses


def _validation_witness(built: Built, layout: Layout, runner: Runner) -> Witness:
    """With no test rows: the stack trained without the last fold's scored rows."""
    fold = [fold for fold in built.bench.folds if fold.judged][-1]
    stack, late = refitted(built, built.stack, built.data.take(fold.train), runner)
    rows = np.flatnonzero(np.isin(built.judged, fold.scored))
    if late or not len(rows):
        raise HoldwaterError("the model could not be trained without its validation rows")
    return Witness(predictor(stack, layout, runner), stack.decision, rows)
