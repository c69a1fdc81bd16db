"""A frozen split in words and numbers."""

from datetime import datetime, timedelta

import numpy as np

from holdwater.checks.naming import ID_WORDS, words_of
from holdwater.checks.split.repeated_entity import INDIVIDUALS, ORGANISATIONS
from holdwater.errors import counted
from holdwater.summary import SplitSummary
from holdwater.tabular.choose_split import SplitTask

EVENTS = ("sale", "order", "visit", "transaction", "purchase", "admission", "booking", "flight")


def describe_split(study: SplitTask) -> SplitSummary:
    split, sets = study.split, study.split.sets()
    counts = {name: len(rows) for name, rows in sets.items() if len(rows) or name != "valid"}
    if unused := study.rule.rows - sum(counts.values()):
        counts["unused"] = unused
    if split.outer:
        sets["test"] = np.concatenate([trial.test for trial in split.outer])
    periods = {}
    if (times := study.rule.time) is not None:
        periods = {
            name: (_moment(study, times[rows].min()), _moment(study, times[rows].max()))
            for name, rows in sets.items()
            if len(rows)
        }
    return SplitSummary(
        kind=study.rule.kind,
        columns=tuple(name for name in (study.time, study.group) if name),
        rows=counts,
        folds=sum(fold.judged for fold in split.main.folds),
        outer_folds=len(split.outer),
        question=_question(study),
        description=_description(study, sets, periods),
        periods=periods,
    )


def _moment(study: SplitTask, value: float) -> str:
    if study.rows.schema[str(study.time)].kind != "date":
        return f"{value:.15g}"
    moment = datetime(1970, 1, 1) + timedelta(microseconds=value)
    return moment.isoformat(" ", "seconds").removesuffix(" 00:00:00")


def _question(study: SplitTask) -> str:
    nouns = [word for word in words_of(study.group or "") if word not in ID_WORDS]
    plain = len(nouns) == 1 and nouns[0] in INDIVIDUALS | ORGANISATIONS and nouns[0][-1] in "trnelm"
    entities = f"new {nouns[0]}s" if plain else f"new values of {study.group}"
    events = next((word for word in words_of(study.time or "") if word in EVENTS), "row")
    return {
        "random": "new rows like these",
        "group": entities,
        "time": f"later {events}s",
        "time+group": f"later {events}s of {entities}",
    }[study.rule.kind]


def _description(
    study: SplitTask, sets: dict[str, np.ndarray], periods: dict[str, tuple[str, str]]
) -> str:
    which = "test" if len(sets["test"]) else "valid"
    if not len(sets[which]):
        return (
            f"Validation is {counted(len(study.split.main.folds), 'fold')}; there is no test set."
        )
    held = counted(len(sets[which]), "row")
    if study.group:
        groups = len(np.unique(study.rule.members[sets[which]]))
        held += f" in {counted(groups, 'group')} ({study.group})"
    if study.time:
        held += f" from {periods[which][0]} on ({study.time})"
    if which == "valid":
        return f"Validation is {held}; there is no test set."
    if study.split.outer:
        return f"Test is {held}, each scored in one of {len(study.split.outer)} nested folds."
    return f"Test is {held}."
