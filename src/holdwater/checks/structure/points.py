"""Rows as points, so that the distance between two says how alike they are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from holdwater.checks.dataset import Dataset

MOST_COLUMNS = 40
CHUNK_CELLS = 4_000_000


def as_points(dataset: Dataset, names: Sequence[str]) -> np.ndarray:
    """Numbers in standard deviations, and each level of the other columns at a random place."""
    random, columns = np.random.default_rng(0), [np.zeros((len(dataset), 1))]
    for name in names[:: len(names) // MOST_COLUMNS + 1]:
        values = dataset.values(name)
        missing = np.isnan(values)
        if missing.all():
            continue
        if dataset.kinds[name] in ("number", "date"):
            values = values / max(np.nanmax(np.abs(values)), 1e-300)
            scaled = (values - np.nanmean(values)) / (np.nanstd(values) or 1)
            columns.append(np.where(missing, -3, scaled)[:, None])
        else:
            codes = np.where(missing, 0, values).astype(np.intp)
            places = random.normal(size=(codes.max() + 1, 3))
            columns.append((places / np.linalg.norm(places, axis=1, keepdims=True))[codes])
    return np.hstack(columns, dtype=np.float32)


def nearest(points: np.ndarray, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For those rows, the nearest other rows and their distances, nearest first."""
    count, lengths, found = min(count, len(points) - 1), (points**2).sum(axis=1) / 2, []
    for some in np.array_split(
        queries, min(len(queries) * len(points) // CHUNK_CELLS + 1, len(queries))
    ):
        farness = lengths - points[some] @ points.T
        farness[np.arange(len(some)), some] = np.inf
        found.append(np.argpartition(farness, count - 1, axis=1)[:, :count].copy())
    rows = np.vstack(found)
    distances = np.linalg.norm(points[rows] - points[queries, None], axis=2)
    order = np.argsort(distances, axis=1, kind="stable")
    return np.take_along_axis(rows, order, 1), np.take_along_axis(distances, order, 1)


def some_rows(rows: int, most: int) -> np.ndarray:
    return np.random.default_rng(0).choice(rows, min(rows, most), replace=False)


def neighbourhoods(points: np.ndarray, count: int) -> np.ndarray:
    """For each row, the number of a compact cell, by a few rounds of k-means."""
    centres = points[some_rows(len(points), count)]
    for _ in range(4):
        cells = ((centres**2).sum(axis=1) / 2 - points @ centres.T).argmin(axis=1)
        centres = np.array([points[cells == cell].mean(axis=0) for cell in np.unique(cells)])
    return cells


def shuffled(dataset: Dataset) -> Dataset:
    """The same values in each column, in rows that have nothing to do with each other."""
    random = np.random.default_rng(0)
    columns = (
        dataset.frame[name].gather(random.permutation(len(dataset))) for name in dataset.kinds
    )
    return replace(dataset, frame=dataset.frame.with_columns(columns))
