"""From what the user said and what the table shows, the time, the groups and the copies."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from holdwater.checks.check import CannotCheckError
from holdwater.checks.dataset import Dataset, group_numbers
from holdwater.checks.giveaways import giveaways
from holdwater.checks.structure.clock_candidates import possible_clocks
from holdwater.checks.structure.clock_trials import TriedClock, try_clocks
from holdwater.checks.structure.clocks import Clock, Grade, clock_of
from holdwater.checks.structure.copies import Copies, find_copies
from holdwater.checks.structure.entities import Entity, id_of_copies, known_ids, try_entities
from holdwater.checks.structure.file_order import TellingOrder, find_telling_order
from holdwater.checks.structure.identifiers import find_identifiers
from holdwater.checks.structure.neighbours import try_neighbours
from holdwater.checks.structure.trials import MOSTLY, NOTABLE, Trials
from holdwater.errors import HoldwaterError
from holdwater.findings import SplitTrial
from holdwater.splitting.values import Fold


@dataclass(frozen=True, eq=False)
class Hints:
    """What the user said about the rows."""

    # The time's columns, of which the order of the file has none.
    time: tuple[str, ...] | None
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
    # Numbers that were written as times of day or lengths of time, and so are no clock.
    durations: Collection[str] = ()

    @property
    def seeks(self) -> bool:
        return self.seek_time or self.seek_group


@dataclass(eq=False)
class Structure:
    """What the split follows, and the evidence. A search that was not made leaves None."""

    hints: Hints
    clock: Clock | None = None
    entity: Entity | None = None
    copies: Copies | None = None
    clocks: list[TriedClock] | None = None
    entities: list[Entity] | None = None
    orders: list[TellingOrder] | None = None
    neighbours: list[SplitTrial] | None = None
    sought_copies: bool = False
    # Among the rows of all the tables, where the user gave several.
    all_copies: Copies | None = None
    # Why the trials could not be finished.
    failure: str | None = None

    @property
    def group(self) -> str | None:
        """The column that names the entities, unless they are only told by their measurements."""
        return self.entity.columns[0] if self.entity and self.entity.is_id else None

    def require_trials(self) -> None:
        if self.failure:
            raise CannotCheckError(self.failure)

    @property
    def found_clock(self) -> Clock | None:
        """Even if the split cannot follow it."""
        return next((each.clock for each in self.clocks or () if each.followed), None)

    @property
    def found_entity(self) -> Entity | None:
        return next((each for each in self.entities or () if each.followed), None)

    @property
    def trials(self) -> tuple[SplitTrial, ...]:
        tried = [
            each.trial for kind in (self.clocks, self.entities, self.orders) for each in kind or ()
        ]
        return (*filter(None, tried), *(self.neighbours or ()))


def find_structure(dataset: Dataset, hints: Hints) -> Structure:
    found = Structure(hints)
    if hints.time is not None:
        found.clock = clock_of(dataset.frame, hints.time)
    if hints.group is not None:
        found.entity = Entity((hints.group,), group_numbers(dataset.frame[hints.group]))
    if hints.needs_time and found.clock is None:
        clocks = possible_clocks(dataset.take(hints.tables.train), ()) if hints.seek_time else []
        dates = [
            each
            for each in clocks
            if dataset.kinds[each.columns[0]] == "date" or len(each.columns) > 1
        ]
        if not dates:
            raise HoldwaterError("A date or a gap needs a time column. Name one with time.")
        found.clocks = [TriedClock(dates[0], None, followed=True)]
        found.clock = clock_of(dataset.frame, dates[0].columns)
    # Naming a column or the folds asks a question; detection must not turn it into another.
    elif not (found.clock or found.entity or dataset.rule.assigned) and hints.seeks:
        _search(dataset, found)
    return found


def _search(dataset: Dataset, found: Structure) -> None:
    hints = found.hints
    own = dataset.take(hints.tables.train)
    ids = find_identifiers(own)
    clocks = possible_clocks(own, hints.durations) if hints.seek_time else []
    # With the answer among its columns, a model would pass every trial.
    dating = {name for clock in clocks if clock.dates is not None for name in clock.columns}
    leaks = giveaways(own.without(dating))
    own, clocks = own.without(leaks), [each for each in clocks if each.columns[0] not in leaks]
    dated = bool(clocks) and clocks[0].grade == Grade.PLAIN
    # Copies that were given fresh ids are copies still.
    copies = find_copies(own.without(ids), near=not dated) if hints.seek_group else None
    if copies and _spread_over_time(copies, clocks):
        clocks = []
    elif dated:
        copies = None
    key = id_of_copies(own.take(copies.firsts)) if copies and not copies.exact else None
    if hints.seek_group and len(hints.tables.scored) and not dated:
        found.all_copies = find_copies(
            dataset.without(leaks + find_identifiers(dataset)), near=True
        )
    if copies:
        # They would make any column look like an entity, and any neighbour telling.
        own = own.take(copies.firsts)
        ids = find_identifiers(own)
        clocks = possible_clocks(own, hints.durations) if clocks else []
    trials = Trials.of(own.without(ids))
    try:
        _seek_time(dataset, trials, clocks, ids, found)
        _seek_entities(dataset, trials, key, found)
        if not (found.found_clock or len(hints.tables.scored)):
            _seek_unnamed(dataset, trials, clocks, ids, found)
    except CannotCheckError as error:
        found.failure = str(error)
    if hints.seek_group and not (found.clock or found.group):
        found.sought_copies, found.copies = True, None if found.entity else copies


def _seek_time(
    dataset: Dataset, trials: Trials, clocks: list[Clock], ids: list[str], found: Structure
) -> None:
    if not found.hints.seek_time:
        return
    # A mere row number is tried as an order, since the model does not see it.
    numbers = [each for each in clocks if each.dates is None and each.grade < Grade.PLAIN]
    skipped = [each for each in numbers if each.columns[0] in ids]
    found.clocks = try_clocks([each for each in clocks if each not in skipped], trials)
    if clock := found.found_clock:
        whole = clock_of(dataset.frame, clock.columns)
        found.clock = None if earlier_share(whole.times, found.hints.tables) else whole


def _seek_entities(dataset: Dataset, trials: Trials, key: str | None, found: Structure) -> None:
    """`key` is a column that is already known to name them."""
    hints, clock = found.hints, found.found_clock
    if key:
        found.entities = [Entity((key,), ids_in(dataset, (key,)), followed=True)]
    elif hints.seek_group and not (found.clock and len(hints.tables.scored)):
        found.entities = try_entities(trials, clock, hints.literal)
    if not (entity := found.found_entity):
        return
    ids = ids_in(dataset, entity.columns)
    if shared_share(ids, hints.tables):
        return
    found.entity = replace(entity, ids=ids)
    if found.clocks:
        # Whatever describes an entity passes for a clock, as each value brings its own level.
        found.clocks = [each for each in found.clocks if each.clock.grade > Grade.UNLIKELY]
    # New entities are the harder question, unless later rows are hard too.
    if clock and found.clock and found.clocks:
        trial = trials.forward(f"later rows by {clock.name}", clock.columns, clock.times)
        found.clocks[-1] = replace(found.clocks[-1], trial=trial)
        if not (trial and trial.gain_lost > MOSTLY / 2 and trial.loss_ratio > NOTABLE):
            found.clock = None


def _seek_unnamed(
    dataset: Dataset, trials: Trials, clocks: list[Clock], ids: list[str], found: Structure
) -> None:
    """Dependence that no column names: in the order of the rows, or in their closeness."""
    entity = found.found_entity
    # Entities that seldom repeat leave the order of the rows to be explained.
    if found.hints.seek_time and not (entity and entity.count <= len(entity.ids) / 2):
        order = find_telling_order(trials, ids, clocks)
        found.orders = [order] if order else []
        worse = any(each.doubtful for each in found.clocks or ())
        worse |= bool(order and order.trial and order.trial.loss_ratio > NOTABLE)
        if order and order.chronological and worse:
            found.clock = clock_of(dataset.frame, order.clock.columns)
    if found.hints.seek_group and not (entity or found.clock):
        found.neighbours = try_neighbours(trials)


def ids_in(dataset: Dataset, columns: tuple[str, ...]) -> np.ndarray:
    """For every row, where the search saw only some."""
    if len(columns) == 1:
        return known_ids(group_numbers(dataset.frame[columns[0]]))
    return (
        pl.DataFrame([dataset.frame[name] for name in columns]).hash_rows().rank("dense").to_numpy()
    )


def _spread_over_time(copies: Copies, clocks: list[Clock]) -> bool:
    """If so, a split by time would score rows that it trained on, under a later date."""
    if not clocks or not set(clocks[0].columns) & set(copies.columns):
        return False
    return len(copies.firsts) < 0.8 * len(copies.groups)


def earlier_share(times: np.ndarray, fold: Fold) -> float:
    """Of the scored rows. A cut within one day or step is still a cut in time."""
    latest = np.nanmax(times[fold.train], initial=-np.inf)
    return np.count_nonzero(times[fold.scored] < latest) / max(len(fold.scored), 1)


def shared_share(ids: np.ndarray, fold: Fold) -> float:
    """Of the scored rows, those whose entity is known and also in training."""
    scored = ids[fold.scored]
    return np.count_nonzero(np.isin(scored, ids[fold.train]) & (scored > 0)) / max(len(scored), 1)
