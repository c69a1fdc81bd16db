"""Copies of a row, beyond what chance explains."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from holdwater.checks.dataset import Dataset
from holdwater.checks.structure.near_copies import find_near_copies
from holdwater.features.means import mixed
from holdwater.splitting.shuffled import dense_codes

LEAST_SHARE = 0.005
# Of rows that are the same but for some columns.
LEAST_PARTIAL_SHARE = 0.1
MOST_COLUMNS_TRIED = 15


@dataclass(frozen=True, eq=False)
class Copies:
    # A number per row that ties copies together.
    groups: np.ndarray
    # The columns in which they differ, and whether they differ by a little noise.
    columns: tuple[str, ...] = ()
    near: bool = False

    @property
    def exact(self) -> bool:
        return not (self.columns or self.near)

    @property
    def firsts(self) -> np.ndarray:
        return np.sort(np.unique(self.groups, return_index=True)[1])


def find_copies(dataset: Dataset, near: bool) -> Copies | None:
    """With `near`, also those that differ by a little noise."""
    hashes = _column_hashes(dataset)
    if partial := _partial(dataset, hashes):
        return partial
    groups = find_near_copies(dataset) if near else None
    return _exact(hashes) if groups is None else Copies(groups, near=True)


def exact_copies(columns: Sequence[np.ndarray]) -> Copies | None:
    """Of these columns, of which the last is the target."""
    return _exact(_hashes(columns))


def _column_hashes(dataset: Dataset) -> list[np.ndarray]:
    columns = [dataset.frame[name].hash().to_numpy() for name in dataset.kinds]
    return _hashes([*columns, dataset.target])


def _hashes(columns: Sequence[np.ndarray]) -> list[np.ndarray]:
    """One per column, so that the sum of any of them is a hash of those columns."""
    return [mixed(np.full(len(each), at, dtype=np.uint64), each) for at, each in enumerate(columns)]


def _exact(parts: Sequence[np.ndarray]) -> Copies | None:
    whole = reduce(np.add, parts)
    _, groups, sizes = np.unique(whole, return_inverse=True, return_counts=True)
    if len(whole) - len(sizes) < max(LEAST_SHARE * len(whole), 2):
        return None
    if not _by_chance(whole, parts, len(sizes)):
        return Copies(groups)
    # Rows that coincide by chance do not all do so an even number of times.
    pasted = int(np.gcd.reduce(sizes))
    if pasted > 1 and len(sizes) >= 10:
        return Copies(np.argsort(np.argsort(groups, kind="stable")) // pasted)
    return None


def _partial(dataset: Dataset, parts: Sequence[np.ndarray]) -> Copies | None:
    """Rows that differ in one column, or in several that say the same, such as an export's date."""
    whole, names = reduce(np.add, parts), list(dataset.kinds)
    distinct = _distinct(whole)
    alike: dict[bytes, list[int]] = {}
    for at, part in enumerate(parts[:-1]):
        if (part != part[0]).any():
            alike.setdefault(dense_codes(part[:: len(part) // 1_000 + 1]).tobytes(), []).append(at)
    ignored = [[at] for each in alike.values() if len(each) > 1 for at in each] + [*alike.values()]
    rests = (whole - reduce(np.add, (parts[at] for at in each)) for each in ignored)
    gained = [distinct - _distinct(rest) for rest in rests]
    for best in np.argsort(gained, kind="stable")[::-1][:3]:
        if gained[best] < max(LEAST_PARTIAL_SHARE * len(whole), 10):
            break
        kept = [part for at, part in enumerate(parts) if at not in ignored[best]]
        rest = reduce(np.add, kept)
        # Rows that merely share their other values would often differ in the target.
        apart = _distinct(rest) - _distinct(rest - kept[-1])
        unlike = 1 - (np.unique(dataset.target, return_counts=True)[1] ** 2).sum() / len(whole) ** 2
        agree = len(kept) > 1 and apart < 0.05 * unlike * gained[best]
        if agree and not _by_chance(rest, kept, _distinct(rest)):
            groups = np.unique(rest, return_inverse=True)[1]
            return Copies(groups, tuple(names[at] for at in ignored[best]))
    return None


def _by_chance(whole: np.ndarray, parts: Sequence[np.ndarray], distinct: int) -> bool:
    """With few possible rows, shuffled columns coincide too, and near copies abound."""
    copies, random = len(whole) - distinct, np.random.default_rng(0)
    shuffled = reduce(np.add, map(random.permutation, parts))
    if len(whole) - _distinct(shuffled) > copies / 2:
        return True
    varying = [part for part in parts[:-1] if (part != part[0]).any()]
    tried = varying[:: max(len(varying) // MOST_COLUMNS_TRIED, 1)]
    near = [distinct - _distinct(whole - part) for part in tried]
    return len(near) > 2 and bool(np.median(near) > 0.2 * copies)


def _distinct(hashes: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(np.sort(hashes)))) + 1
