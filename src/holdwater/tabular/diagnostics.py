"""Gathering what the report draws, before the final refit spends the held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from holdwater.engine.job import OUT_OF_TIME
from holdwater.engine.runner import Runner
from holdwater.ensemble.build import ValidatedStack
from holdwater.ensemble.conformal import Conformal
from holdwater.ensemble.error_models import learn_conformal
from holdwater.ensemble.refitting import refitted
from holdwater.ensemble.stack import BASELINE_NAME, Stack
from holdwater.errors import HoldwaterError
from holdwater.explain import quality
from holdwater.explain.background import Background
from holdwater.explain.details import Curve, Details
from holdwater.explain.holdout_predictions import HoldoutPredictions, sample
from holdwater.explain.importance import FoldPredictor, effects, permutation_importance
from holdwater.explain.learning import learning_curve
from holdwater.explain.segments import locate_errors, row_errors
from holdwater.explain.swapping import Predict
from holdwater.explain.totals import totals
from holdwater.features.inputs import InputLayout
from holdwater.learners.contract import OutOfTimeError
from holdwater.schema.target import Target
from holdwater.tabular.choose_split import clock_type
from holdwater.tabular.holdout import Holdout, predict_in_parallel
from holdwater.tabular.screening import Screened

DESCRIBED_ROWS = 20_000
SEGMENT_CELLS = 150_000
COVERAGE_ROWS = 1_000
BACKGROUND_CELLS = 50_000
# A column with less than this share of the top one's importance gets no effect curve.
LEAST_EFFECT = 0.01
NOT_ASKED = "fit was not given report="


def diagnose(
    screened: Screened,
    validated: ValidatedStack,
    tests: Sequence[Holdout],
    runner: Runner,
    costly: bool,
) -> Details:
    """The cheap parts always and, if `costly`, those that train or question a model again."""
    if tests:
        rows = np.concatenate([test.rows for test in tests])
        predicted = np.vstack([test.predicted for test in tests])
    else:
        rows = screened.train_rows[validated.judged]
        predicted = validated.stack.finished(
            validated.predictions[validated.winner][validated.judged]
        )
    held = _held(screened, rows, predicted)
    details = _described(screened, validated, tests, held)
    parts: dict[str, Callable[[Runner], dict[str, Any]]] = {
        "importance": lambda own: _influence(screened, validated, tests, held, own),
        "learning curve": lambda own: {"learning": learning_curve(validated, own)},
    }
    if details.residuals and not details.coverage:
        parts["interval coverage"] = lambda own: _crossed_coverage(
            screened, validated.stack, held, own
        )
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


def predictor(stack: Stack, layout: InputLayout, runner: Runner) -> Predict:
    def predict(frame: pl.DataFrame) -> np.ndarray:
        runner.clock().check()
        try:
            return predict_in_parallel(stack, layout.inputs(frame), runner)
        except Exception as error:
            # A user's estimator can refuse rearranged rows in any way that it likes.
            raise HoldwaterError(f"The model could not predict mixed rows: {error}") from error

    return predict


def _held(screened: Screened, rows: np.ndarray, predicted: np.ndarray) -> HoldoutPredictions:
    dataset = screened.dataset
    weight = np.ones(len(rows)) if dataset.weight is None else dataset.weight[rows]
    rule = dataset.rule.take(rows)
    return HoldoutPredictions(dataset.frame, rows, dataset.target[rows], weight, rule, predicted)


def _described(
    screened: Screened,
    validated: ValidatedStack,
    tests: Sequence[Holdout],
    held: HoldoutPredictions,
) -> Details:
    layout, objective = screened.main[0], validated.data.objective
    width = max(len(layout.names), 1)
    known = validated.judged[sample(len(validated.judged), max(BACKGROUND_CELLS // width, 100))]
    background = Background.of(screened.dataset.frame[screened.train_rows[known]], layout)
    basis = "test" if tests else "validation"
    details = Details(basis, len(held), background, _fold_times(screened))
    usual = tests[-1].baseline[0] if tests else None
    if usual is None:
        usual = objective.natural(validated.predictions[BASELINE_NAME][validated.judged[-1]])
    few = sample(len(held), int(np.clip(SEGMENT_CELLS // width, 3_000, 10_000)))
    some, said = held.sample(DESCRIBED_ROWS), None
    if labels := class_labels(screened.task.target):
        decided = [test.stack.decision.labels(test.predicted) for test in tests]
        every = np.concatenate(decided or [validated.stack.decision.labels(held.predicted)])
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
        if objective.log_link or layout.roles.exposure:
            exposure = layout.roles.exposures(held.table)
            details = replace(
                details, totals=totals(held, None if exposure is None else exposure[held.rows])
            )
        if len(tests) == 1 and (stack := tests[0].stack).conformal:
            tried = [(held.sample(COVERAGE_ROWS), stack.conformal)]
            details = replace(details, coverage=_coverage(screened, stack, tried))
        if tests and tests[0].stack.quantiles and tests[0].stack.conformal:
            details = replace(details, quantiles=_below_quantiles(screened, tests))
    names = [name for name in layout.names if name not in layout.texts and name != screened.time]
    clock = clock_type(screened.task, screened.clock)
    dated = clock is not None and clock.kind == "date"
    part = held.take(few)
    return replace(
        details, errors=locate_errors(part, *row_errors(part, objective, said), names, dated)
    )


def _below_quantiles(screened: Screened, tests: Sequence[Holdout]) -> Curve:
    below, weights = [], []
    for test in tests:
        held = _held(screened, test.rows, test.predicted).sample(DESCRIBED_ROWS)
        inputs, levels = test.layout.inputs(held.frame), test.stack.quantiles
        below.append(
            held.target[:, None] <= test.stack.predict_quantiles(inputs, held.predicted, levels)
        )
        weights.append(held.weight)
    return Curve(
        "below", np.array(levels), np.average(np.vstack(below), 0, np.concatenate(weights))
    )


def _fold_times(screened: Screened) -> np.ndarray | None:
    """Of the nested folds, if they gave the test score, or else of the validation folds."""
    if (times := screened.rule.time) is None:
        return None
    main = screened.split.main
    pairs = [(times[trial.train], times[trial.test]) for trial in screened.split.outer]
    own = times[main.train]
    pairs = pairs or [(own[fold.train], own[fold.scored]) for fold in main.folds]
    return np.array([(a.min(), a.max(), b.min(), b.max()) for a, b in pairs])


def _coverage(
    screened: Screened, stack: Stack, tried: Sequence[tuple[HoldoutPredictions, Conformal]]
) -> Curve | None:
    layout = screened.main[0]
    levels = min(
        (quality.levels_supported(conformal) for _, conformal in tried), key=len, default=[]
    )
    if not levels:
        return None
    inside = [
        quality.inside(held, layout.inputs(held.frame), replace(stack, conformal=conformal), levels)
        for held, conformal in tried
    ]
    weight = np.concatenate([held.weight for held, _ in tried])
    return Curve("coverage", np.array(levels), np.average(np.vstack(inside), 0, weight))


def _crossed_coverage(
    screened: Screened, stack: Stack, held: HoldoutPredictions, runner: Runner
) -> dict[str, Any]:
    """Intervals learned from some held rows, tried on the others."""
    held = held.take(np.argsort(held.rows)).sample(DESCRIBED_ROWS)
    data, tried = screened.training(held.rows, screened.main[0]), []
    centre = data.objective.working(held.predicted)
    for fold in held.rule.folds(3, data.seed):
        conformal = learn_conformal(data, fold.train, centre[fold.train], runner)
        tried.append((held.take(fold.scored).sample(COVERAGE_ROWS), conformal))
    if (coverage := _coverage(screened, stack, tried)) is None:
        raise HoldwaterError("too few rows")
    return {"coverage": coverage, "own_intervals": False}


def _influence(
    screened: Screened,
    validated: ValidatedStack,
    tests: Sequence[Holdout],
    held: HoldoutPredictions,
    runner: Runner,
) -> dict[str, Any]:
    layout, scorer = screened.main[0], validated.spec.scorer
    if not layout.names:
        raise HoldwaterError("the model reads no column")
    fold_predictors = _fold_predictors(tests, runner) or [
        _validation_predictor(validated, layout, runner)
    ]
    found = permutation_importance(held, fold_predictors, layout.names, scorer, validated.data.seed)
    least = found[0].value * LEAST_EFFECT
    top = [each.name for each in found if each.value > least and each.name not in layout.texts]
    labels = class_labels(screened.task.target)
    return {
        "importance": found,
        "effects": effects(held, fold_predictors[-1], layout.names, top, labels),
    }


def _fold_predictors(tests: Sequence[Holdout], runner: Runner) -> list[FoldPredictor]:
    fold_predictors, start = [], 0
    for test in tests:
        # One fit per candidate, as the final model has, costs a fraction of all the folds' fits.
        last = {name: candidate.members[-1:] for name, candidate in test.stack.layers[0].items()}
        predict = predictor(test.stack.with_first_layer(last), test.layout, runner)
        rows, start = start + np.arange(len(test.rows)), start + len(test.rows)
        fold_predictors += [FoldPredictor(predict, test.stack.decision, rows)] * bool(len(rows))
    return fold_predictors


def _validation_predictor(
    validated: ValidatedStack, layout: InputLayout, runner: Runner
) -> FoldPredictor:
    """With no test rows: the stack trained without the last fold's scored rows."""
    fold = [fold for fold in validated.validation.folds if fold.judged][-1]
    stack, late = refitted(validated, validated.stack, validated.data.take(fold.train), runner)
    rows = np.flatnonzero(np.isin(validated.judged, fold.scored))
    if late or not len(rows):
        raise HoldwaterError("the model could not be trained without its validation rows")
    return FoldPredictor(predictor(stack, layout, runner), stack.decision, rows)
