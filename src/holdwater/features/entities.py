"""The discrete columns, alone or together, whose own history foretells the target.

They are often an entity, such as a shop and a product, or an entity's weekday or hour.
"""

from itertools import islice

import numpy as np

from holdwater.features.calendar import replaced_columns
from holdwater.features.means import Key
from holdwater.features.numbers import thinned
from holdwater.features.training import Training

MOST_KEYS = 6
MOST_COLUMNS_JOINED = 3
MOST_TRIED = 60
PRIOR_ROWS = 3.0
# The share of the unexplained variance that a key must account for.
LEAST_GAIN = 0.003


def entity_keys(train: Training) -> list[Key]:
    return train.origin.once("entity keys", lambda: _forward_selection(train.origin))


def _forward_selection(train: Training) -> list[Key]:
    """Takes the key that best explains what is left, then also tries it with each other column."""
    rows = thinned(np.arange(len(train)))
    blocks, singles = train.blocks()[rows], _discrete_columns(train, rows)
    residuals = train.additive[rows] - train.additive[rows].mean()
    residuals /= np.abs(residuals).max() or 1
    tried, chosen = dict(singles), list[Key]()
    while tried and len(chosen) < MOST_KEYS:
        means = {key: _means_elsewhere(codes, blocks, residuals) for key, codes in tried.items()}
        slopes = {key: max(m @ residuals, 0) / (m @ m + 1e-12) for key, m in means.items()}
        gains = {key: slopes[key] * (means[key] @ residuals) for key in tried}
        best, *others = sorted(tried, key=lambda key: -gains[key])
        if gains[best] <= LEAST_GAIN * (residuals @ residuals):
            break
        chosen.append(best)
        residuals -= slopes[best] * means[best]
        joined = _joined(best, tried[best], singles, {*chosen, *tried})
        kept = joined | {key: tried[key] for key in others}
        tried = dict(islice(kept.items(), MOST_TRIED))
    return chosen


def _discrete_columns(train: Training, rows: np.ndarray) -> dict[Key, np.ndarray]:
    inputs = train.inputs
    found: dict[Key, np.ndarray] = {
        ((at,), ()): column.astype(np.intp) for at, column in enumerate(inputs.codes[rows].T)
    }
    hidden = {*inputs.clock, *(replaced_columns(train, clock=False) if inputs.clock else ())}
    numbers = np.nan_to_num(inputs.numbers[rows], nan=-1)
    for at in np.flatnonzero((numbers == np.round(numbers)).all(axis=0)).tolist():
        levels, codes = np.unique(numbers[:, at], return_inverse=True)
        if at not in hidden and 1 < len(levels) < len(rows) / 3:
            found[(), (at,)] = codes
    return found


def _joined(
    key: Key, codes: np.ndarray, singles: dict[Key, np.ndarray], known: set[Key]
) -> dict[Key, np.ndarray]:
    found = {}
    for other, more in islice(singles.items(), MOST_TRIED):
        both = (tuple(sorted({*key[0], *other[0]})), tuple(sorted({*key[1], *other[1]})))
        if both not in known and len(both[0] + both[1]) <= MOST_COLUMNS_JOINED:
            levels, pairs = np.unique(codes * (more.max() + 1) + more, return_inverse=True)
            if len(levels) < len(codes) / 2:
                found[both] = pairs
    return found


def _means_elsewhere(codes: np.ndarray, blocks: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each row, the shrunk mean of its level in the other blocks."""
    shape = (blocks.max() + 1, codes.max() + 1)
    cells = blocks * shape[1] + codes
    sums, sizes = (
        np.bincount(cells, each, shape[0] * shape[1]).reshape(shape) for each in (values, None)
    )
    others = [each.sum(axis=0) - each for each in (sums, sizes)]
    return (others[0] / (others[1] + PRIOR_ROWS)).take(cells)
