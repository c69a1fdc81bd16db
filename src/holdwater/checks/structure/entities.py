"""A repeated column that says who or what each row is about makes the split by group."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from holdwater.checks.dataset import Dataset, Probed, explained_by, group_numbers
from holdwater.checks.naming import ID_WORDS, vocabulary, words_of

INDIVIDUALS = vocabulary(
    "patient subject customer cust client user person participant member employee student "
    "account household device machine sensor speaker player driver animal individual respondent "
    "entity session pid uid idcode child borrower donor author case"
)
ORGANISATIONS = vocabulary(
    "store shop school site hospital clinic company firm farm plant batch team product item "
    "building station family group cluster unit file recording"
)
MERE_CATEGORIES = vocabulary(
    "zip zipcode postcode postal model city town state county country region district borough "
    "neighborhood neighbourhood type category class brand make color colour title occupation "
    "age year yr month mnth week day hour hr minute time count size price amount desc"
)
FEWEST_NAMED, FEWEST_UNNAMED = 4, 12
MOST_PROBED = 3
# How much worse the quick model's squared error must be on new values to be worth saying.
NOTABLE = 1.1


@dataclass(frozen=True)
class Evidence:
    name: str
    levels: int
    known: Probed
    new: Probed

    @property
    def fall(self) -> float:
        """The share of the gain over the baseline that goes when the values are new."""
        lost = self.new.unexplained - self.known.unexplained
        notable = self.new.unexplained > NOTABLE * self.known.unexplained and lost > 0.01
        return lost / max(1 - self.known.unexplained, 0.25) if notable else 0.0


def find_entity(
    dataset: Dataset, time: str | None, exempt: Collection[str] = ()
) -> tuple[str | None, Evidence | None]:
    """The column to split by, if any, or else the evidence about one that may be an entity."""
    discrete = _repeated_columns(dataset.without(exempt), time)
    named = [name for name in discrete if names_an_individual(name)]
    for name in sorted(named, key=discrete.__getitem__):
        # A few repeats in a dated table, such as a machine sold twice, do not make it a panel.
        if time is None or discrete[name] <= len(dataset) / 2 or _fall(dataset, name) > 0.25:
            return name, None
    others = [n for n in discrete if not set(words_of(n)) & MERE_CATEGORIES and n not in named]
    sharing = {n: _sharing(dataset, n) for n in others if discrete[n] >= FEWEST_UNNAMED}
    probed = sorted((n for n in sharing if sharing[n] > 0.03), key=lambda n: -sharing[n])
    weighed = (_weigh(dataset, name) for name in probed[:MOST_PROBED])
    falling = [evidence for evidence in weighed if evidence and evidence.fall > 0]
    if not falling:
        return None, None
    most = max(evidence.fall for evidence in falling)
    # Of columns that tell the same story, the finest is the entity and the rest describe it.
    best = max((each for each in falling if each.fall > 0.7 * most), key=lambda each: each.levels)
    if _is_entity(dataset, best):
        return best.name, None
    return None, best


def _repeated_columns(dataset: Dataset, time: str | None) -> dict[str, int]:
    """The number of values of each column that could be a repeated identifier."""
    found = {}
    for name, kind in dataset.kinds.items():
        column = dataset.frame[name]
        if kind == "date" or name == time or column.null_count() > 0.2 * len(dataset):
            continue
        if kind == "number" and not (column.head(1_000) == column.head(1_000).round()).all():
            continue
        levels = column.drop_nulls().n_unique()
        if FEWEST_NAMED <= levels <= 0.98 * column.count():
            found[name] = levels
    return found


def names_an_individual(name: str) -> bool:
    words = set(words_of(name))
    named = bool(words & INDIVIDUALS) and words <= INDIVIDUALS | ID_WORDS | {"name", "code"}
    return named or words == {"id"}


def _grouped_sample(dataset: Dataset, name: str) -> Dataset:
    rule = replace(dataset.rule, time=None, group=group_numbers(dataset.frame[name]), copies=False)
    return replace(dataset, rule=rule).for_probing()


def _sharing(dataset: Dataset, name: str) -> float:
    """How alike the targets of rows with one value are, unless a measurement explains it."""
    part = dataset.sample(20_000)
    levels = np.unique(group_numbers(part.frame[name]), return_inverse=True)[1]
    sizes = np.bincount(levels)
    # Where a few values hold most rows, holding one out removes the training set, not an entity.
    if len(levels) ** 2 / (sizes**2).sum() < FEWEST_UNNAMED:
        return 0.0
    if part.kinds[name] == "number":
        sums = np.array([np.bincount(levels, each - each.mean()) for each in part.outputs.T])
        effects = sums / np.sqrt(sizes)
        # Neighbouring ids are unrelated; neighbouring amounts are alike.
        if (effects[:, 1:] * effects[:, :-1]).sum() > 0.45 * (effects**2).sum():
            return 0.0
    share = explained_by(levels, part.outputs)
    # Three standard errors of that share, when the values mean nothing.
    return (
        share
        if share > 3 * np.sqrt(2 * len(sizes) / len(levels) / max(len(levels) - len(sizes), 1))
        else 0.0
    )


def _weigh(dataset: Dataset, name: str, hidden: bool = False) -> Evidence | None:
    part = _grouped_sample(dataset, name)
    if hidden:
        part = part.without([name])
    elif part.kinds[name] != "category":
        # A small model cannot memorise ids as numbers, although a large one would.
        twin = f"{name}\x1flevel"
        frame = part.frame.with_columns(part.frame[name].cast(str).alias(twin))
        part = replace(part, frame=frame, kinds={**part.kinds, twin: "category"})
    new = part.probe()
    known = replace(part, rule=replace(part.rule, group=None)).probe()
    return Evidence(name, int(part.rule.members.max()) + 1, known, new) if new and known else None


def _fall(dataset: Dataset, name: str, hidden: bool = False) -> float:
    evidence = _weigh(dataset, name, hidden)
    return evidence.fall if evidence else 0.0


def _is_entity(dataset: Dataset, evidence: Evidence) -> bool:
    words = set(words_of(evidence.name))
    if words & (ORGANISATIONS | INDIVIDUALS) or ("id" in words and evidence.fall > 0.5):
        return True
    # A category acts through its own column. An entity is also recognised from the others.
    return evidence.fall > 0.5 and _fall(dataset, evidence.name, hidden=True) > 0.4
