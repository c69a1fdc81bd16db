"""A column that is a copy or a transform of the target is left out."""

import numpy as np

from holdwater.checks.check import check
from holdwater.checks.columns.leaving_out import leak_finding
from holdwater.checks.columns.zero_flag import has_zeros
from holdwater.checks.dataset import Dataset, explained_by, ranks
from holdwater.checks.stages import (
    ColumnStage,
)
from holdwater.findings import Finding

FEWEST_ROWS = 20
# The share of a column's variance that the target may leave unexplained.
TOLERANCE = 5e-4


@check("target-copy", ColumnStage)
def target_copy(stage: ColumnStage) -> list[Finding]:
    return [
        leak_finding(
            stage,
            "target-copy",
            [name],
            "it is a copy or a transform of the target",
            f"Pass trust={name!r} if it is truly known before the target is.",
        )
        for name in copies_of_target(stage.dataset)
    ]


def copies_of_target(dataset: Dataset) -> list[str]:
    nonzero = np.flatnonzero(dataset.target)
    # Many zeros would make a mere flag for them look like a copy, and that is zero-flag's to ask.
    if has_zeros(dataset) and len(nonzero) >= FEWEST_ROWS and np.ptp(dataset.target[nonzero]):
        dataset = dataset.take(nonzero)
    part = dataset.sample(5_000)
    # Ties in random order, or a sorted file would make every column look smooth.
    shuffled = np.random.default_rng(0).permutation(len(part))
    order = shuffled[np.argsort(part.target[shuffled], kind="stable")]
    return [
        name
        for name, kind in part.kinds.items()
        if kind in ("number", "category") and _follows_target(part, name, order)
    ]


def _follows_target(dataset: Dataset, name: str, order: np.ndarray) -> bool:
    """Whether the column barely moves between rows that are neighbours by target."""
    values = dataset.values(name)[order]
    order, values = order[~np.isnan(values)], values[~np.isnan(values)]
    target = dataset.target[order]
    if len(values) < FEWEST_ROWS or np.ptp(values) == 0 or np.ptp(target) == 0:
        return False
    levels, sizes = np.unique(values, return_inverse=True, return_counts=True)[1:]
    if len(values) - sizes.max() < 5:
        return False
    changes = np.count_nonzero(np.diff(values))
    # Bands of a number, or a relabelling of classes, change only where they must.
    needed = (
        max(len(sizes), len(np.unique(target)) if dataset.objective.is_classification else 0) - 1
    )
    if changes <= needed + 0.001 * len(values) and changes < (len(values) - sizes.max()) / 3:
        return True
    if dataset.kinds[name] == "category":
        return explained_by(levels, dataset.outputs[order]) > 1 - TOLERANCE and len(sizes) <= (
            2 * len(np.unique(target))
        )
    ranked, values = ranks(values), values / np.abs(values).max()
    if dataset.objective.is_classification:
        return explained_by(target, values[:, None]) > 1 - TOLERANCE
    if np.corrcoef(ranked, ranks(target))[0, 1] ** 2 > 1 - TOLERANCE:
        return True
    return (
        min(np.mean(np.diff(each) ** 2) / (2 * each.var()) for each in (values, ranked)) < TOLERANCE
    )
