"""Dependence between rows that are close together, in place or in all their values."""

from itertools import pairwise

import numpy as np

from holdwater.checks.dataset import Dataset, likeness
from holdwater.checks.structure.points import (
    as_points,
    nearest,
    neighbourhoods,
    shuffled,
    some_rows,
)
from holdwater.checks.structure.trials import FEWEST_ROWS, Trials
from holdwater.errors import listed
from holdwater.findings import SplitTrial

QUERIES = 1_000
# Small enough that a smooth effect can be bridged from the cells around.
CELLS = 60
MEASURED = ("number", "category", "date")
LEAST_LIKENESS = 0.1


def try_neighbours(trials: Trials) -> list[SplitTrial]:
    """Holds out whole neighbourhoods, if a row's nearest neighbour shares its error."""
    sample, tried = trials.sample, []
    if len(sample) < 3 * FEWEST_ROWS:
        return []
    views = [(pair, f"new areas of {listed(pair)}") for pair in _coordinates(sample)]
    for columns, held_out in [*views, ((), "rows unlike those trained on")]:
        points = as_points(sample, columns or sample.named(*MEASURED))
        queries = some_rows(len(sample), QUERIES)
        others, distances = (each[:, 0] for each in nearest(points, queries, 1))
        if not likeness(sample.outputs, queries, others):
            continue
        if not (columns or _are_clumped(sample, queries, distances)) or not (
            random := trials.random
        ):
            continue
        if likeness(random.residuals_by_row, queries, others) > LEAST_LIKENESS:
            cells = neighbourhoods(points, min(CELLS, len(sample) // 15))
            neighbours = nearest(points, np.arange(len(sample)), 3)[0]
            if trial := trials.unfamiliar(held_out, columns, cells, neighbours):
                tried.append(trial)
    return tried


def _are_clumped(sample: Dataset, queries: np.ndarray, distances: np.ndarray) -> bool:
    """Whether rows lie much closer together than independent ones with their spread would.

    If not, alike neighbours only show an intricate function, which new rows will follow too.
    """
    apart = as_points(shuffled(sample), sample.named(*MEASURED))
    # Correlated numbers lie close together too, so they are also shuffled along their own axes.
    numbers, rest = (
        as_points(sample, sample.named(*kinds)) for kinds in (["number", "date"], ["category"])
    )
    along_axes = numbers @ np.linalg.eigh(np.cov(numbers.T).reshape(numbers.shape[1], -1))[1]
    correlated = np.hstack(
        [np.random.default_rng(0).permuted(along_axes, axis=0), rest], dtype=np.float32
    )
    usual = (np.median(nearest(each, queries, 1)[1]) for each in (apart, correlated))
    return all(np.median(distances) < 0.94 * each for each in usual)


def _coordinates(dataset: Dataset) -> list[tuple[str, str]]:
    """Two numbers side by side that could place a row, as degrees or as a grid far from 0."""

    def could_be(name: str) -> bool:
        column = dataset.frame[name].drop_nulls()
        if column.n_unique() < 50:
            return False
        low, middle, high = np.quantile(column.to_numpy(), [0.05, 0.5, 0.95])
        fine = bool((column.to_numpy() % 1).any()) and max(-low, high) <= 180
        return bool(abs(middle) > 3 * (high - low) or (fine and high - low > 5))

    names = dataset.named("number")
    possible = set(filter(could_be, names))
    pairs = [pair for pair in pairwise(names) if set(pair) <= possible]
    return (
        sorted(pairs, key=lambda pair: -_patchiness(dataset, pair))[:1] if len(pairs) > 1 else pairs
    )


def _patchiness(dataset: Dataset, pair: tuple[str, str]) -> float:
    part = dataset.sample(1_000)
    queries = some_rows(len(part), 200)
    return likeness(part.outputs, queries, nearest(as_points(part, pair), queries, 1)[0][:, 0])
