"""Splits that train on the past and score what follows."""

import numpy as np

from holdwater.splitting.values import Fold

# Under a time and group rule, one in this many groups that span the cut is scored.
SPANNING_TURNS = 3


def cut_points(time: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Distinct times with about those shares of the rows, and at least one row, before them."""
    ordered = np.sort(time)
    second = np.searchsorted(ordered, ordered[0], side="right")
    if second == len(ordered):
        return np.empty(0)
    positions = np.floor(np.round(shares * len(ordered), 6)).astype(int)
    return np.unique(ordered[np.clip(positions, second, len(ordered) - 1)])


def forward_fold(
    time: np.ndarray,
    group: np.ndarray | None,
    start: float,
    stop: float,
    gap: float,
    seed: int,
    turn: int,
) -> Fold | None:
    train = time < start - gap
    scored = (time >= start) & (time < stop)
    if group is not None:
        # A group on both sides gives up either its past or its future.
        spanning = np.random.default_rng(seed).permutation(
            np.intersect1d(group[train], group[scored])
        )
        held = spanning[turn % SPANNING_TURNS :: SPANNING_TURNS]
        train &= ~np.isin(group, held)
        scored &= ~np.isin(group, np.setdiff1d(spanning, held))
    if not (train.any() and scored.any()):
        return None
    return Fold(np.flatnonzero(train), np.flatnonzero(scored))
