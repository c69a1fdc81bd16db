"""`compare`: formulas and models on the same unseen rows, with a verdict on the difference."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from holdwater.api.fit import complete
from holdwater.engine.job import OUT_OF_TIME
from holdwater.engine.runner import Runner
from holdwater.ensemble.build import StackSpec
from holdwater.ensemble.cross_validation import CrossValidation
from holdwater.ensemble.layers import run_in_turn
from holdwater.ensemble.stack import BASELINE_NAME
from holdwater.errors import HoldwaterError, did_you_mean
from holdwater.formula.inference import ERROR_KINDS
from holdwater.io.column_names import find_column
from holdwater.io.writing import check_output
from holdwater.learners.learner import Learner
from holdwater.learners.member import BASELINE
from holdwater.messages import tell
from holdwater.options.parsing import SHARED, Options, parse_options, with_recipe
from holdwater.options.recipe import parse_candidates
from holdwater.results.comparison import Comparison
from holdwater.results.model import Model
from holdwater.runs import provenance, running
from holdwater.tabular.compare.ranking import ValidatedCandidates, rank_candidates
from holdwater.tabular.prepare import named_target, prepare_table
from holdwater.tabular.screening import Screened
from holdwater.tabular.task import main_table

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
        validation = CrossValidation(field.screened.main[1], field.screened.study.split.main.folds)
        run_in_turn(validation, field.learners, runner.share(0.7))
        for name, why in validation.skipped.items():
            if field.learners[name].algorithm == "formula" and why != OUT_OF_TIME:
                raise HoldwaterError(f"Cannot fit {name!r}: {why.partition(': ')[2]}")
        validation.run({BASELINE_NAME: BASELINE}, runner.here())
        validated = ValidatedCandidates(
            field.screened, field.spec, list(entrants), validation, field.outside
        )
        rows = field.screened.study.rows
        made = provenance("compare", rows.name, given, rows.frame, started)
        facts = rank_candidates(validated, made, parsed.train_on_all, runner)
    facts = replace(facts, provenance=replace(made, seconds=time.monotonic() - started))
    tell(facts.notes, facts.findings)
    result = Comparison(facts, partial(_models, validated, given, parsed))
    if given.get("report"):
        result.report(given["report"])
    return result


@dataclass(frozen=True, eq=False)
class Candidates:
    screened: Screened
    spec: StackSpec
    learners: Mapping[str, Learner]
    # Predictions made elsewhere, for every usable row.
    outside: dict[str, np.ndarray]


def _enter(
    data: Any,
    entrants: dict[str, Learner],
    given: Mapping[str, Any],
    options: Options,
    runner: Runner,
) -> Candidates:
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
    screened, spec = prepare_table(table, target, options, runner, withheld=tuple(columns.values()))
    if se == "cluster" and "group" not in screened.study.rule.kind:
        raise HoldwaterError("Clustered errors need to know the clusters. Name them with group.")
    assert spec.layers is not None
    outside = {name: _outside(screened, column) for name, column in columns.items()}
    return Candidates(screened, spec, spec.layers[0], outside)


def _outside(screened: Screened, column: str) -> np.ndarray:
    rows = screened.study.rows
    if rows.schema[column].kind != "number" or rows.objective.classes > 2:
        raise HoldwaterError(
            f"{column!r} must hold predicted numbers, or probabilities of the positive one of two "
            "classes."
        )
    values = rows.frame[column].to_numpy()[:, None]
    if rows.objective.classes and ((values < 0) | (values > 1)).any():
        raise HoldwaterError(f"{column!r} must hold probabilities, from 0 to 1.")
    return values


def _models(
    validated: ValidatedCandidates, given: Mapping[str, Any], options: Options
) -> list[Model | None]:
    given = {key: value for key, value in given.items() if key != "report"}
    with running(replace(options, time_limit=None, dask=None)) as runner:
        return [
            complete(*validated.for_model(name, runner), [], given, runner, time.monotonic())
            if name in validated.trained
            else None
            for name in validated.names
        ]
