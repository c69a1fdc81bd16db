"""`fit`: split, train, score on sealed rows, and let the final model learn from them all."""

import time
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from holdwater.checks.split.shared_rows import SeenRows, row_hashes
from holdwater.engine.cluster import Cluster
from holdwater.engine.runner import Runner
from holdwater.ensemble.build import StackSpec, ValidatedStack
from holdwater.ensemble.conformal import learn_conformal
from holdwater.ensemble.refitting import refitted, with_narrower_intervals
from holdwater.ensemble.search import build
from holdwater.ensemble.stack import Stack
from holdwater.io.memory import machine_memory
from holdwater.io.parquet import parquet_parts, scan_file
from holdwater.io.writing import check_output
from holdwater.messages import tell
from holdwater.options.parsing import SHARED, parse_options, with_recipe
from holdwater.results.model import Model
from holdwater.runs import provenance, running
from holdwater.tabular.choose_split import SplitTask
from holdwater.tabular.explain import diagnose
from holdwater.tabular.fitted import Fitted, kept_options, out_of_fold_table
from holdwater.tabular.holdout import Holdout, predict_holdout
from holdwater.tabular.prepare import prepare
from holdwater.tabular.screening import Screened
from holdwater.tabular.summarise import summarise, with_final_remarks

# The cells, their encodings and a fold's copy of those.
WORKING_BYTES_PER_CELL = 48
FIT_OPTIONS = (*SHARED, "out", "report")


def fit(
    data: Any, target: Any = None, *, recipe: str | PathLike[str] | None = None, **options: Any
) -> Model:
    """Train a model of `target`, and score it on rows that no fitting or choosing has seen.

    `data` is a path, a pandas or polars frame, or an array; `target` is a column's name or an
    array. `out` saves the model and `report` writes an HTML report. docs/options.md lists the
    rest: task, metric, time, group, test, valid, folds, repeats, gap, weight, positive, threshold,
    drop, trust, types, na, min_count, layers, time_limit, train_on_all, seed, threads, cache,
    dask, encoding, separator, header_row and sheet.
    """
    given = with_recipe({"target": target, "recipe": recipe, **options}, FIT_OPTIONS)
    return fit_as_given(data, given, source=recipe)


def fit_as_given(
    data: Any,
    given: Mapping[str, Any],
    weights: dict[str, float] | None = None,
    source: Any = None,
    audited: bool = True,
) -> Model:
    """With `weights`, the blend is fixed. `source` is a further input not to be overwritten."""
    started, options = time.monotonic(), parse_options(given)
    inputs = (data, options.test, options.valid, source)
    check_output(given.get("out"), *inputs)
    check_output(given.get("report"), *inputs, given.get("out"))
    with running(options) as runner:
        if runner.cluster and (cells := _too_large(data, runner.cluster)):
            from holdwater.tabular.distributed.boosting import fit_partitioned

            model = fit_partitioned(data, cells, given, runner, started)
        else:
            screened, spec = prepare(data, options, runner, audited)
            spec = replace(spec, weights=weights)
            tests = _nested_tests(screened, spec, runner)
            # The rest is for the refits, of which a dated model needs two.
            share = runner.share(0.62 if screened.study.rule.time is None else 0.5)
            built = build(screened.main[1], screened.study.split.main.folds, spec, share)
            model = complete(screened, built, tests, given, runner, started)
    if audited:
        tell(model.summary.notes, model.summary.findings)
    if given.get("out"):
        model.save(given["out"])
    if given.get("report"):
        model.report(given["report"])
    return model


def _too_large(data: Any, cluster: Cluster) -> int:
    """The cells of a Parquet table that this machine or a worker cannot hold, and otherwise 0."""
    parts = parquet_parts(data) if isinstance(data, str | PathLike) else []
    scans = [scan_file(part) for part in parts]
    cells = sum(len(s.collect_schema()) * s.select(pl.len()).collect().item() for s in scans)
    return cells if cells * WORKING_BYTES_PER_CELL > min(machine_memory(), cluster.memory) else 0


