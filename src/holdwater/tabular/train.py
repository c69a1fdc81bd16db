"""Training a table model: validate a stack, score it on sealed rows, refit it on every row."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from holdwater.checks.split.shared_rows import SeenRows
from holdwater.engine.runner import Runner
from holdwater.ensemble.build import StackSpec, ValidatedStack
from holdwater.ensemble.error_models import learn_conformal
from holdwater.ensemble.refitting import Refits, refits, refitted, with_narrower_intervals
from holdwater.ensemble.search import build
from holdwater.ensemble.stack import Stack
from holdwater.errors import listed
from holdwater.features import lightgbm_library
from holdwater.runs import Call
from holdwater.tabular.diagnostics import diagnose
from holdwater.tabular.fitted import Fitted, TrainedModel, kept_options, out_of_fold_table
from holdwater.tabular.holdout import Holdout, predict_holdout
from holdwater.tabular.prepare import prepare
from holdwater.tabular.pricing import held_out_pricing
from holdwater.tabular.reference import learn_reference
from holdwater.tabular.screening import Screened
from holdwater.tabular.summarise import summarise, with_final_remarks

MOST_CELLS_SIDE_BY_SIDE = 10_000_000


def train(
    data: Any, call: Call, runner: Runner, weights: dict[str, float] | None, audited: bool
) -> TrainedModel:
    """With `weights`, the blend is fixed."""
    # Without OpenMP this stops the run, which must not go on with checks that cannot run.
    lightgbm_library.library()
    screened, spec = prepare(data, call.options, runner, audited)
    spec = replace(spec, weights=weights)
    tests = _nested_tests(screened, spec, runner)
    # The rest is for the refits, of which a dated model needs two.
    share = runner.share(0.62 if screened.rule.time is None else 0.5)
    validated = build(screened.main[1], screened.folds, spec, share)
    return complete(screened, validated, tests, call, runner)


def scored_stack(
    screened: Screened, validated: ValidatedStack, stack: Stack, on_all: bool, runner: Runner
) -> tuple[Stack, list[str]]:
    """The model of the training rows: the fold models, where their mean will do."""
    split = screened.split
    if not len(split.main.test) and (on_all or split.one_validation_set):
        return stack, []
    return _latest(screened, validated, stack, runner)


def _latest(
    screened: Screened, validated: ValidatedStack, stack: Stack, runner: Runner
) -> tuple[Stack, list[str]]:
    """Refits a dated model, a formula (it is one equation), and where rows are scarce."""
    literal = any(
        candidate.learner.algorithm == "formula" for candidate in stack.layers[0].values()
    )
    if validated.data.rule.time is None and not literal and not screened.split.outer:
        return stack, []
    return refitted(validated, stack, validated.data, runner)


def complete(
    screened: Screened,
    validated: ValidatedStack,
    tests: list[Holdout],
    call: Call,
    runner: Runner,
) -> TrainedModel:
    """Score the finished stack, then refit it on every row."""
    layout, data = screened.main
    if not data.objective.is_classification:
        validated = _with_errors(validated, *_out_of_fold(screened, validated, tests), runner)
    stack, on_all = validated.stack, call.options.train_on_all
    with _final_refit(screened, validated, on_all, runner) as (final_refit, scoring):
        stack, late = scored_stack(
            screened, validated, stack, on_all, scoring.share(0.4 if on_all else 0.8)
        )
        if len(screened.test_rows):
            tests = [predict_holdout(screened, stack, layout, screened.test_rows, scoring)]
        provenance = call.provenance(screened.task.name, screened.task.frame)
        summary = summarise(screened, validated, tests, provenance, scoring)
        costly = bool(call.given.get("report"))
        details = diagnose(screened, validated, tests, scoring, costly=costly)
        reference = learn_reference(screened, validated, tests, summary, on_all, scoring)
        if on_all:
            members, late = final_refit()
            stack, (layout, data) = stack.with_first_layer(members), screened.whole
    if on_all and not late:
        stack = with_narrower_intervals(validated, stack, summary.winning_entry, len(data))
    summary = replace(summary, notes=(*summary.notes, *_privacy_notes(stack)))
    summary = call.timed(with_final_remarks(summary, stack, late))
    assert screened.task.target is not None
    named = {**screened.roles, "weight": call.options.weight}
    named |= {"exposure": layout.roles.exposure, "cluster": layout.roles.cluster}
    roles = {role: screened.task.column(name) for role, name in named.items() if name}
    fitted = Fitted(
        schema=screened.task.schema.select([*layout.names, *roles.values()]),
        layout=layout,
        target=screened.task.target,
        roles=roles,
        stack=stack,
        summary=summary,
        options=kept_options(call.given),
        seen=SeenRows.learn(data.inputs, data.target),
        details=details,
        reference=reference,
        pricing=held_out_pricing(screened, validated, tests),
        metric_needs=validated.spec.scorer.needs,
    )
    return TrainedModel(fitted, validated.spec.scorer, out_of_fold_table(screened, validated))


@contextmanager
def _final_refit(
    screened: Screened, validated: ValidatedStack, wanted: bool, runner: Runner
) -> Iterator[tuple[Callable[[], Refits], Runner]]:
    """How to get the fits on every row, and the runner for the work before that.

    A dated model is also refitted for its test, and neither refit has jobs enough to fill the
    cores. So they run side by side, unless time is counted or memory may be short.
    """

    def refit(own: Runner) -> Refits:
        return refits(validated, screened.whole[1], own.share(0.95), final=True)

    twice = wanted and screened.rule.time is not None and len(screened.test_rows)
    roomy = screened.main[1].inputs.numbers.size < MOST_CELLS_SIDE_BY_SIDE
    if not (twice and roomy and runner.threads > 1) or runner.until or runner.cluster:
        yield partial(refit, runner), runner
        return
    half = runner.threads // 2
    silent = replace(runner, threads=runner.threads - half, progress=Runner.progress)
    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(refit, silent).result, replace(runner, threads=half)
        except BaseException:
            runner.cancelled.set()
            raise


def _privacy_notes(stack: Stack) -> list[str]:
    names = [
        name
        for layer in stack.layers
        for name, candidate in layer.items()
        if candidate.learner.implementation.keeps_rows(candidate.learner.settings)
    ]
    if not names:
        return []
    return [
        f"{listed(names)} may keep single training rows or their targets in the model, so share "
        "its file only with those who may see the data."
    ]


def _with_errors(
    validated: ValidatedStack, rows: np.ndarray, predicted: np.ndarray, runner: Runner
) -> ValidatedStack:
    """With intervals and quantiles, from the out-of-fold predictions of those rows."""
    levels, own = validated.spec.quantiles, runner.share(0.25)
    conformal = learn_conformal(validated.data, rows, predicted, own, levels)
    return validated.with_stack(replace(validated.stack, conformal=conformal))


def _out_of_fold(
    screened: Screened, validated: ValidatedStack, nested: list[Holdout]
) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their predictions. The outer folds' models, if any, are likest to the final one."""
    if not nested:
        return validated.judged, validated.predictions[validated.winner][validated.judged]
    rows = np.concatenate([test.rows for test in nested])
    predicted = validated.data.objective.working(np.vstack([test.predicted for test in nested]))
    return np.searchsorted(screened.train_rows, np.sort(rows)), predicted[np.argsort(rows)]


def _nested_tests(screened: Screened, spec: StackSpec, runner: Runner) -> list[Holdout]:
    """The whole of step two, choices included, once per outer fold."""
    tests, outer = [], screened.split.outer
    for done, trial in enumerate(outer):
        own, layout = runner.share(1 / (len(outer) - done + 2)), screened.layout(trial.train)
        data = screened.training(trial.train, layout)
        validated = build(data, trial.folds, spec, own.share(0.8))
        if spec.quantiles:
            validated = _with_errors(validated, *_out_of_fold(screened, validated, []), own)
        stack = _latest(screened, validated, validated.stack, own)[0]
        tests.append(predict_holdout(screened, stack, layout, trial.test, runner))
    return tests
