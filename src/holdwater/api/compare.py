"""`compare`: formulas and models on the same unseen rows, with a verdict on the difference."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from holdwater.api.comparison import Comparison
from holdwater.api.contest import Contest, judge_contest
from holdwater.api.fit import complete
from holdwater.api.model import Model
from holdwater.api.options import SHARED, Options, parse_options, with_recipe
from holdwater.api.preparing import named_target, prepare_table
from holdwater.api.recipe import parse_candidates
from holdwater.api.rows import main_table
from holdwater.api.running import provenance, running, tell
from holdwater.api.vetting import Vetted
from holdwater.data.names import find_column
from holdwater.data.writing import check_output
from holdwater.engine.job import OUT_OF_TIME
from holdwater.engine.runner import Runner
from holdwater.ensemble.bench import Bench
from holdwater.ensemble.build import Design
from holdwater.ensemble.layers import run_in_turn
from holdwater.ensemble.stack import BASELINE_NAME
from holdwater.errors import HoldwaterError, did_you_mean
from holdwater.learners.inference import ERROR_KINDS
from holdwater.learners.learner import Learner
from holdwater.learners.member import BASELINE

COMPARE_OPTIONS = (*(key for key in SHARED if key != "layers"), "candidates", "se", "report")
OUTSIDE = "column:"


def compare(data: Any, candidates: Any = None, target: Any = None, **options: Any) -> Comparison:
    """Score formulas, learner names, estimators and `column:NAME` predictions on the same folds.

    It takes `fit`'s options, and `se`: "classical", "hc3" or "cluster". `valid=0.2, test=0` is
    the classic single split; the default is repeated folds.
    """
    started = time.monotonic()
    given = with_recipe({"candidates": candidates, "target": target, **options}, COMPARE_OPTIONS)
    if not given.get("candidates"):
        raise HoldwaterError(
            "Give candidates to compare, such as 'y ~ x', 'y ~ x + z' or 'forest'."
        )
    entrants = parse_candidates(given["candidates"])
    parsed = parse_options({"test": 0, **given})
    check_output(given.get("report"), data, parsed.test, parsed.valid, options.get("recipe"))
    with running(parsed) as runner:
        field = _enter(data, entrants, given, parsed, runner)
        bench = Bench(field.vetted.main[1], field.vetted.study.split.main.folds)
        run_in_turn(bench, field.learners, runner.share(0.7))
        for name, why in bench.skipped.items():
            if field.learners[name].algorithm == "formula" and why != OUT_OF_TIME:
                raise HoldwaterError(f"Cannot fit {name!r}: {why.partition(': ')[2]}")
        bench.run({BASELINE_NAME: BASELINE}, runner.here())
        contest = Contest(field.vetted, field.design, list(entrants), bench, field.outside)
        rows = field.vetted.study.rows
        made = provenance("compare", rows.name, given, rows.frame, started)
        facts = judge_contest(contest, made, parsed.train_on_all, runner)
    facts = replace(facts, provenance=replace(made, seconds=time.monotonic() - started))
    tell(facts.notes, facts.findings)
    result = Comparison(facts, partial(_models, contest, given, parsed))
    if given.get("report"):
        result.report(given["report"])
    return result


@dataclass(frozen=True, eq=False)
class Field:
    vetted: Vetted
    design: Design
    learners: Mapping[str, Learner]
    # Predictions made elsewhere, for every usable row.
    outside: dict[str, np.ndarray]


def _enter(
    data: Any,
    entrants: dict[str, Learner],
    given: Mapping[str, Any],
    options: Options,
    runner: Runner,
) -> Field:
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
    learners = {name: each for name, each in entrants.items() if name not in columns}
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
    vetted, design = prepare_table(table, target, options, runner, withheld=tuple(columns.values()))
    if se == "cluster" and "group" not in vetted.study.rule.kind:
        raise HoldwaterError("Clustered errors need to know the clusters. Name them with group.")
    assert design.layers is not None
    outside = {name: _outside(vetted, column) for name, column in columns.items()}
    return Field(vetted, design, design.layers[0], outside)


def _outside(vetted: Vetted, column: str) -> np.ndarray:
    rows = vetted.study.rows
    if rows.schema[column].kind != "number" or rows.goal.classes > 2:
        raise HoldwaterError(
            f"{column!r} must hold predicted numbers, or probabilities of the positive one of two "
            "classes."
        )
    values = rows.frame[column].to_numpy()[:, None]
    if rows.goal.classes and ((values < 0) | (values > 1)).any():
        raise HoldwaterError(f"{column!r} must hold probabilities, from 0 to 1.")
    return values


def _models(contest: Contest, given: Mapping[str, Any], options: Options) -> list[Model | None]:
    given = {key: value for key, value in given.items() if key != "report"}
    with running(replace(options, time_limit=None, dask=None)) as runner:
        return [
            complete(*contest.for_model(name, runner), [], given, runner, time.monotonic())
            if name in contest.trained
            else None
            for name in contest.names
        ]