def scored_stack(
    screened: Screened, built: ValidatedStack, stack: Stack, on_all: bool, runner: Runner
) -> tuple[Stack, list[str]]:
    """The model of the training rows: the fold models, where their mean will do."""
    split = screened.study.split
    if not len(split.main.test) and (on_all or split.one_validation_set):
        return stack, []
    return _latest(screened, built, stack, runner)


def _latest(
    screened: Screened, built: ValidatedStack, stack: Stack, runner: Runner
) -> tuple[Stack, list[str]]:
    """Refits a dated model, a formula (it is one equation), and where rows are scarce."""
    literal = any(slot.learner.algorithm == "formula" for slot in stack.layers[0].values())
    if built.data.rule.time is None and not literal and not screened.study.split.outer:
        return stack, []
    return refitted(built, stack, built.data, runner)


def complete(
    screened: Screened,
    built: ValidatedStack,
    tests: list[Holdout],
    given: Mapping[str, Any],
    runner: Runner,
    started: float,
) -> Model:
    """Steps three and four: score the finished stack, then refit it on every row."""
    study, (layout, data) = screened.study, screened.main
    stack, on_all = built.stack, given.get("train_on_all", True)
    if not data.objective.classes:
        stack = replace(
            stack, conformal=learn_conformal(data, *_out_of_fold(study, built, tests), runner)
        )
    stack, late = scored_stack(screened, built, stack, on_all, runner.share(0.4 if on_all else 0.8))
    if len(study.split.main.test):
        tests = [predict_holdout(screened, stack, layout, study.split.main.test, runner)]
    made = provenance("fit", study.rows.name, given, study.rows.frame, started)
    summary = summarise(screened, built, tests, made, runner)
    details = diagnose(screened, built, tests, runner, costly=bool(given.get("report")))
    if on_all:
        layout, data = screened.whole
        stack, late = refitted(built, stack, data, runner.share(0.95), final=True)
        if not late:
            stack = with_narrower_intervals(built, stack, summary.winning_entry, len(data))
    summary = with_final_remarks(summary, stack, late)
    summary = replace(summary, provenance=replace(made, seconds=time.monotonic() - started))
    assert study.rows.target is not None
    named = {"time": study.time, "group": study.group, "weight": given.get("weight")}
    roles = {role: study.rows.column(name) for role, name in named.items() if name}
    hashes = row_hashes(data.inputs, data.target)
    fitted = Fitted(
        schema=study.rows.schema.select([*layout.names, *roles.values()]),
        layout=layout,
        target=study.rows.target,
        roles=roles,
        stack=stack,
        summary=summary,
        options=kept_options(given),
        seen=SeenRows.of(hashes, data.rule.members if data.rule.copies else None),
        profile=screened.profile,
        details=details,
    )
    return Model(fitted, built.spec.scorer, out_of_fold_table(study, built))


def _out_of_fold(
    study: SplitTask, built: ValidatedStack, nested: list[Holdout]
) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their predictions. The outer folds' models, if any, are likest to the final one."""
    if not nested:
        return built.judged, built.predictions[built.winner][built.judged]
    rows = np.concatenate([test.rows for test in nested])
    predicted = built.data.objective.working(np.vstack([test.predicted for test in nested]))
    return np.searchsorted(study.split.main.train, np.sort(rows)), predicted[np.argsort(rows)]


def _nested_tests(screened: Screened, spec: StackSpec, runner: Runner) -> list[Holdout]:
    """The whole of step two, choices included, once per outer fold."""
    tests, outer = [], screened.study.split.outer
    for done, trial in enumerate(outer):
        own, layout = runner.share(1 / (len(outer) - done + 2)), screened.layout(trial.train)
        data = screened.training(trial.train, layout)
        built = build(data, trial.folds, spec, own.share(0.8))
        stack = _latest(screened, built, built.stack, own)[0]
        tests.append(predict_holdout(screened, stack, layout, trial.test, runner))
    return tests
