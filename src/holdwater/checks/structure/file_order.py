"""Whether rows that are neighbours in the file, or by their ids, depend on each other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from holdwater.checks.dataset import Dataset, likeness
from holdwater.checks.structure.clocks import Clock, Grade, clock_of
from holdwater.checks.structure.trials import FEWEST_ROWS, Trials
from holdwater.findings import SplitTrial

# Rows are sampled in stretches of this many, so that they keep their neighbours.
STRETCH = 25
FEWEST_SORTED_VALUES = 12


@dataclass(frozen=True, eq=False)
class TellingOrder:
    clock: Clock
    # None if the rows were simply sorted by the target.
    trial: SplitTrial | None
    # Whether a column of years rises with it, so that it is an order in time.
    chronological: bool = False


def find_telling_order(
    trials: Trials, ids: Sequence[str], clocks: Sequence[Clock]
) -> TellingOrder | None:
    dataset = trials.dataset
    if len(dataset) < FEWEST_ROWS:
        return None
    for columns in [(), *((name,) for name in ids if dataset.frame[name].dtype.is_numeric())]:
        clock = clock_of(dataset.frame, columns)
        order = np.argsort(clock.times, kind="stable")
        if not likeness(dataset.outputs, order[1:], order[:-1]):
            continue
        if _follows_target(dataset, order):
            return TellingOrder(clock, None)
        years = [each for each in clocks if each.dates is not None and each.grade >= Grade.POSSIBLE]
        chronological = any(_rises(each.times[order]) for each in years)
        own = trials
        if len(dataset) > 2 * len(trials.rows):
            own = Trials.of(dataset, np.argsort(order) // STRETCH)
        if chronological or not _is_a_sort(own, clock.times[own.rows]):
            held_out = f"later rows by {clock.name}" if columns else "the last rows of the file"
            return TellingOrder(clock, own.forward(held_out, columns, clock.times), chronological)
    return None


def _rises(values: np.ndarray) -> bool:
    return bool((np.diff(values[~np.isnan(values)]) >= 0).all())


def _follows_target(dataset: Dataset, order: np.ndarray) -> bool:
    steps = np.diff(dataset.target[order])
    if dataset.objective.is_classification:
        return bool(np.count_nonzero(steps) < 4 * dataset.objective.classes)
    return bool(min(np.mean(steps > 0), np.mean(steps < 0)) < 0.002)


def _is_a_sort(trials: Trials, positions: np.ndarray) -> bool:
    """Whether neighbours are alike only because the rows were sorted by some of their columns."""
    sample, order = trials.sample, np.argsort(positions, kind="stable")
    runs = np.zeros(len(order) - 1, dtype=bool)
    for name in sample.named("number", "category"):
        values = sample.values(name)[order]
        steps, levels = np.nan_to_num(np.diff(values)), len(np.unique(values))
        turns = min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0))
        if levels == len(order) and not turns:
            # A whole number that never repeats may be a serial number, so the errors must tell.
            return bool((values % 1).any()) or not _neighbours_share_errors(trials, positions)
        # A clock's hand turns back once in at most 60 steps, and a second sort key far more rarely.
        enough = levels >= (61 if turns else FEWEST_SORTED_VALUES)
        if sample.kinds[name] == "number" and enough and turns <= 0.01 * np.count_nonzero(steps):
            return True
        if np.count_nonzero(steps) < levels <= len(order) / 5:
            runs |= steps != 0
    run = np.concatenate([[0], np.cumsum(runs)])
    outputs = sample.outputs[order]
    means = np.column_stack([np.bincount(run, each) / np.bincount(run) for each in outputs.T])
    at = np.flatnonzero(~runs)
    return not likeness(outputs - means[run], at, at + 1)


def _neighbours_share_errors(trials: Trials, positions: np.ndarray) -> bool:
    if trials.random is None:
        return False
    order = np.argsort(positions[trials.random.rows], kind="stable")
    return likeness(trials.random.residuals, order[1:], order[:-1]) > 0.2
