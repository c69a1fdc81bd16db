"""Shapley values by original column, for any model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from holdwater.explain.background import ROWS, Background
from holdwater.explain.swapping import Predict, Swap, Swapper

OTHER_COLUMNS = "(other columns)"
MOST_OUTPUTS = 2_000_000


@dataclass(frozen=True, eq=False)
class Contributions:
    """Each row's base and contributions add up to its prediction."""

    names: list[str]
    base: np.ndarray
    values: np.ndarray


def contributions(
    predict: Predict,
    frame: pl.DataFrame,
    background: Background,
    names: Sequence[str],
    predicted: np.ndarray,
) -> Contributions:
    """Explains each row's largest output: its value, or the probability of its likeliest class.

    A walk turns a background row into the row, one column at a time, and credits each column with
    the change that it makes. Each order is walked both ways, which is exact for pairs of columns
    that interact. The walks are fixed, so a row's result does not depend on the other rows.
    """
    swapper = Swapper(predict, pl.concat([background.like(frame), frame]), names)
    single = swapper.influential(np.arange(ROWS)) if names else []
    rest = np.setdiff1d(np.arange(len(names)), single)
    players = [np.array([at]) for at in single] + [rest] * bool(len(rest))
    titles = [names[at] for at in single] + [OTHER_COLUMNS] * bool(len(rest))
    if not players or not len(predicted):
        return Contributions(titles, predicted.max(axis=1), np.empty((len(predicted), len(titles))))
    random = np.random.default_rng(0)
    forward = np.array([random.permutation(len(players)) for _ in range(ROWS)])
    orders, donors = np.vstack([forward, forward[:, ::-1]]), np.tile(np.arange(ROWS), 2)
    swaps: list[Swap] = [
        (np.concatenate([players[at] for at in order[done:]]), donor)
        for order, donor in zip(orders, donors.tolist(), strict=True)
        for done in range(len(players))
    ]
    pieces = -(-predicted.size * len(swaps) // MOST_OUTPUTS)
    parts = [
        _credit(swapper(ROWS + rows, swaps), predicted[rows], orders)
        for rows in np.array_split(np.arange(len(predicted)), min(pieces, len(predicted)))
    ]
    base, values = (np.concatenate(each) for each in zip(*parts, strict=True))
    return Contributions(titles, base, values)


def _credit(
    passed: np.ndarray, predicted: np.ndarray, orders: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The base and contributions, from the predictions along each walk."""
    rows, output = np.arange(len(predicted)), predicted.argmax(axis=1)
    ends = np.broadcast_to(predicted[rows, output], (len(orders), 1, len(rows)))
    walks = np.hstack([passed[:, rows, output].reshape(*orders.shape, len(rows)), ends])
    steps = np.take_along_axis(np.diff(walks, axis=1), np.argsort(orders)[:, :, None], axis=1)
    # A walk that leaves a formula's domain is dropped whole, so the rest still add up.
    whole = np.isfinite(walks).all(axis=1)
    count = np.where(whole.any(axis=0), whole.sum(axis=0), np.nan)
    base = np.where(whole, walks[:, 0], 0).sum(axis=0) / count
    return base, (np.where(whole[:, None], steps, 0).sum(axis=0) / count).T
