"""What encoders store in place of a single row's values."""

from hashlib import blake2b

import numpy as np

from holdwater.features.sorting import order_within

FEWEST_ROWS = 5
MOST_POOLS = 64


def hashed(key: str) -> str:
    """It starts with a character that no level's key does."""
    return "\0" + blake2b(key.encode(errors="replace"), digest_size=6).hexdigest()


def shared_quantiles(matrix: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """By share and column: the quantile if enough rows have it, else the mean of those around it.

    Missing values are left out, and a column of nothing else gives NaN.
    """
    ordered = np.sort(matrix, axis=0)
    last = np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
    ranks, columns = (shares[:, None] * last).astype(int), np.arange(matrix.shape[1])
    near = ranks + np.arange(1 - FEWEST_ROWS, FEWEST_ROWS)[:, None, None]
    value, within = ordered[ranks, columns], near.clip(0, last)
    ties = ((ordered[within, columns] == value) & (near == within)).sum(axis=0)
    # An even count, since the mean of an odd number of evenly spaced values is the middle one.
    start = np.clip(ranks - FEWEST_ROWS // 2, 0, np.maximum(last - FEWEST_ROWS, 0))
    window = np.minimum(start + np.arange(FEWEST_ROWS + 1)[:, None, None], last)
    return np.where(ties >= FEWEST_ROWS, value, ordered[window, columns].mean(axis=0))


def pooled(values: np.ndarray) -> np.ndarray:
    """Each value as the mean of several that are nearest to it in rank; 0 if there are too few."""
    pools = min(len(values) // FEWEST_ROWS, MOST_POOLS)
    if not pools:
        return np.zeros_like(values)
    # Cut by value, so that equal values stay equal, and then join the pools that are too small.
    ordered = np.sort(values)
    starts = np.unique(ordered.searchsorted(ordered[np.arange(pools) * len(values) // pools]))
    starts = starts[np.diff(starts, prepend=-FEWEST_ROWS) >= FEWEST_ROWS]
    pool = ordered[starts].searchsorted(values, side="right") - 1
    return (np.bincount(pool, values) / np.bincount(pool))[pool]


def clusters(points: np.ndarray, seed: int = 0, steps: int = 2) -> np.ndarray:
    """Each point's cluster: FEWEST_ROWS or more points that lie together, if there are that many.

    All clusters are halved at once, across a random line that `steps` of power iteration turn
    towards the cluster's longest axis.
    """
    count = max(len(points) // FEWEST_ROWS, 1)
    order, edges = np.arange(len(points)), np.array([0, count])
    random = np.random.default_rng(seed)
    while len(edges) <= count:
        starts = edges * len(points) // count
        sizes, placed = np.diff(starts), points.take(order, axis=0)
        centres = np.add.reduceat(placed, starts[:-1]) / sizes[:, None].astype(points.dtype)
        offsets = placed - centres.repeat(sizes, axis=0)
        axis = offsets[random.integers(starts[:-1], starts[1:])]
        for _ in range(steps):
            along = np.einsum("rc,rc->r", offsets, axis.repeat(sizes, axis=0))
            axis = np.add.reduceat(offsets * along[:, None], starts[:-1])
            axis /= np.abs(axis).max(axis=1, keepdims=True) + 1e-30
        along = np.einsum("rc,rc->r", offsets, axis.repeat(sizes, axis=0))
        order = order[order_within(np.arange(len(sizes)).repeat(sizes), along)]
        edges = np.union1d(edges, (edges[:-1] + edges[1:]) // 2)
    member = np.empty(len(points), dtype=int)
    member[order] = np.repeat(np.arange(count), np.diff(edges * len(points) // count))
    return member


def centroids(values: np.ndarray, member: np.ndarray) -> np.ndarray:
    """The mean row of each cluster."""
    sizes = np.bincount(member)
    ordered = values.take(order_within(member), axis=0)
    sums = np.add.reduceat(ordered, np.cumsum(sizes) - sizes)
    return sums / sizes[:, None].astype(values.dtype)
