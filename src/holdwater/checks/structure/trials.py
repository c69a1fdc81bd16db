"""Attempts to break a random split's score, by holding rows out in other ways."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from holdwater.checks.dataset import Dataset, explained_by
from holdwater.checks.quick_model import Predictions, cross_predict, most_rows
from holdwater.findings import SplitTrial
from holdwater.splitting.values import Fold

FEWEST_ROWS = 60
MOST_COLUMNS = 36
# A loss this many times larger is a different promise.
NOTABLE = 1.1
# Any model does somewhat worse on new categories or places. Losing this share of its gain over
# the baseline means that it mostly recalled them.
MOSTLY = 0.5
# A loss this many times larger matters, however much of the gain is left.
LARGE = 1.5


@dataclass(frozen=True, eq=False)
class Trials:
    """One sample of the rows, on which every trial is compared with one random split."""

    dataset: Dataset
    rows: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset, together: np.ndarray | None = None) -> "Trials":
        """Rows with one value of `together` are sampled as a whole."""
        return cls(dataset, dataset.under(together).rule.sample(most_rows(dataset), dataset.seed))

    @cached_property
    def sample(self) -> Dataset:
        return self.dataset.take(self.rows).under(None)

    @cached_property
    def modelled(self) -> Dataset:
        """The sample, with only the columns of a wide table that say most of the target."""
        names = self.sample.named("number", "category")
        if len(names) > MOST_COLUMNS:
            names.sort(
                key=lambda name: -explained_by(self.sample.levels(name), self.sample.outputs)
            )
        return self.sample.without(names[MOST_COLUMNS:])

    @cached_property
    def random(self) -> Predictions | None:
        return cross_predict(self.modelled) if len(self.rows) >= FEWEST_ROWS else None

    def without(self, *names: str) -> "Trials":
        return Trials(self.dataset.without(names), self.rows)

    def forward(
        self, held_out: str, columns: tuple[str, ...], times: np.ndarray
    ) -> SplitTrial | None:
        """The last two fifths by `times`, each predicted from the rows before it."""
        times = times[self.rows]
        known = np.flatnonzero(~np.isnan(times))
        if len(known) < FEWEST_ROWS:
            return None
        rule = replace(self.sample.rule.take(known), time=times[known])
        folds: list[Fold] = [fold.within(known) for fold in rule.folds(2, 0, warm_up=0.6)]
        return _compared(held_out, columns, self.random, cross_predict(self.modelled, folds))

    def apart(
        self, held_out: str, columns: tuple[str, ...], groups: np.ndarray
    ) -> SplitTrial | None:
        """Whole groups held out, against the random split."""
        new = cross_predict(self.modelled.under(groups[self.rows]))
        return _compared(held_out, columns, self.random, new)

    def recalled(
        self, held_out: str, columns: tuple[str, ...], groups: np.ndarray
    ) -> SplitTrial | None:
        """Whole groups held out, against a model that has learned each group's own level.

        A small model cannot memorise many ids, although a large one would.
        """
        groups = np.unique(groups[self.rows], return_inverse=True)[1]
        if len(groups) < FEWEST_ROWS or not (new := cross_predict(self.modelled.under(groups))):
            return None
        groups = groups[new.rows]
        sums = np.column_stack([np.bincount(groups, each)[groups] for each in new.residuals.T])
        known = _corrected(new, sums - new.residuals, np.bincount(groups)[groups, None] - 1)
        return _compared(held_out, columns, known, new)

    def unfamiliar(
        self, held_out: str, columns: tuple[str, ...], cells: np.ndarray, neighbours: np.ndarray
    ) -> SplitTrial | None:
        """Whole cells of the sample held out, against a model that recalls rows' neighbours."""
        if not self.random or not (new := cross_predict(self.modelled.under(cells))):
            return None
        sums = new.residuals_by_row[neighbours[new.rows]].sum(axis=1)
        recalling = _corrected(new, sums, neighbours.shape[1])
        known = min(self.random, recalling, key=lambda each: each.unexplained)
        return _compared(held_out, columns, known, new)


def is_large(trial: SplitTrial | None, dataset: Dataset) -> bool:
    """The loss of classes is a squared error, and that of numbers is its root."""
    power = 2 if dataset.objective.is_classification else 1
    return trial is not None and trial.loss_ratio > LARGE**power


def _corrected(new: Predictions, sums: np.ndarray, counts: np.ndarray | int) -> Predictions:
    """Each row corrected by the errors of some other rows, as far as that helps."""
    corrected = []
    for prior_rows in (0.1, 1, 4, 16):
        values = new.values + sums / (counts + prior_rows)
        if new.dataset.objective.is_classification:
            values = np.clip(values, 1e-3, 1 - 1e-3)
            values = values / values.sum(axis=1, keepdims=True) if values.shape[1] > 1 else values
        else:
            values = np.clip(values, new.truth.min(), new.truth.max())
        corrected.append(replace(new, values=values))
    return min(corrected, key=lambda each: each.unexplained)


def _compared(
    held_out: str, columns: tuple[str, ...], near: Predictions | None, far: Predictions | None
) -> SplitTrial | None:
    if near is None or far is None:
        return None
    ratio, lost = 1.0, 0.0
    if _clearly_worse(near, far):
        ratio = float(np.nan_to_num(far.loss / max(near.loss, 1e-12), nan=1.0))
        # A model with little gain would otherwise lose all of it to a small change.
        lost = max(far.unexplained - near.unexplained, 0) / max(1 - near.unexplained, 0.25)
    return SplitTrial(
        held_out, columns, near.dataset.scorer.name, near.score, far.score, ratio, lost
    )


def _clearly_worse(near: Predictions, far: Predictions) -> bool:
    """Than the random split on the same rows, or than it on all rows, if those are harder."""
    _, ours, theirs = np.intersect1d(near.rows, far.rows, return_indices=True)
    paired = far.errors[theirs] - near.errors[ours]
    noise = far.errors.std() * np.sqrt(1 / len(far.rows) + 1 / len(near.rows))
    return bool(
        paired.mean() > 3 * paired.std() / np.sqrt(max(len(paired), 1))
        or far.errors.mean() - near.errors.mean() > 3 * noise
    )
