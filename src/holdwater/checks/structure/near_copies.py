"""Rows that are copies but for a little noise, as oversampling and augmentation make them."""

import numpy as np

from holdwater.checks.dataset import Dataset
from holdwater.checks.structure.points import as_points, nearest, shuffled, some_rows

QUERIES = 400
LEAST_SHARE = 0.05
# A clump of copies is this many times farther from the next row than it is wide.
ISOLATION = 2.5


def find_near_copies(dataset: Dataset) -> np.ndarray | None:
    """A group number per row that ties each clump together, or None if there are none."""
    if len(dataset) < 60:
        return None
    points, queries = as_points(dataset, list(dataset.kinds)), some_rows(len(dataset), QUERIES)
    rows, distances = nearest(points, queries, int(np.clip(len(dataset) // 30, 10, 150)))
    radii = np.geomspace(0.005, 5, 40)
    shares = [_in_clumps(distances, radius).mean() for radius in radii]
    radius = radii[np.flatnonzero(np.array(shares) >= 0.98 * max(shares))[-1]]
    clumped = _in_clumps(distances, radius)
    if clumped.mean() < LEAST_SHARE:
        return None
    # Independent rows differ in their noise however close they are, so the nearest would be
    # little more alike in the target than the next nearest.
    outside = (distances[clumped] > radius).argmax(axis=1)
    own, rows = dataset.outputs[queries[clumped]], rows[clumped]
    near, far = (
        ((own - dataset.outputs[other]) ** 2).sum(axis=1)
        for other in (rows[:, 0], rows[np.arange(len(rows)), outside])
    )
    gains = far - near
    if near.sum() > 0.3 * far.sum() or gains.sum() < 2.5 * np.sqrt((gains**2).sum()):
        return None
    # With few columns or few values, rows clump by chance too.
    by_chance = nearest(as_points(shuffled(dataset), list(dataset.kinds)), queries, 1)[1]
    if np.mean(by_chance <= radius) > 0.5 * np.mean(distances[:, 0] <= radius):
        return None
    return _clumps(points, radius)


def _in_clumps(distances: np.ndarray, radius: float) -> np.ndarray:
    """Whether a row has company within the radius, other than itself again, and then none."""
    within = distances <= radius
    beyond = distances > ISOLATION * radius
    return (within & (distances > 0)).any(axis=1) & (within | beyond).all(axis=1) & beyond[:, -1]


def _clumps(points: np.ndarray, radius: float) -> np.ndarray:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    distinct, of_row = np.unique(points, axis=0, return_inverse=True)
    distances, others = KDTree(distinct).query(distinct, k=8, distance_upper_bound=radius, eps=0.5)
    ours, ranks = np.nonzero(np.isfinite(distances))
    links = coo_array((np.ones(len(ours)), (ours, others[ours, ranks])), shape=(len(distinct),) * 2)
    groups = connected_components(links, directed=False)[1][of_row.ravel()]
    # A chain through a crowded region is no clump of copies.
    chained = np.bincount(groups)[groups] > max(0.05 * len(groups), 20)
    return np.where(chained, len(distinct) + of_row.ravel(), groups)
