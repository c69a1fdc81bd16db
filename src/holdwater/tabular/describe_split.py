"""A frozen split in words and numbers."""

from datetime import datetime, timedelta

import numpy as np

from holdwater.checks.naming import ID_WORDS, words_of
from holdwater.checks.structure.entities import INDIVIDUALS, ORGANISATIONS
from holdwater.errors import counted
from holdwater.summary import SplitSummary
from holdwater.tabular.choose_split import SplitTask, clock_type

EVENTS = ("sale", "order", "visit", "transaction", "purchase", "admission", "booking", "flight")


def describe_split(split_task: SplitTask) -> SplitSummary:
    split, sets = split_task.split, split_task.split.sets()
    counts = {name: len(rows) for name, rows in sets.items() if len(rows) or name != "valid"}
    if unused := split_task.rule.rows - sum(counts.values()):
        counts["unused"] = unused
    if split.outer:
        sets["test"] = np.concatenate([trial.test for trial in split.outer])
    periods = {}
    if (times := split_task.rule.time) is not None:
        periods = {
            name: (_moment(split_task, times[rows].min()), _moment(split_task, times[rows].max()))
            for name, rows in sets.items()
            if len(rows)
        }
    return SplitSummary(
        kind=split_task.rule.kind,
        columns=tuple(split_task.roles.values()),
        rows=counts,
        folds=sum(fold.judged for fold in split.main.folds),
        outer_folds=len(split.outer),
        question=_question(split_task),
        description=_description(split_task, sets, periods),
        periods=periods,
        trials=split_task.structure.trials,
    )


def _moment(split_task: SplitTask, value: float) -> str:
    column = clock_type(split_task.task, split_task.clock)
    if column is None or column.kind != "date":
        return f"{value:.15g}"
    moment = datetime(1970, 1, 1) + timedelta(microseconds=value)
    return moment.isoformat(" ", "seconds").removesuffix(" 00:00:00")


def _question(split_task: SplitTask) -> str:
    nouns = [word for word in words_of(split_task.group or "") if word not in ID_WORDS]
    plain = len(nouns) == 1 and nouns[0] in INDIVIDUALS | ORGANISATIONS and nouns[0][-1] in "trnelm"
    entities = f"new {nouns[0]}s" if plain else f"new values of {split_task.group}"
    events = next((word for word in words_of(split_task.time or "") if word in EVENTS), "row")
    return {
        "random": "new rows like these",
        "group": entities,
        "time": f"later {events}s",
        "time+group": f"later {events}s of {entities}",
    }[split_task.rule.kind]


def _description(
    split_task: SplitTask, sets: dict[str, np.ndarray], periods: dict[str, tuple[str, str]]
) -> str:
    which = "test" if len(sets["test"]) else "valid"
    if not len(sets[which]):
        return f"Validation is {counted(len(split_task.folds), 'fold')}; there is no test set."
    held = counted(len(sets[which]), "row")
    if split_task.group:
        groups = len(np.unique(split_task.rule.members[sets[which]]))
        held += f" in {counted(groups, 'group')} ({split_task.group})"
    if column := clock_type(split_task.task, split_task.clock):
        held += f" from {periods[which][0]} on ({column.name})"
    if which == "valid":
        return f"Validation is {held}; there is no test set."
    if split_task.split.outer:
        return f"Test is {held}, each scored in one of {len(split_task.split.outer)} nested folds."
    return f"Test is {held}."
