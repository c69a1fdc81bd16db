"""Standing in for single rows' values with what several rows have in common."""

import numpy as np
import polars as pl

FEWEST_ROWS = 5
RARE_LEVEL = "(rare)"


def shared_numbers(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Each chosen value if enough rows have it, and otherwise the mean of those around it."""
    known = np.sort(values[~np.isnan(values)])
    if len(known) < FEWEST_ROWS:
        return np.full(len(chosen), np.nan)
    first, after = (np.searchsorted(known, chosen, side) for side in ("left", "right"))
    # An even count, since the mean of an odd number of evenly spaced values is the middle one.
    count = min(FEWEST_ROWS + 1, len(known))
    start = np.clip(first - count // 2, 0, len(known) - count)
    means = known[start[:, None] + np.arange(count)].mean(axis=1)
    return np.where(np.isnan(chosen) | (after - first >= FEWEST_ROWS), chosen, means)


def shared_levels(column: pl.Series, chosen: pl.Series) -> tuple[str | None, ...]:
    counts = (
        column.filter(column.is_in(chosen.drop_nulls().implode())).alias("level").value_counts()
    )
    common = {level for level, count in counts.iter_rows() if count >= FEWEST_ROWS} | {None}
    return tuple(level if level in common else RARE_LEVEL for level in chosen)


def microaggregated(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means of small groups of points that lie together, which keep a scatter's shape."""
    groups = len(x) // FEWEST_ROWS
    if not groups:
        return x[:0], y[:0]
    members = np.arange(len(x)) * groups // len(x)
    strips = np.empty(len(x), dtype=int)
    strips[np.argsort(x)] = members // int(np.sqrt(groups))
    order, sizes = np.lexsort((y, strips)), np.bincount(members)
    return np.bincount(members, x[order]) / sizes, np.bincount(members, y[order]) / sizes
