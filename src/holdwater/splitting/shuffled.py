"""Random and stratified splits, of rows or of whole groups."""

import numpy as np

NUMERIC_STRATA = 10


def dense_codes(values: np.ndarray) -> np.ndarray:
    """Codes from 0 in order of first appearance, so they say nothing of rows left out."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def dealing_order(
    members: np.ndarray, target: np.ndarray | None, entities: bool, seed: int
) -> np.ndarray:
    """The groups that may be scored, shuffled within strata.

    Dealing them out in this order, like cards, gives every part its share of each stratum.
    """
    sizes = np.bincount(members)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    strata = np.zeros(len(sizes), dtype=np.intp)
    if target is not None and target.dtype.kind == "i":
        counts = np.bincount(target)
        rarity = np.argsort(np.argsort(-counts, kind="stable"))
        np.maximum.at(strata, members, rarity[target])
        # A class's only row can teach or be scored, not both. It teaches.
        shuffled = shuffled[~np.isin(shuffled, members[counts[target] == 1])]
    elif target is not None and not entities:
        strata[members] = _quantile_bins(target)
    elif entities:
        strata = _quantile_bins(sizes)
    return shuffled[np.argsort(strata[shuffled], kind="stable")]


def _quantile_bins(values: np.ndarray) -> np.ndarray:
    bins = int(np.clip(len(values) // 20, 1, NUMERIC_STRATA))
    return np.searchsorted(np.quantile(values, np.arange(1, bins) / bins), values)
