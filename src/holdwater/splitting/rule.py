"""The one rule that governs the test set, the folds and every inner split."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from holdwater.splitting.forward import cut_points, forward_fold
from holdwater.splitting.shuffled import dealing_order, dense_codes
from holdwater.splitting.values import Fold, Units

TIME_BLOCKS = 8


@dataclass(frozen=True, eq=False)
class Rule:
    """How the rows depend on each other, and so how they may be divided.

    Scored rows are later than every row trained on if there is a `time`, and share no `group`
    with them. Otherwise they are drawn at random, stratified on `target`, which holds integers
    for classes and floats for numbers.
    """

    rows: int
    target: np.ndarray | None = None
    time: np.ndarray | None = None
    group: np.ndarray | None = None
    gap: float = 0.0
    # The groups only tie copies of a row together; they are not entities.
    copies: bool = False
    # The user assigned the folds, for a reason that we cannot see.
    assigned: bool = False

    @property
    def kind(self) -> str:
        grouped = self.group is not None and not self.copies
        if self.time is None:
            return "group" if grouped else "random"
        return "time+group" if grouped else "time"

    @property
    def independent(self) -> bool:
        return self.time is None and self.group is None and not self.assigned

    @cached_property
    def members(self) -> np.ndarray:
        """For each row, the number of the group that it moves with."""
        return np.arange(self.rows) if self.group is None else dense_codes(self.group)

    def take(self, rows: np.ndarray) -> "Rule":
        target, time, group = (
            None if values is None else values[rows]
            for values in (self.target, self.time, self.group)
        )
        return replace(self, rows=len(rows), target=target, time=time, group=group)

    def holdout(self, fraction: float, seed: int) -> Fold | None:
        """One fold that scores about `fraction` of the rows, or None if there is none."""
        if self.time is not None:
            cuts = cut_points(self.time, np.array([1 - fraction]))
            return self.between(cuts[0], np.inf, seed) if len(cuts) else None
        order = self._order(seed)
        count = min(int(np.ceil(round(len(order) * fraction, 6))), len(order) - 1)
        if count < 1:
            return None
        return self._holding_out(order[((np.arange(count) + 0.5) * len(order) / count).astype(int)])

    def between(self, start: float, stop: float, seed: int, turn: int = 0) -> Fold | None:
        """The fold that scores the times from `start` up to `stop`."""
        assert self.time is not None
        group = None if self.group is None else self.members
        return forward_fold(self.time, group, start, stop, self.gap, seed, turn)

    def folds(self, count: int, seed: int, warm_up: float = 0.5) -> tuple[Fold, ...]:
        """At most `count` folds, none empty. Forward folds never score the first `warm_up`."""
        if self.time is not None:
            cuts = cut_points(self.time, np.linspace(warm_up, 1, count, endpoint=False))
            spans = enumerate(zip(cuts, [*cuts[1:], np.inf], strict=False))
            folds = (self.between(start, stop, seed, turn) for turn, (start, stop) in spans)
            return tuple(fold for fold in folds if fold is not None)
        order = self._order(seed)
        count = min(count, len(order))
        if count < 2:
            return ()
        return tuple(self._holding_out(order[part::count]) for part in range(count))

    def sample(self, most: int, seed: int) -> np.ndarray:
        """About `most` of the rows, in order, keeping groups whole where they are many."""
        if self.rows <= most:
            return np.arange(self.rows)
        random = np.random.default_rng(seed)
        groups = self.members.max() + 1
        if self.group is not None and groups * most / self.rows >= 100:
            return np.flatnonzero((random.random(groups) < most / self.rows)[self.members])
        return np.sort(random.choice(self.rows, most, replace=False))

    def units(self) -> Units:
        """The independent units that an interval resamples."""
        groups = Units("groups" if "group" in self.kind else "rows", self.members)
        if self.time is None:
            return groups
        cuts = cut_points(self.time, np.arange(1, TIME_BLOCKS) / TIME_BLOCKS)
        blocks = Units("time blocks", np.searchsorted(cuts, self.time, side="right"))
        return groups if groups.count < blocks.count or blocks.count < 2 else blocks

    def _order(self, seed: int) -> np.ndarray:
        return dealing_order(self.members, self.target, self.kind == "group", seed)

    def _holding_out(self, members: np.ndarray) -> Fold:
        held = np.zeros(self.members.max() + 1, dtype=bool)
        held[members] = True
        scored = held[self.members]
        return Fold(np.flatnonzero(~scored), np.flatnonzero(scored))
