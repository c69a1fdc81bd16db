"""Choosing and freezing the split. Nothing after this may look at every row."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from holdwater.checks.catalog import run_checks
from holdwater.checks.check import CheckResults
from holdwater.checks.dataset import Dataset, column_values
from holdwater.checks.stages import (
    SplitStage,
)
from holdwater.checks.structure.clocks import FILE_ORDER, Clock
from holdwater.checks.structure.search import Hints, Structure, find_structure
from holdwater.engine.runner import Runner
from holdwater.errors import HoldwaterError, counted
from holdwater.findings import Finding
from holdwater.options.holdout_spec import Boundary, SecondTable, parse_cut, parse_gap
from holdwater.options.parsing import Options
from holdwater.schema.column import Column
from holdwater.splitting.plan import Cut, From, Request, plan_split
from holdwater.splitting.rule import Rule
from holdwater.splitting.values import Fold, Split
from holdwater.tabular.task import TEST, VALID, Task, time_columns

DATE_PARTS = ("year", "month", "day")


@dataclass(frozen=True, eq=False)
class SplitTask:
    """A task, and the split that was chosen for it."""

    task: Task
    # Every row, with the columns that might become features, under the chosen rule.
    dataset: Dataset
    split: Split
    structure: Structure
    checks: CheckResults
    notes: tuple[str, ...]

    @property
    def clock(self) -> Clock | None:
        return self.structure.clock

    @property
    def time(self) -> str | None:
        """The time column, if one column holds it as dates or numbers."""
        return _plain_time(self.task, self.clock)

    @property
    def group(self) -> str | None:
        return self.structure.group

    @property
    def roles(self) -> dict[str, str]:
        """The columns that the split follows."""
        parts = self.clock.columns if self.clock else ()
        roles = dict(zip(DATE_PARTS if len(parts) > 1 else ["time"], parts, strict=False))
        return roles | ({"group": self.group} if self.group else {})

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.checks.findings

    @property
    def rule(self) -> Rule:
        return self.dataset.rule

    @property
    def train_rows(self) -> np.ndarray:
        return self.split.main.train

    @property
    def test_rows(self) -> np.ndarray:
        """Empty if there is no test set, or if nested folds stand in for one."""
        return self.split.main.test

    @property
    def folds(self) -> tuple[Fold, ...]:
        """Of the training rows."""
        return self.split.main.folds


def role_options(roles: Mapping[str, str], kind: str) -> dict[str, Any]:
    """The options that ask again for a split of that kind by those columns."""
    options: dict[str, Any] = {role: name for role, name in roles.items() if role not in DATE_PARTS}
    parts = [roles[role] for role in DATE_PARTS if role in roles]
    return {"time": (parts or FILE_ORDER) if "time" in kind else False} | options


def choose_split(
    task: Task, options: Options, runner: Runner, nest: bool = True, literal: Collection[str] = ()
) -> SplitTask:
    """A `literal` column is a formula's term, so the user means to score on its known values."""
    cuts = {option: parse_cut(option, getattr(options, option)) for option in ("test", "valid")}
    if cuts["valid"] == 0:
        cuts["valid"] = None
    kinds = {c.name: c.kind for c in task.schema.columns if c.name not in task.withheld}
    assigned = _assigned_folds(task, options)
    rule = Rule(len(task.y), task.y if task.target else None, assigned=assigned is not None)
    dataset = Dataset(
        task.frame,
        kinds,
        task.y,
        task.weight,
        rule,
        task.objective,
        task.scorer,
        runner.here(),
        options.seed,
    )
    structure = find_structure(dataset, _hints(task, options, cuts, literal))
    rule = _rule(task, rule, structure, options)
    time = clock_type(task, structure.clock)
    request = Request(
        test=_cut(cuts["test"], task, TEST, time),
        valid=_cut(cuts["valid"], task, VALID, time),
        folds=options.folds if isinstance(options.folds, int) else assigned,
        repeats=options.repeats if isinstance(options.repeats, int) else 1,
        layers=len(options.layers or [None]),
        seed=options.seed,
        nest=nest,
        row_cost=0 if options.layers else len(kinds) * task.objective.width,
        unplaced=_unplaced(task, structure),
    )
    split = plan_split(rule, request)
    checks = run_checks(SplitStage(structure, dataset, _users_folds(task, rule, split)))
    dataset = replace(dataset, rule=rule).without([structure.group] if structure.group else [])
    return SplitTask(
        task, dataset, split, structure, checks, _notes(rule, split, request, structure)
    )


def _users_folds(task: Task, rule: Rule, split: Split) -> list[Fold]:
    """Those of a fold column or a second table, which may break the rule. The test comes last."""
    folds = [task.users_split] if len(task.users_split.scored) else []
    if not rule.assigned:
        return folds
    validation = [fold.within(split.main.train) for fold in split.main.folds]
    return validation + (folds or [Fold(trial.train, trial.test) for trial in split.tested])


