"""The rows that a learner may learn from. It has no way to reach any others."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, fields, replace
from threading import Lock
from typing import Any, TypeVar

import numpy as np

from holdwater.features.inputs import Inputs
from holdwater.scoring.objective import Objective
from holdwater.splitting.forward import cut_points
from holdwater.splitting.rule import Rule
from holdwater.splitting.values import Fold

T = TypeVar("T")
INNER_FOLDS = 5
BLOCKS, TURNS = 7, 6
FEWEST_ROWS_TO_HOLD_OUT = 30
# The share of the mean that is added to amounts before their logarithm is taken.
ZERO_OFFSET = 0.1


class Memo:
    """Computes each value once, however many threads ask. It is empty after pickling."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, Lock] = {}
        self._values: dict[Hashable, Any] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Memo, ()

    def __call__(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._locks.setdefault(key, Lock()):
            if key not in self._values:
                self._values[key] = compute()
            return self._values[key]


@dataclass(frozen=True, eq=False)
class Training:
    inputs: Inputs
    # Class codes, or numbers in the user's own units.
    target: np.ndarray
    weight: np.ndarray | None
    rule: Rule
    objective: Objective
    seed: int = 0
    # Rows that a level needs for its own dummy, unless a learner says otherwise.
    min_count: int | None = None
    # Whether fits stop on stretches from all over the history, in place of its end.
    interleaved: bool = False
    # The rows that these were made from by `reweighed`, whose choice of columns they share.
    source: "Training | None" = None
    # Shares a fold's encodings between candidates.
    once: Memo = field(default_factory=Memo, init=False)

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: np.ndarray) -> "Training":
        weight = None if self.weight is None else self.weight[rows]
        return replace(
            self,
            inputs=self.inputs.take(rows),
            target=self.target[rows],
            weight=weight,
            rule=self.rule.take(rows),
            source=None,
        )

    def reweighed(self, y: np.ndarray, factor: np.ndarray | None = None) -> "Training":
        """The same rows with another working-scale target, and weights times `factor`."""
        weight = self.uneven if factor is None else self.importance * factor
        objective = self.objective.on_working_scale()
        return replace(self, target=y, weight=weight, objective=objective, source=self.origin)

    @property
    def origin(self) -> "Training":
        return self if self.source is None else self.source

    def content(self) -> list[Any]:
        """Everything that a fit depends on, for a fingerprint."""
        parts = (self.inputs, self.rule, self.objective)
        inner = [getattr(part, each.name) for part in parts for each in fields(part)]
        return [*inner, self.target, self.weight, self.seed, self.min_count]

    @property
    def y(self) -> np.ndarray:
        """The target on the working scale."""
        return self.once("y", lambda: self.objective.working(self.target))

    @property
    def outputs(self) -> np.ndarray:
        """The target shaped like predictions: a column, or one indicator per class."""
        return self.once("outputs", lambda: self.objective.outputs(self.y))

    @property
    def multiplies(self) -> bool:
        """Whether the target is an amount that ranges so widely that its causes likely multiply."""
        y = self.y
        plain = not self.objective.is_classification and not self.objective.definition.log_target
        return self.objective.log_link or (
            plain and bool(y.min() >= 0 and y.std() > 0.15 * y.mean())
        )

    @property
    def additive(self) -> np.ndarray:
        """One number per row on which effects add up; of many classes, it marks the commonest."""
        if self.multiplies and self.y.any():
            return self.once("additive", lambda: np.log(self.y + ZERO_OFFSET * self.y.mean()))
        return self.outputs[:, self.outputs.sum(axis=0).argmax()].astype(float)

    @property
    def best_constant(self) -> np.ndarray:
        return self.objective.best_constant(self.y, self.importance)

    @property
    def importance(self) -> np.ndarray:
        """Each row's share of the loss, with a mean of 1."""

        def compute() -> np.ndarray:
            weight = self.objective.row_weights(self.target, self.weight)
            return weight / weight.mean()

        return self.once("importance", compute)

    @property
    def uneven(self) -> np.ndarray | None:
        """`importance`, or None where all rows count alike, which libraries run faster."""
        even = self.weight is None and not self.objective.definition.relative
        return None if even else self.importance

    @property
    def holdout(self) -> Fold | None:
        """The inner split for early stopping and tuning, under the same rule as every other."""
        if len(self) < FEWEST_ROWS_TO_HOLD_OUT:
            return None
        if self.interleaved and self.block_folds:
            return self.block_folds[-2 if len(self.block_folds) > 1 else 0]
        fraction = float(np.clip(1_500 / len(self), 0.1, 0.15))
        return self.once("holdout", lambda: self.rule.holdout(fraction, self.seed + 101))

    @property
    def inner_folds(self) -> tuple[Fold, ...]:
        """Folds for features made from the target; forward ones leave only the first rows bare."""
        count = INNER_FOLDS if self.rule.time is None else 2 * INNER_FOLDS
        # Stratified folds would let a feature's fold-to-fold wobble depend on the target.
        rule = replace(self.rule, target=None)
        return self.once("folds", lambda: rule.folds(count, self.seed + 202, 1 / (count + 1)))

    def blocks(self, turns: int = 1) -> np.ndarray:
        """A number for each row's block: `turns` stretches of time, or groups if those matter."""
        time, count = self.rule.time, BLOCKS * turns
        if time is None or "group" in self.rule.kind:
            return self.rule.members % BLOCKS
        cuts = cut_points(time, np.arange(1, count) / count)
        return cuts.searchsorted(time, side="right") % BLOCKS

    @property
    def block_folds(self) -> tuple[Fold, ...]:
        """Each block against all the others, so that a feature is as well informed in each."""

        def divide() -> tuple[Fold, ...]:
            blocks = self.blocks(TURNS)
            held = (blocks == block for block in np.unique(blocks))
            return tuple(Fold(np.flatnonzero(~h), np.flatnonzero(h)) for h in held if not h.all())

        return self.once("block folds", divide)
