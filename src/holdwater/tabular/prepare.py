"""From data and options to screened rows, and the spec of the stack to build on them."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from holdwater.engine.runner import Runner
from holdwater.ensemble.build import StackSpec
from holdwater.errors import HoldwaterError
from holdwater.formula.parsing import target_of
from holdwater.io.table import Table, listed_columns
from holdwater.learners.learner import Learner
from holdwater.options.parsing import Options
from holdwater.tabular.candidates import bind_layers, stack_spec
from holdwater.tabular.panels import split_for
from holdwater.tabular.screening import Screened, screen
from holdwater.tabular.targets import load_target
from holdwater.tabular.task import main_table


def prepare(
    data: Any, options: Options, runner: Runner, audited: bool = True
) -> tuple[Screened, StackSpec]:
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
) -> tuple[Screened, StackSpec]:
    task, roles = load_target(table, target, options)
    task = replace(task, withheld=task.withheld.union(withheld))
    for option in ("threshold", "cost"):
        if getattr(options, option) is not None and not task.objective.is_binary:
            raise HoldwaterError(f"{option} applies to a target with two classes.")
    candidates = bind_layers(options, task)
    split_task = split_for(candidates, task, options, runner)
    if isinstance(options.group, str) and split_task.group is None and not roles.cluster:
        roles = replace(roles, cluster=task.column(options.group))
    screened = screen(split_task, listed_columns(options.trust, table), candidates, audited)
    screened = replace(screened, min_count=options.min_count, input_roles=roles)
    spec = StackSpec(
        task.scorer,
        threshold=options.threshold,
        prices=options.cost,
        quantiles=options.quantiles or task.scorer.levels,
    )
    return screened, stack_spec(candidates, screened.main[1], spec)
