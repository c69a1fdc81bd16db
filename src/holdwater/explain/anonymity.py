"""Standing in for single rows' values with what several rows have in common."""

import numpy as np
import polars as pl

from holdwater.features.anonymity import FEWEST_ROWS, centroids, clusters, shared_quantiles

RARE_LEVEL = "(rare)"


def shared_numbers(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Each chosen value if enough rows have it, and otherwise the mean of those around it."""
    known = np.sort(values[~np.isnan(values)])
    if len(known) < FEWEST_ROWS:
        return np.full(len(chosen), np.nan)
    shares = np.minimum((known.searchsorted(chosen) + 0.5) / (len(known) - 1), 1)
    return np.where(np.isnan(chosen), np.nan, shared_quantiles(known[:, None], shares)[:, 0])


def shared_levels(column: pl.Series, chosen: pl.Series) -> tuple[str | None, ...]:
    counts = (
        column.filter(column.is_in(chosen.drop_nulls().implode())).alias("level").value_counts()
    )
    common = {level for level, count in counts.iter_rows() if count >= FEWEST_ROWS} | {None}
    return tuple(level if level in common else RARE_LEVEL for level in chosen)


def microaggregated(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means of small groups of points that lie together, which keep a scatter's shape."""
    if len(x) < FEWEST_ROWS:
        return x[:0], y[:0]
    points = np.column_stack([x, y])
    means = centroids(points, clusters(points))
    return means[:, 0], means[:, 1]
