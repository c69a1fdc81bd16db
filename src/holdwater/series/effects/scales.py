"""Choosing for each series whether its effects multiply, add, or lie in between."""

from dataclasses import dataclass

import numpy as np

from holdwater.series.data.panel import ratio
from holdwater.series.effects.lanes import Lanes

# The larger the offset in log(value + offset), the more nearly effects add. These are the ones
# tried, as multiples of the series' mean.
OFFSETS = (0.0, 0.3, 1.5)
# Effects multiply unless adding makes the changes likelier by this much each.
ADDITIVE_MARGIN = 0.03
# Series with more zeros than this have no level to measure effects against.
MOST_ZEROS = 0.5
# A few negative values, such as returns, count as 0.
MOST_NEGATIVES = 0.02


@dataclass(frozen=True, eq=False)
class Scales:
    """A row per series. An offset of 0 stands for no logarithm."""

    offset: np.ndarray
    unit: np.ndarray
    # Whether the series has anything to decompose.
    usable: np.ndarray


def choose_scales(values: np.ndarray, lanes: Lanes) -> Scales:
    """By the likelihood of the changes from slot to slot, of which the later count more."""
    owner, seen = lanes.owner, ~np.isnan(values)
    recency = (lanes.cells // lanes.shape[1] + 1.0) ** 2
    follows = owner == np.roll(owner, 1)
    heads = np.flatnonzero(np.diff(owner, prepend=-1))

    def mean(terms: np.ndarray, counted: np.ndarray = seen) -> np.ndarray:
        sums = np.add.reduceat(np.where(counted, terms * recency, 0), heads)
        return ratio(sums, np.add.reduceat(counted * recency, heads))

    def change(terms: np.ndarray) -> np.ndarray:
        changes, paired = terms - np.roll(terms, 1), follows & seen & np.roll(seen, 1)
        return np.sqrt(mean((changes - mean(changes, paired)[owner]) ** 2, paired))

    size, zeros, plain = mean(np.abs(values)), mean(values == 0), change(values)
    whole = mean(values != np.rint(values)) == 0
    least = np.maximum(size * (0.01 + zeros), whole * np.minimum(size, 1))
    offsets = least + size * np.array(OFFSETS)[:, None]
    logged = (np.log(np.maximum(values, 0) + offset[owner]) for offset in offsets)
    losses = np.array([*(np.log(change(each)) + mean(each) for each in logged), np.log(plain)])
    losses[:-1, mean(values < 0) > MOST_NEGATIVES] = np.inf
    best = np.argmin(losses + ADDITIVE_MARGIN * np.linspace(0, 1, len(losses))[:, None], axis=0)
    usable = (plain > 1e-9 * size) & (zeros <= MOST_ZEROS)
    offset = np.vstack([offsets, 0 * size])[best, np.arange(len(best))]
    return Scales(np.where(usable, offset, 0), np.where(usable, size, 1), usable)
