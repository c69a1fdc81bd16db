"""From a frozen split to the rows and columns that learners get, and what the checks saw."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from holdwater.checks.catalog import run_checks
from holdwater.checks.columns.drift import moved_columns
from holdwater.checks.columns.leaving_out import left_out
from holdwater.checks.dataset import Dataset
from holdwater.checks.split.shared_rows import SeenRows, row_hashes
from holdwater.checks.stages import (
    ColumnStage,
    HoldoutStage,
    Overlap,
)
from holdwater.checks.structure.identifiers import find_identifiers
from holdwater.errors import listed
from holdwater.explain.histogram import Histogram, binnable_values
from holdwater.explain.holdout_predictions import sample
from holdwater.features.inputs import InputLayout, Inputs, learn_layout
from holdwater.features.roles import Roles
from holdwater.features.training import Training
from holdwater.findings import Finding
from holdwater.tabular.candidates import BoundLayers
from holdwater.tabular.choose_split import SplitTask

DRIFT_ROWS = 5_000


@dataclass(frozen=True, eq=False)
class Screened(SplitTask):
    """A split task whose columns have been checked. Its findings and notes include the split's."""

    # The feature columns, and those of the typed frame that some learner reads.
    kinds: dict[str, str]
    framed: tuple[str, ...]
    split_findings: tuple[Finding, ...]
    min_count: int | None = None
    input_roles: Roles = field(default_factory=Roles)

    def layout(self, rows: np.ndarray) -> InputLayout:
        frame = self.dataset.take(rows).frame
        clock = self.clock.columns if self.clock else ()
        layout = learn_layout(frame, self.kinds, self.time, self.framed, clock)
        return replace(layout, roles=self.input_roles)

    def training(self, rows: np.ndarray, layout: InputLayout) -> Training:
        """A copy of just these rows, which is all that fitting code is ever given."""
        return replace(
            self.dataset.take(rows).training(self.inputs(rows, layout)), min_count=self.min_count
        )

    def inputs(self, rows: np.ndarray, layout: InputLayout) -> Inputs:
        return layout.inputs(self.dataset.take(rows).frame)

    @cached_property
    def main(self) -> tuple[InputLayout, Training]:
        rows = self.train_rows
        layout = self.layout(rows)
        return layout, self.training(rows, layout)

    @cached_property
    def whole(self) -> tuple[InputLayout, Training]:
        """Every row, for the final refit."""
        layout, data = self.main
        rule = self.rule
        if len(data) == rule.rows:
            return layout, data
        rows = np.arange(rule.rows)
        layout = layout.extended(self.layout(rows))
        data = self.training(rows, layout)
        if rule.time is not None:
            # Rows with no time count as the oldest, so no inner split scores them.
            times = np.nan_to_num(rule.time, nan=np.nanmin(rule.time))
            data = replace(data, rule=replace(rule, time=times))
        return layout, data

    def only(self, names: Collection[str]) -> "Screened":
        kinds = {name: kind for name, kind in self.kinds.items() if name in names}
        findings = tuple(
            f
            for f in self.findings
            if not f.columns or f in self.split_findings or set(f.columns) & set(names)
        )
        return replace(
            self, kinds=kinds, framed=tuple(names), checks=replace(self.checks, findings=findings)
        )

    @property
    def column_types(self) -> dict[str, str]:
        task, used = self.task, {*self.kinds, *self.framed}
        types = {c.name: c.kind if c.name in used else "ignored" for c in task.schema.columns}
        types |= dict.fromkeys(sorted(task.withheld - used), "ignored")
        if self.input_roles.exposure:
            types[self.input_roles.exposure] = "exposure"
        types.pop(task.target.name if task.target else "", None)
        return types


def screen(
    split_task: SplitTask, trusted: Collection[str], candidates: BoundLayers, audited: bool
) -> Screened:
    train, target = split_task.dataset.take(split_task.train_rows), split_task.task.target
    literal = candidates.literal
    if not candidates.open:
        train = train.without(set(train.kinds) - set(literal))
    constant = [name for name in train.kinds if _is_constant(train, name)]
    train, checks = train.without(constant), split_task.checks
    if audited:
        examined = train.without(split_task.clock.columns if split_task.clock else ())
        ids = find_identifiers(examined.without(trusted), train.rule.copies)
        labels = (
            target.decode(np.arange(target.classes)).tolist() if target and target.labels else []
        )
        checks += run_checks(ColumnStage(examined.without(ids), ids, trusted, literal, labels))
        train = train.without({*ids, *left_out(checks.findings)})
    notes = [*split_task.task.notes, *split_task.notes]
    if constant := [name for name in constant if name not in literal]:
        notes.append(f"Left out {listed(constant)}: the same in every training row.")
    framed = tuple(dict.fromkeys([*(train.kinds if candidates.raw else ()), *literal]))
    said = replace(split_task, checks=checks, notes=tuple(notes))
    return Screened(
        **vars(said), kinds=dict(train.kinds), framed=framed, split_findings=split_task.findings
    )


def _is_constant(dataset: Dataset, name: str) -> bool:
    column = dataset.frame[name]
    return column.head(50).n_unique() == 1 and column.n_unique() == 1


def holdout_stage(screened: Screened) -> HoldoutStage:
    split, dataset = screened.split, screened.dataset
    stage = HoldoutStage(
        classes=dataset.objective.classes,
        expected=screened.rule.kind != "random",
        shared=_shared_rows(screened),
        censored=screened.task.censored,
    )
    if split.tested:
        tested = dataset.take(np.sort(np.concatenate([trial.test for trial in split.tested])))
        stage = replace(stage, units=tested.rule.units(), truth=tested.target)
    if len(screened.test_rows):
        stage = replace(stage, moved=_moved(screened))
    return stage


def _moved(screened: Screened) -> dict[str, float]:
    layout = screened.main[0]
    frames = (
        screened.dataset.take(rows[sample(len(rows), DRIFT_ROWS)]).frame
        for rows in (screened.train_rows, screened.test_rows)
    )
    tabled = replace(layout, dates=(), texts={}, titles={}, framed=())
    train, test = (binnable_values(frame, tabled, tabled.inputs(frame)) for frame in frames)
    trained = {name: Histogram.of(train[name], name in layout.categories) for name in train}
    return moved_columns(layout, trained, {name: trained[name].count(test[name]) for name in test})


def _shared_rows(screened: Screened) -> Overlap | None:
    """Of the user's own split, if there is one."""
    own = screened.task.users_split
    if not len(own.scored):
        if not screened.rule.assigned:
            return None
        own = screened.folds[-1].within(screened.train_rows)
    train, scored = (screened.training(rows, screened.main[0]) for rows in (own.train, own.scored))
    seen = SeenRows.learn(train.inputs, train.target)
    return Overlap(seen.count(row_hashes(scored.inputs, scored.target)), len(scored), seen.chance)
