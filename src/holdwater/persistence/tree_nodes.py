"""Checking a tree's node indices, since a bad one can crash the code that follows it."""

import numpy as np

LEAF = -1


def check_nodes(left: np.ndarray, right: np.ndarray, feature: np.ndarray, columns: int) -> None:
    """A bad index would crash the process inside compiled code, and a cycle would hang it."""
    count = len(left)
    inner = np.flatnonzero(left != LEAF)
    children = np.stack([left[inner], right[inner]])
    if (
        count == 0
        or ((children <= inner) | (children >= count)).any()
        or ((feature[inner] < 0) | (feature[inner] >= columns)).any()
    ):
        raise ValueError("a tree's nodes point outside it")
