"""From data and options to vetted rows, and the design of what to build on them."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from holdwater.api.candidates import bind_candidates
from holdwater.api.options import Options
from holdwater.api.rows import listed_columns, load_rows, main_table
from holdwater.api.study import make_study
from holdwater.api.vetting import Vetted, vet
from holdwater.data.table import Table
from holdwater.engine.runner import Runner
from holdwater.ensemble.build import Design
from holdwater.errors import HoldwaterError
from holdwater.features.formula.parsing import target_of
from holdwater.learners.learner import Learner


def prepare(
    data: Any, options: Options, runner: Runner, audited: bool = True
) -> tuple[Vetted, Design]:
    table, target = main_table(data, options)
    target = named_target(table, target, (options.layers or [{}])[0])
    return prepare_table(table, target, options, runner, audited)


def named_target(table: Table, given: str | None, learners: Mapping[str, Learner]) -> str:
    """The given target, or else the first formula's."""
    if given is not None:
        return given
    for learner in learners.values():
        if learner.algorithm == "formula":
            return target_of(learner.name, table.frame.columns)
    raise HoldwaterError("Say which column to predict, with target (--target).")


def prepare_table(
    table: Table,
    target: str,
    options: Options,
    runner: Runner,
    audited: bool = True,
    withheld: Collection[str] = (),
) -> tuple[Vetted, Design]:
    rows = load_rows(table, target, options)
    rows = replace(rows, withheld=rows.withheld.union(withheld))
    if options.threshold is not None and rows.goal.classes != 2:
        raise HoldwaterError("threshold applies to a target with two classes.")
    candidates = bind_candidates(options, rows)
    study = make_study(rows, options, runner, literal=candidates.literal)
    vetted = vet(study, listed_columns(options.trust, table), candidates, audited)
    design = Design(rows.scorer, candidates.layers, None, options.threshold)
    return replace(vetted, min_count=options.min_count), design
