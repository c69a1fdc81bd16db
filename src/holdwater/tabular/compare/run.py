"""One run of `compare`: formulas and models validated on the same folds."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from holdwater.engine.job import OUT_OF_TIME
from holdwater.engine.runner import Runner
from holdwater.ensemble.cross_validation import CrossValidation
from holdwater.ensemble.layers import run_in_turn
from holdwater.ensemble.stack import BASELINE_NAME
from holdwater.errors import HoldwaterError, did_you_mean
from holdwater.formula.inference import ERROR_KINDS
from holdwater.io.column_names import find_column
from holdwater.io.table import listed_columns
from holdwater.learners.learner import Learner
from holdwater.learners.member import BASELINE
from holdwater.options.recipe import AUTO, parse_candidates
from holdwater.runs import Call
from holdwater.summary import CompareSummary
from holdwater.tabular.compare.ranking import ValidatedCandidates, rank_candidates
from holdwater.tabular.fitted import TrainedModel
from holdwater.tabular.prepare import named_target, prepare_table
from holdwater.tabular.screening import Screened
from holdwater.tabular.task import Task, main_table
from holdwater.tabular.train import complete

OUTSIDE = "column:"
# By name: for a task, the predictions of its rows by a candidate that is already fitted.
Ready = Mapping[str, Callable[[Task], np.ndarray]]


def compare_candidates(
    data: Any, given: Mapping[str, Any], ready: Ready
) -> tuple[CompareSummary, Callable[[], list[TrainedModel | None]]]:
    """The summary, and a function that finishes each candidate as a model."""
    if not given.get("candidates"):
        raise HoldwaterError(
            "Give candidates to compare, such as 'y ~ x', 'y ~ x + z' or 'forest'."
        )
    entrants, call = parse_candidates(given["candidates"]), Call.of("compare", given, test=0)
    with call.running() as runner:
        candidates = _validate(data, entrants, ready, call, runner)
        task = candidates.screened.task
        provenance = call.provenance(task.name, task.frame)
        summary = rank_candidates(candidates, provenance, call.options.train_on_all, runner)
    return call.timed(summary), partial(_models, candidates, call)


def _validate(
    data: Any, entrants: dict[str, Learner], ready: Ready, call: Call, runner: Runner
) -> ValidatedCandidates:
    given, options = call.given, call.options
    se = str(given["se"]).lower() if "se" in given else None
    if se not in (None, *ERROR_KINDS):
        raise HoldwaterError(f"se cannot be {se!r}. {did_you_mean(se, ERROR_KINDS)}")
    table, target = main_table(data, options)
    names = table.frame.columns
    columns = {
        name: find_column(each.name[len(OUTSIDE) :], names, table.name)
        for name, each in entrants.items()
        if each.algorithm.startswith(OUTSIDE)
    }
    learners = {name: each for name, each in entrants.items() if name not in {*columns, *ready}}
    if any(each.algorithm == AUTO for each in learners.values()):
        raise HoldwaterError(
            "auto is a blend, not one candidate. Name its learners, such as 'lightgbm', or use fit."
        )
    formulas = [name for name, each in learners.items() if each.algorithm == "formula"]
    learners |= {name: learners[name].but(se=se) for name in formulas if se}
    target = named_target(table, target, learners)
    if target in columns.values():
        raise HoldwaterError(f"{target!r} is the target, not a column of predictions.")
    size = table.frame.height
    options = replace(
        options,
        layers=(learners,),
        repeats=options.repeats
        or (1 if options.folds or size > 20_000 else 2 if size > 2_000 else 4),
    )
    screened, spec = prepare_table(table, target, options, runner, withheld=tuple(columns.values()))
    if se == "cluster" and not screened.input_roles.cluster and "group" not in screened.rule.kind:
        raise HoldwaterError("Clustered errors need to know the clusters. Name them with cluster.")
    assert spec.layers is not None
    outside = {name: _outside(screened, column) for name, column in columns.items()}
    outside |= {name: predict(screened.task) for name, predict in ready.items()}
    validation = CrossValidation(screened.main[1], screened.folds)
    run_in_turn(validation, spec.layers[0], runner.share(0.7))
    for name, why in validation.skipped.items():
        if name in formulas and why != OUT_OF_TIME:
            raise HoldwaterError(f"Cannot fit {name!r}: {why.partition(': ')[2] or why}")
    validation.run({BASELINE_NAME: BASELINE}, runner.here())
    trusted = listed_columns(options.trust, table)
    return ValidatedCandidates(
        screened, spec, list(entrants), validation, outside, [*columns.values()], trusted
    )


def _outside(screened: Screened, column: str) -> np.ndarray:
    task = screened.task
    if task.schema[column].kind != "number" or task.objective.is_multiclass:
        raise HoldwaterError(
            f"{column!r} must hold predicted numbers, or probabilities of the positive one of two "
            "classes."
        )
    values = task.frame[column].to_numpy()[:, None]
    if task.objective.is_binary and ((values < 0) | (values > 1)).any():
        raise HoldwaterError(f"{column!r} must hold probabilities, from 0 to 1.")
    return values


def _models(candidates: ValidatedCandidates, comparing: Call) -> list[TrainedModel | None]:
    given = {key: value for key, value in comparing.given.items() if key != "report"}
    options = replace(comparing.options, time_limit=None, dask=None)
    with Call("fit", given, options).running() as runner:
        return [
            complete(*candidates.for_model(name, runner), [], Call("fit", given, options), runner)
            if name in candidates.trained
            else None
            for name in candidates.names
        ]
