"""From what the user said and what the table shows, the time, the groups and the copies."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from holdwater.checks.dataset import Dataset, column_values, group_numbers
from holdwater.checks.structure.clocks import find_time_column
from holdwater.checks.structure.copies import find_copies
from holdwater.checks.structure.entities import Evidence, find_entity
from holdwater.checks.structure.identifiers import find_identifiers
from holdwater.errors import HoldwaterError
from holdwater.splitting.values import Fold


@dataclass(frozen=True, eq=False)
class Hints:
    """What the user said about the rows."""

    time: str | None
    group: str | None
    # False once the user has said that there is none.
    seek_time: bool
    seek_group: bool
    # They cut at a date or asked for a gap.
    needs_time: bool
    # The main table against any others.
    tables: Fold
    # A formula's terms: the user means to score on their known values.
    literal: Collection[str]


@dataclass(frozen=True, eq=False)
class Structure:
    hints: Hints
    # What the split follows.
    time: str | None
    group: str | None
    copies: np.ndarray | None
    # What was found, even if the split cannot follow it.
    clock: str | None
    entity: str | None
    possible_entity: Evidence | None
    # Which of "time", "group" and "copies" were looked for.
    sought: frozenset[str]


def find_structure(dataset: Dataset, hints: Hints) -> Structure:
    own, held, time, group = dataset.take(hints.tables.train), hints.tables, hints.time, hints.group
    # Naming a column or the folds asks a question; detection must not turn it into another.
    open_question = time is None and group is None and not dataset.rule.assigned
    sought, copies, clock, entity, possible = set(), None, None, None, None
    if open_question and hints.seek_group:
        # Copies that were given fresh ids are copies still.
        copies = find_copies(own.without(find_identifiers(own)))
    if copies is not None:
        # Copies would make any column look like an entity.
        own = own.take(np.sort(np.unique(copies, return_index=True)[1]))
    if time is None and hints.seek_time and (open_question or hints.needs_time):
        sought.add("time")
        clock = find_time_column(own, required=hints.needs_time)
    if hints.needs_time and not (time or clock):
        raise HoldwaterError("A date or a gap needs a time column. Name one with time.")
    overlap = bool(clock and earlier_share(column_values(dataset.frame[clock]), held))
    later = bool(clock and len(held.scored) and not overlap)
    if open_question and hints.seek_group and not hints.needs_time and not later:
        sought.add("group")
        entity, possible = find_entity(own, clock, hints.literal)
    if entity and not shared_share(group_numbers(dataset.frame[entity]), held):
        group = entity
    if clock and not overlap and not (entity and group):
        time = clock
    if open_question and hints.seek_group and not (time or group):
        sought.add("copies")
    else:
        copies = None
    return Structure(hints, time, group, copies, clock, entity, possible, frozenset(sought))


def earlier_share(times: np.ndarray, fold: Fold) -> float:
    """Of the scored rows. A cut within one day or step is still a cut in time."""
    latest = np.nanmax(times[fold.train], initial=-np.inf)
    return np.count_nonzero(times[fold.scored] < latest) / max(len(fold.scored), 1)


def shared_share(groups: np.ndarray, fold: Fold) -> float:
    """Of the scored rows, those whose group is also in training."""
    shared = np.isin(groups[fold.scored], groups[fold.train])
    return np.count_nonzero(shared) / max(len(fold.scored), 1)
