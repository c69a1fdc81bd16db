"""Columns from which the target can be computed."""

import numpy as np

from holdwater.checks.dataset import Dataset, explained_by, ranks
from holdwater.features.numbers import correlations

FEWEST_ROWS = 20
# The share of a column's variance that the target may leave unexplained.
TOLERANCE = 5e-4
MOST_COLUMNS = 200
MOST_PARTS = 12
FEWEST_ZEROS = 5
MANY_VALUES = 30


def giveaways(dataset: Dataset) -> list[str]:
    copies = copies_of_target(dataset)
    parts = (
        None if dataset.objective.is_classification else parts_of_target(dataset.without(copies))
    )
    return copies + (parts[1] if parts else [])


def has_zeros(dataset: Dataset) -> bool:
    zeros = int(np.count_nonzero(dataset.target == 0))
    enough = FEWEST_ZEROS <= zeros <= len(dataset) - FEWEST_ZEROS
    return enough and not dataset.objective.is_classification and bool(dataset.target.min() == 0)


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
    if not dataset.objective.is_classification and len(np.unique(target)) >= MANY_VALUES:
        # Rows of one entity, or copies, are neighbours by target and alike in every column.
        firsts = np.sort(np.unique(target + 1j * values, return_index=True)[1])
        order, values, target = order[firsts], values[firsts], target[firsts]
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


def parts_of_target(dataset: Dataset) -> tuple[str, list[str]] | None:
    """How some columns make the target, and which."""
    part = dataset.sample(3_000)
    names = np.array(
        [n for n in part.named("number") if part.frame[n].n_unique() > 1], dtype=object
    )
    if len(names) < 2 or len(part) < 20:
        return None
    matrix = np.nan_to_num(np.column_stack([part.values(name) for name in names]))
    verb, parts = "add up", names[_parts(matrix, part.target)]
    positive, rows = (matrix > 0).mean(axis=0) > 0.9, part.target > 0
    rows &= (matrix[:, positive] > 0).all(axis=1)
    if not len(parts) and positive.sum() > 1 and rows.sum() >= 20:
        logs = np.log(matrix[rows][:, positive]), np.log(part.target[rows])
        verb, parts = "multiply or divide", names[positive][_parts(*logs)]
    return (verb, parts.tolist()) if len(parts) else None


def _parts(matrix: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The columns whose plain sum or difference is the target, but for rounding and a few slips."""
    none = np.empty(0, dtype=int)
    likely = np.argsort(-correlations(matrix, target[:, None]), kind="stable")
    likely = likely[: min(MOST_COLUMNS, len(target) // 3)]
    centred, y = matrix[:, likely] - matrix[:, likely].mean(axis=0), target - target.mean()
    spread = np.maximum(centred.std(axis=0), 1e-12 * np.abs(matrix[:, likely]).max(axis=0) + 1e-300)
    scaled = centred / spread
    gram, toward = scaled.T @ scaled + 1e-8 * np.eye(len(likely)), scaled.T @ y
    weights = np.linalg.solve(gram, toward)
    if np.mean((y - scaled @ weights) ** 2) > 0.02 * y.var():
        return none
    # Backward elimination, since a column that repeats others takes a share of their weight.
    kept = np.argsort(-np.abs(weights), kind="stable")[: 2 * MOST_PARTS]
    while len(kept) > 1:
        inverse = np.linalg.inv(gram[np.ix_(kept, kept)])
        weights = inverse @ toward[kept]
        signs = np.round(weights / spread[kept])
        errors = y - centred[:, kept] @ signs
        exact = np.mean(np.abs(errors - np.median(errors)) < 0.01 * y.std()) > 0.95
        if exact and np.abs(signs).max() == 1 and 2 <= np.count_nonzero(signs) <= MOST_PARTS:
            return np.sort(likely[kept[signs != 0]])
        kept = np.delete(kept, np.argmin(weights**2 / np.diag(inverse)))
    return none
