"""From a frozen split to the rows and columns that learners get, and what the checks saw."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from holdwater.checks.columns.drift import Profile
from holdwater.checks.columns.rare_class import find_rare_classes
from holdwater.checks.columns.screening import CODES, ScreenedColumns, screen_columns
from holdwater.checks.dataset import Dataset
from holdwater.checks.scores.small_test import find_small_test
from holdwater.checks.split.shared_rows import SeenRows, row_hashes
from holdwater.errors import listed
from holdwater.features.inputs import InputLayout, Inputs, learn_layout
from holdwater.features.training import Training
from holdwater.findings import Finding
from holdwater.tabular.candidates import BoundLayers
from holdwater.tabular.choose_split import SplitTask


@dataclass(frozen=True, eq=False)
class Screened:
    study: SplitTask
    # The feature columns, and those of the typed frame that some learner reads.
    kinds: dict[str, str]
    framed: tuple[str, ...]
    findings: tuple[Finding, ...]
    checked: tuple[str, ...]
    notes: tuple[str, ...]
    min_count: int | None = None

    def layout(self, rows: np.ndarray) -> InputLayout:
        frame = self.study.dataset.take(rows).frame
        return learn_layout(frame, self.kinds, self.study.time, self.framed)

    def training(self, rows: np.ndarray, layout: InputLayout) -> Training:
        """A copy of just these rows, which is all that fitting code is ever given."""
        return replace(self.study.dataset.take(rows).training(layout), min_count=self.min_count)

    def inputs(self, rows: np.ndarray, layout: InputLayout) -> Inputs:
        return layout.inputs(self.study.dataset.take(rows).frame)

    @cached_property
    def main(self) -> tuple[InputLayout, Training]:
        rows = self.study.split.main.train
        layout = self.layout(rows)
        return layout, self.training(rows, layout)

    @cached_property
    def whole(self) -> tuple[InputLayout, Training]:
        """Every row, for the final refit."""
        layout, data = self.main
        rule = self.study.rule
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
            if not f.columns or f in self.study.findings or set(f.columns) & set(names)
        )
        return replace(self, kinds=kinds, framed=tuple(names), findings=findings)

    @cached_property
    def profile(self) -> Profile:
        return Profile.of(self.study.dataset.take(self.study.split.main.train).frame, self.main[0])

    @property
    def column_types(self) -> dict[str, str]:
        study, used = self.study, {*self.kinds, *self.framed}
        types = {c.name: c.kind if c.name in used else "ignored" for c in study.rows.schema.columns}
        types |= dict.fromkeys(sorted(study.rows.withheld - used), "ignored")
        types.pop(study.rows.target.name if study.rows.target else "", None)
        return types


def screen(
    study: SplitTask, trusted: Collection[str], candidates: BoundLayers, audited: bool
) -> Screened:
    train, target = study.dataset.take(study.split.main.train), study.rows.target
    literal = candidates.literal
    if not candidates.open:
        train = train.without(set(train.kinds) - set(literal))
    constant = [name for name in train.kinds if _is_constant(train, name)]
    found = ScreenedColumns(dict(train.without(constant).kinds), [])
    if audited:
        found = screen_columns(train.without(constant), trusted, literal, study.time)
    findings, checked = (
        [*study.findings, *found.findings],
        [*study.checked, *CODES * audited],
    )
    if target and target.classes:
        checked.append("rare-class")
        findings += find_rare_classes(
            train.target, target.decode(np.arange(target.classes)).tolist()
        )
    notes = [*study.rows.notes, *study.notes]
    if constant := [name for name in constant if name not in literal]:
        notes.append(f"Left out {listed(constant)}: the same in every training row.")
    framed = tuple(dict.fromkeys([*(found.kinds if candidates.raw else ()), *literal]))
    return Screened(study, found.kinds, framed, tuple(findings), tuple(checked), tuple(notes))


def _is_constant(dataset: Dataset, name: str) -> bool:
    column = dataset.frame[name]
    return column.head(50).n_unique() == 1 and column.n_unique() == 1


def check_held_rows(screened: Screened) -> tuple[list[Finding], list[str]]:
    """All findings so far, and what was checked. These read test rows, so they only report."""
    study, (layout, train) = screened.study, screened.main
    split, dataset, rows = study.split, study.dataset, study.split.main.train
    findings, checked = list(screened.findings), list(screened.checked)
    if split.tested:
        tested = dataset.take(np.sort(np.concatenate([trial.test for trial in split.tested])))
        findings += find_small_test(tested.rule.units(), tested.target, dataset.objective.classes)
        checked.append("small-test")
    if len(split.main.test):
        counts = screened.profile.count(dataset.take(split.main.test).frame, layout)
        findings += screened.profile.check(counts, expected=study.rule.kind != "random")
        checked.append("drift")
    own = study.rows.users_split
    if len(own.scored) or train.rule.assigned:
        if not len(own.scored):
            own = split.main.folds[-1].within(rows)
        hashes = row_hashes(screened.inputs(np.arange(len(dataset)), layout), dataset.target)
        ties = study.rule.members[own.train] if study.rule.copies else None
        seen = SeenRows.of(hashes[own.train], ties)
        findings += seen.check(seen.count(hashes[own.scored]), len(own.scored))
        checked.append("shared-rows")
    return findings, checked
