"""Columns that say who or what each row is about."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from holdwater.checks.dataset import Dataset, carry_over, explained_by
from holdwater.checks.naming import ID_WORDS, vocabulary, words_of
from holdwater.checks.structure.calendar import whole_numbers
from holdwater.checks.structure.clock_candidates import unevenness
from holdwater.checks.structure.clocks import Clock
from holdwater.checks.structure.identifiers import find_identifiers
from holdwater.checks.structure.points import as_points, nearest, some_rows
from holdwater.checks.structure.trials import MOSTLY, NOTABLE, Trials, is_large
from holdwater.errors import listed
from holdwater.findings import SplitTrial

# Names only tip the balance where the values and the trials leave it open.
INDIVIDUALS = vocabulary(
    "patient subject customer cust client user person participant member employee student "
    "account household device machine sensor speaker player driver animal individual respondent "
    "entity session pid uid idcode child borrower donor author case"
)
ORGANISATIONS = vocabulary(
    "store shop school site hospital clinic company firm farm plant batch team product item "
    "building station family group cluster unit file recording"
)
CATEGORIES = vocabulary(
    "zip zipcode postcode postal model city town state county country region district borough "
    "neighborhood neighbourhood type category class brand make color colour title occupation"
)
FEWEST_NAMED, FEWEST_UNNAMED = 4, 12
MOST_TRIED = 2
OWN_SHARE = 0.45
MOST_ROWS_SCREENED = 20_000


@dataclass(frozen=True, eq=False)
class Entity:
    """A column that may name entities, or several whose values together do."""

    columns: tuple[str, ...]
    # Per row, from 1; 0 where it is not known.
    ids: np.ndarray
    # False if the columns are measurements, which the model may go on using.
    is_id: bool = True
    # The share of the target's variance that lies between entities.
    sharing: float = 0.0
    trial: SplitTrial | None = None
    # Whether the split should follow it, and if not, whether that leaves a doubt.
    followed: bool = False
    doubtful: bool = False

    @property
    def is_mostly_known(self) -> bool:
        return bool(np.mean(self.ids > 0) >= 0.5)

    @property
    def count(self) -> int:
        return int(np.count_nonzero(np.bincount(self.ids)[1:]))


def known_ids(codes: np.ndarray) -> np.ndarray:
    """0 for an empty cell, and for a code such as -1 or "unknown" that dwarfs every true id."""
    ids = np.nan_to_num(codes).astype(np.intp)
    sizes = np.bincount(ids, minlength=3)[1:]
    second, first = np.partition(sizes, -2)[-2:]
    if len(sizes) >= FEWEST_UNNAMED and first > max(5 * second, 0.02 * len(ids)):
        ids[ids == sizes.argmax() + 1] = 0
    return ids


def _could_be_id(column: pl.Series) -> bool:
    return column.dtype == pl.String or whole_numbers(column) is not None


def names_an_individual(name: str) -> bool:
    words = set(words_of(name))
    named = bool(words & INDIVIDUALS) and words <= INDIVIDUALS | ID_WORDS | {"name", "code"}
    return named or words == {"id"}


def try_entities(trials: Trials, clock: Clock | None, exempt: Collection[str]) -> list[Entity]:
    """Those tried, with the one that matters most first."""
    dataset = trials.dataset
    repeated = _repeated_columns(dataset.without([*exempt, *(clock.columns if clock else ())]))
    if named := _named_entity(trials, repeated, clock):
        return [named]
    if clock is None:
        repeated += _fingerprints(repeated)
    shared = (replace(each, sharing=_sharing(dataset, each)) for each in repeated)
    likely = [each for each in shared if each.sharing > (0.05 if len(each.columns) == 1 else 0.25)]
    likely.sort(key=lambda each: -each.sharing * (1.1 if each.is_id else 1))
    entities = [_tried(trials, entity) for entity in likely[: 1 if clock else MOST_TRIED]]
    if not entities:
        return []
    most = max(map(_gain_lost, entities))
    # Of columns that tell the same story, the finest is the entity and the rest describe it.
    entities.sort(
        key=lambda e: (_gain_lost(e) >= 0.7 * most, e.count * (1 + 0.3 * e.is_id)), reverse=True
    )
    return [_judged(trials, entities[0], clock), *entities[1:]]


def id_of_copies(firsts: Dataset) -> str | None:
    """Given one row of each set of look-alikes, a column that names them: they are entities."""
    for name in firsts.named("number", "category"):
        column = firsts.frame[name]
        if column.null_count() or column.n_unique() < len(column) or not _could_be_id(column):
            continue
        # Ids are handed out evenly, and a measurement tails off.
        if name in find_identifiers(firsts) or (
            column.dtype.is_numeric() and unevenness(column.to_numpy()) < 0.12
        ):
            return name
    return None


def _repeated_columns(dataset: Dataset) -> list[Entity]:
    found = []
    for name in dataset.named("number", "category"):
        column = dataset.frame[name]
        is_id = _could_be_id(column)
        # Ranking is the costly part, and most measurements in a large table hardly ever repeat.
        if not is_id and column.to_frame().select(pl.first().approx_n_unique()).item() > max(
            0.9 * len(column), MOST_ROWS_SCREENED
        ):
            continue
        entity = Entity((name,), known_ids(column.rank("dense").to_numpy()))
        if FEWEST_NAMED <= entity.count <= 0.98 * np.count_nonzero(entity.ids):
            found.append(replace(entity, is_id=is_id))
    return found


def _named_entity(trials: Trials, repeated: list[Entity], clock: Clock | None) -> Entity | None:
    for entity in sorted(repeated, key=lambda each: each.count):
        if names_an_individual(entity.columns[0]) and entity.is_mostly_known:
            # A few repeats in a dated table, such as a machine sold twice, do not make it a panel.
            if clock is None or entity.count <= len(entity.ids) / 2:
                return replace(entity, followed=True)
            if _gain_lost(tried := _tried(trials, entity)) > MOSTLY / 2:
                return replace(tried, followed=True)
    return None


def _gain_lost(entity: Entity) -> float:
    return entity.trial.gain_lost if entity.trial and entity.trial.loss_ratio > NOTABLE else 0.0


def _known_rows(trials: Trials, entity: Entity) -> tuple[Trials, np.ndarray]:
    known = np.flatnonzero(entity.ids)
    return Trials.of(trials.dataset.take(known), entity.ids[known]), entity.ids[known]


def _tried(trials: Trials, entity: Entity) -> Entity:
    own, ids = _known_rows(trials, entity)
    what = "values" if len(entity.columns) == 1 else "combinations"
    held_out = f"new {what} of {listed(entity.columns, 3)}"
    return replace(entity, trial=own.recalled(held_out, entity.columns, ids))


def _judged(trials: Trials, entity: Entity, clock: Clock | None) -> Entity:
    lost, words = _gain_lost(entity), set(words_of(entity.columns[0]))
    # Where history shows that hardly any new ones arrive, later rows are the question.
    if not lost or (clock and _share_new_later(entity, clock) < 0.1):
        return entity
    named = entity.is_id and words & (ORGANISATIONS | INDIVIDUALS) and not words & CATEGORIES
    if named and not clock and entity.is_mostly_known:
        return replace(entity, followed=True)
    if lost <= MOSTLY and not is_large(entity.trial, trials.dataset):
        return entity
    recognised = not entity.is_id or _is_recognised(trials, entity)
    if entity.is_id and words & CATEGORIES:
        return replace(entity, doubtful=recognised and not clock)
    # Unless the target is largely the entity's own, it may just be a useful category.
    plain = (recognised or "id" in words) and entity.sharing > OWN_SHARE and entity.is_mostly_known
    return replace(entity, followed=plain, doubtful=not plain and not clock)


def _is_recognised(trials: Trials, entity: Entity) -> bool:
    """A category acts through its own column. An entity is also told from the others."""
    own, ids = _known_rows(trials, entity)
    own, sampled = own.without(*entity.columns), ids[own.rows]
    queries = some_rows(len(sampled), 300)
    points = as_points(own.sample, own.sample.named("number", "category"))
    if np.mean(sampled[nearest(points, queries, 1)[0][:, 0]] == sampled[queries]) > 0.4:
        return True
    hidden = own.apart("", (), ids)
    return hidden is not None and hidden.gain_lost > 0.8 * MOSTLY


def _share_new_later(entity: Entity, clock: Clock) -> float:
    later = clock.times >= np.nanquantile(clock.times, 0.8)
    return float(np.mean(~np.isin(entity.ids[later], entity.ids[~later])))


def _sharing(dataset: Dataset, entity: Entity) -> float:
    """How alike the targets of one entity's rows are, unless a measurement explains it."""
    kept = np.random.default_rng(0).random(entity.ids.max() + 1)
    share_kept = max(MOST_ROWS_SCREENED / len(dataset), 200 / len(kept))
    rows = np.flatnonzero((entity.ids > 0) & (kept < share_kept)[entity.ids])
    levels, sizes = np.unique(entity.ids[rows], return_inverse=True, return_counts=True)[1:]
    # Where a few values hold most rows, holding one out removes the training set, not an entity.
    if (
        len(rows) < 0.1 * min(share_kept, 1) * len(dataset)
        or len(rows) ** 2 < FEWEST_UNNAMED * (sizes**2).sum()
    ):
        return 0.0
    outputs, smooth = dataset.outputs[rows], 0.0
    if len(entity.columns) == 1 and dataset.kinds[entity.columns[0]] == "number":
        # Neighbouring ids are unrelated; neighbouring amounts are alike.
        if carry_over(levels, outputs) > 0.45:
            return 0.0
        smooth = explained_by(levels * max(min(len(sizes) // 10, 40), 4) // len(sizes), outputs)
    share = explained_by(levels, outputs)
    # Three standard errors of that share, when the values mean nothing.
    noise = 3 * np.sqrt(2 * len(sizes) / len(rows) / max(len(rows) - len(sizes), 1))
    return (
        share * float(np.mean(sizes[levels] > 1))
        if share - smooth > max(noise, 0.15 * share, 0.04)
        else 0.0
    )


def _fingerprints(repeated: list[Entity]) -> Iterator[Entity]:
    """Columns whose values recur together far more than by chance, as one person's would."""
    random, rows = np.random.default_rng(0), slice(MOST_ROWS_SCREENED)
    ordered = sorted(repeated, key=lambda each: -each.count)[:30]
    used: set[str] = set()
    for first in ordered[:4]:
        if first.columns[0] in used:
            continue
        columns, ids = first.columns, first.ids
        for other in (each for each in ordered if each is not first):
            base = ids[rows] * (other.ids.max() + 1)
            joined, by_chance = (
                pl.Series(base + each).n_unique()
                for each in (other.ids[rows], random.permutation(other.ids[rows]))
            )
            if joined < 0.6 * by_chance:
                ids = np.unique(ids * (other.ids.max() + 1) + other.ids, return_inverse=True)[1] + 1
                columns += other.columns
        used.update(columns)
        if 1.1 * first.count < ids.max() < len(ids) / 1.8 and len(columns) > 1:
            yield Entity(columns, ids, is_id=False)
