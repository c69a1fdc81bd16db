"""Choosing and freezing the split. Nothing after this may look at every row."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from holdwater.checks.catalog import run_checks
from holdwater.checks.check import CheckResults
from holdwater.checks.dataset import Dataset, column_values, group_numbers
from holdwater.checks.stages import (
    SplitStage,
)
from holdwater.checks.structure.search import Hints, find_structure
from holdwater.engine.runner import Runner
from holdwater.errors import HoldwaterError, counted, listed
from holdwater.findings import Finding
from holdwater.options.holdout_spec import Boundary, SecondTable, parse_cut, parse_gap
from holdwater.options.parsing import Options
from holdwater.splitting.plan import Cut, From, Request, plan_split
from holdwater.splitting.rule import Rule
from holdwater.splitting.values import Fold, Split
from holdwater.tabular.task import TEST, VALID, Task


@dataclass(frozen=True, eq=False)
class SplitTask:
    """A task, and the split that was chosen for it."""

    task: Task
    # Every row, with the columns that might become features, under the chosen rule.
    dataset: Dataset
    split: Split
    time: str | None
    group: str | None
    checks: CheckResults
    notes: tuple[str, ...]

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
    time, group = structure.time, structure.group
    rule = _rule(task, rule, time, group, options)
    if (copies := structure.copies) is not None:
        tied = np.concatenate([copies, np.arange(len(copies), rule.rows)])
        rule = replace(rule, group=tied, copies=True)
    request = Request(
        test=_cut(cuts["test"], task, TEST, time),
        valid=_cut(cuts["valid"], task, VALID, time),
        folds=options.folds if isinstance(options.folds, int) else assigned,
        repeats=options.repeats if isinstance(options.repeats, int) else 1,
        layers=len(options.layers or [None]),
        seed=options.seed,
        nest=nest,
    )
    split = plan_split(rule, request)
    checks = run_checks(SplitStage(structure, dataset, _users_folds(task, rule, split)))
    dataset = replace(dataset, rule=rule).without([group] if group else [])
    return SplitTask(task, dataset, split, time, group, checks, _notes(rule, split, request, time))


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
    time, group = (task.column(name) if name else None for name in (options.time, options.group))
    boundaries = [cut for cut in cuts.values() if isinstance(cut, Boundary)]
    for cut in boundaries:
        if cut.column is not None and not (time and cut.column.lower() == "time"):
            if time not in (None, task.column(cut.column)):
                raise HoldwaterError(f"The cut is on {cut.column!r}, but time is {time!r}.")
            time = task.column(cut.column)
    return Hints(
        time=time,
        group=group,
        seek_time=options.time is None,
        seek_group=options.group is None,
        needs_time=bool(boundaries) or options.gap is not None,
        tables=task.users_split,
        literal=literal,
    )


def _rule(task: Task, rule: Rule, time: str | None, group: str | None, options: Options) -> Rule:
    if time is not None:
        column = task.schema[time]
        if column.kind not in ("date", "number"):
            raise HoldwaterError(
                f"time needs dates or numbers, but {time!r} holds cells such as "
                f"{listed(task.frame[time].drop_nulls().head(3))}."
            )
        times = column_values(task.frame[time])
        rule = replace(rule, time=times, gap=parse_gap(options.gap, column, times))
    return rule if group is None else replace(rule, group=group_numbers(task.frame[group]))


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
    cut: float | Boundary | SecondTable | None, task: Task, origin: int, time: str | None
) -> Cut | None:
    if isinstance(cut, Boundary):
        return From(cut.on(task.schema[str(time)]))
    if isinstance(cut, SecondTable):
        return task.origin == origin
    if origin == TEST and cut != 0 and (task.origin == VALID).any():
        if cut is not None:
            raise HoldwaterError("With a valid table, test must be a table too, a date, or 0.")
        return 0.0
    return cut


def _notes(rule: Rule, split: Split, request: Request, time: str | None) -> tuple[str, ...]:
    notes = []
    if unused := rule.rows - sum(map(len, split.sets().values())):
        timeless = 0 if rule.time is None else int(np.isnan(rule.time).sum())
        why = f"have no {time!r}" if timeless == unused else "would break the split's rule"
        notes.append(f"{counted(unused, 'row')} {why}: neither validated on nor scored.")
    made = len(split.main.folds) // (request.repeats if rule.time is None else 1)
    if isinstance(request.folds, int) and made < request.folds and request.valid is None:
        notes.append(f"The training rows allow only {made} folds, not {request.folds}.")
    return tuple(notes)