def _hints(
    task: Task, options: Options, cuts: Mapping[str, object], literal: Collection[str]
) -> Hints:
    if options.time is True or options.group is True:
        raise HoldwaterError("time and group take a column's name, or False for no detection.")
    time = time_columns(options.time, task.schema.names, task.name)
    group = task.column(options.group) if options.group else None
    boundaries = [cut for cut in cuts.values() if isinstance(cut, Boundary)]
    for cut in boundaries:
        if cut.column is not None and not (time is not None and cut.column.lower() == "time"):
            if time not in (None, (task.column(cut.column),)):
                raise HoldwaterError(f"The cut is on {cut.column!r}, but time is {options.time!r}.")
            time = (task.column(cut.column),)
    return Hints(
        time=time,
        group=group,
        seek_time=options.time is None,
        seek_group=options.group is None,
        needs_time=bool(boundaries) or options.gap is not None,
        tables=task.users_split,
        literal=literal,
        durations=[column.name for column in task.schema.columns if column.clock],
    )


def _plain_time(task: Task, clock: Clock | None) -> str | None:
    names = clock.columns if clock else ()
    return names[0] if len(names) == 1 and task.schema[names[0]].kind != "category" else None


def clock_type(task: Task, clock: Clock | None) -> Column | None:
    """The type of the clock's times: its own column's, or else a date's or a number's."""
    if clock is None:
        return None
    if name := _plain_time(task, clock):
        return task.schema[name]
    return Column(
        ", ".join(clock.columns) or FILE_ORDER, "date" if len(clock.columns) > 1 else "number"
    )


def _rule(task: Task, rule: Rule, structure: Structure, options: Options) -> Rule:
    if structure.clock and (column := clock_type(task, structure.clock)):
        times = structure.clock.times
        rule = replace(rule, time=times, gap=parse_gap(options.gap, column, times))
    if structure.entity:
        return replace(rule, group=structure.entity.ids, copies=structure.group is None)
    if structure.copies:
        # The rows of a second table are no one's copies.
        groups = structure.copies.groups
        rest = groups.max() + 1 + np.arange(rule.rows - len(groups))
        return replace(rule, group=np.concatenate([groups, rest]), copies=True)
    return rule


def _unplaced(task: Task, structure: Structure) -> np.ndarray | None:
    """Rows of the main table with no entity, unless the user's tables have placed them."""
    if structure.entity is None or len(task.users_split.scored):
        return None
    return structure.entity.ids == 0


def _assigned_folds(task: Task, options: Options) -> np.ndarray | None:
    """Fold numbers from the user's column; a repeats column holds one more assignment."""
    names = [
        task.column(name) for name in (options.folds, options.repeats) if isinstance(name, str)
    ]
    if names and not isinstance(options.folds, str):
        raise HoldwaterError("repeats can be a column only beside a folds column.")
    columns = []
    for name in names:
        values = column_values(task.frame[name])
        distinct, numbers = np.unique(values, return_inverse=True)
        if np.isnan(values).any() or not 2 <= len(distinct) <= 1_000:
            raise HoldwaterError(
                f"The fold column {name!r} must be filled in every row and hold 2 to 1,000 values, "
                f"but it has {len(distinct):,} and {int(np.isnan(values).sum()):,} empty cells."
            )
        columns.append(numbers)
    return np.column_stack(columns) if columns else None


def _cut(
    cut: float | Boundary | SecondTable | None, task: Task, origin: int, time: Column | None
) -> Cut | None:
    if isinstance(cut, Boundary):
        assert time is not None
        return From(cut.on(time))
    if isinstance(cut, SecondTable):
        return task.origin == origin
    if origin == TEST and cut != 0 and (task.origin == VALID).any():
        if cut is not None:
            raise HoldwaterError("With a valid table, test must be a table too, a date, or 0.")
        return 0.0
    return cut


def _notes(rule: Rule, split: Split, request: Request, structure: Structure) -> tuple[str, ...]:
    notes = []
    if unused := rule.rows - sum(map(len, split.sets().values())):
        why = "would break the split's rule"
        if structure.clock and np.isnan(structure.clock.times).sum() == unused:
            why = f"have no {structure.clock.name}"
        elif request.unplaced is not None and request.unplaced.sum() == unused:
            why = f"have no {structure.group!r}"
        notes.append(f"{counted(unused, 'row')} {why}: neither validated on nor scored.")
    made = len(split.main.folds) // (request.repeats if rule.time is None else 1)
    if isinstance(request.folds, int) and made < request.folds and request.valid is None:
        notes.append(f"The training rows allow only {made} folds, not {request.folds}.")
    return tuple(notes)
