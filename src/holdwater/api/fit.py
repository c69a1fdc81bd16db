"""`fit`: split, train, score on sealed rows, and let the final model learn from them all."""

import time
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from holdwater.api.candidates import bind_candidates
from holdwater.api.explaining import diagnose
from holdwater.api.fitted import Fitted, kept_options, out_of_fold_table
from holdwater.api.model import Model
from holdwater.api.options import SHARED, Options, parse_options, with_recipe
from holdwater.api.rows import listed_columns, load_rows, main_table
from holdwater.api.running import provenance, running, tell
from holdwater.api.study import make_study
from holdwater.api.summarising import summarise
from holdwater.api.testing import Tested, predict_sealed
from holdwater.api.vetting import Vetted, vet
from holdwater.checks.shared_rows import SeenRows, row_hashes
from holdwater.data.writing import check_output
from holdwater.engine.fingerprint import fingerprint
from holdwater.engine.runner import Runner
from holdwater.ensemble.build import Built, Design, refitted
from holdwater.ensemble.search import build
from holdwater.ensemble.spread import learn_spread
from holdwater.ensemble.stack import Stack
from holdwater.errors import HoldwaterError, listed
from holdwater.features.inputs import Layout
from holdwater.features.training import Training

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
    data: Any, given: Mapping[str, Any], weights: dict[str, float] | None = None, source: Any = None
) -> Model:
    """With `weights`, the blend is fixed. `source` is a further input not to be overwritten."""
    started, options = time.monotonic(), parse_options(given)
    if options.target is None:
        raise HoldwaterError("Say which column to predict, with target (--target).")
    inputs = (data, options.test, options.valid, source)
    check_output(given.get("out"), *inputs)
    check_output(given.get("report"), *inputs, given.get("out"))
    with running(options) as runner:
        vetted, design = prepare(data, options, runner)
        design = replace(design, weights=weights)
        model = train(vetted, design, given, runner, started)
    summary = model.summary
    tell(summary.notes, summary.findings)
    if given.get("out"):
        model.save(given["out"])
    if given.get("report"):
        model.report(given["report"])
    return model


def prepare(data: Any, options: Options, runner: Runner) -> tuple[Vetted, Design]:
    table, target = main_table(data, options)
    trusted = listed_columns(options.trust, table)
    rows = load_rows(table, target, options)
    # The cells as written can be larger than everything that follows.
    del table
    if options.threshold is not None and rows.goal.classes != 2:
        raise HoldwaterError("threshold applies to a target with two classes.")
    study = make_study(rows, options, runner)
    layers, literal, raw = bind_candidates(options, study)
    return replace(vet(study, trusted, literal, raw), min_count=options.min_count), Design(
        rows.scorer, layers, None, options.threshold
    )


def train(
    vetted: Vetted, design: Design, given: Mapping[str, Any], runner: Runner, started: float
) -> Model:
    study, (layout, data) = vetted.study, vetted.main
    split, on_all = study.split, given.get("train_on_all", True)
    tests = _nested_tests(vetted, design, runner)
    dated = study.rule.time is not None
    built = build(data, split.main.folds, design, runner.share(0.5 if dated else 0.62))
    stack, late = built.stack, []
    if not data.goal.classes:
        rows = built.judged
        spread = learn_spread(data.take(rows), built.predictions[built.winner][rows], runner)
        stack = replace(stack, spread=spread)
    # A dated model must have seen the latest rows, unless the user set them aside to validate on.
    if dated and (len(split.main.test) or not (on_all or split.one_validation_set)):
        stack, late = refitted(built, stack, data, runner.share(0.4 if on_all else 0.8))
    if len(split.main.test):
        tests = [predict_sealed(vetted, stack, layout, split.main.test, runner)]
    made = provenance("fit", study.rows.name, given, _fingerprint(vetted), started)
    summary = summarise(vetted, built, tests, made, runner)
    details = diagnose(vetted, built, tests, runner, costly=bool(given.get("report")))
    if on_all:
        layout, data = _all_rows(vetted)
        stack, late = refitted(built, stack, data, runner.share(0.95))
    if late:
        note = f"{listed(late)} could not be refitted, for time or an error; earlier fits stand in."
        summary = replace(summary, notes=(*summary.notes, note))
    summary = replace(summary, provenance=replace(made, seconds=time.monotonic() - started))
    assert study.rows.target is not None
    roles = {"time": study.time, "group": study.group, "weight": given.get("weight")}
    roles = {role: study.rows.column(name) for role, name in roles.items() if name}
    hashes = row_hashes(data.inputs, data.target)
    fitted = Fitted(
        schema=study.rows.schema.select([*layout.names, *roles.values()]),
        layout=layout,
        target=study.rows.target,
        roles=roles,  # type: ignore[arg-type]
        stack=stack,
        summary=summary,
        options=kept_options(given),
        seen=SeenRows.of(hashes, data.rule.members if data.rule.copies else None),
        profile=vetted.profile,
        details=details,
    )
    return Model(fitted, design.scorer, out_of_fold_table(study, built))


def _nested_tests(vetted: Vetted, design: Design, runner: Runner) -> list[Tested]:
    """The whole of step two, choices included, once per outer fold."""
    tests, outer = [], vetted.study.split.outer
    for done, trial in enumerate(outer):
        own, layout = runner.share(1 / (len(outer) - done + 2)), vetted.layout(trial.train)
        data = vetted.training(trial.train, layout)
        built = build(data, trial.folds, design, own.share(0.8))
        tests.append(predict_sealed(vetted, _latest(built, own), layout, trial.test, runner))
    return tests


def _latest(built: Built, runner: Runner) -> Stack:
    if built.data.rule.time is None:
        return built.stack
    return refitted(built, built.stack, built.data, runner)[0]


def _all_rows(vetted: Vetted) -> tuple[Layout, Training]:
    layout, data = vetted.main
    rule = vetted.study.rule
    if len(data) == rule.rows:
        return layout, data
    rows = np.arange(rule.rows)
    layout = layout.extended(vetted.layout(rows))
    data = vetted.training(rows, layout)
    if rule.time is not None:
        # Rows with no time count as the oldest, so no inner split scores them.
        data = replace(
            data, rule=replace(rule, time=np.nan_to_num(rule.time, nan=np.nanmin(rule.time)))
        )
    return layout, data


def _fingerprint(vetted: Vetted) -> str:
    return fingerprint(vetted.study.rows.frame)[:16]
