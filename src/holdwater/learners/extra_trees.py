"""Extremely randomised trees: a forest with random cut points and no bags."""

from functools import partial

from holdwater.features.encoding import Features
from holdwater.learners.contract import Algorithm
from holdwater.learners.forest import DEFAULTS, grow_forest, has_small_leaves

ALGORITHM = Algorithm(
    partial(grow_forest, splitter="random"),
    Features(categories="means"),
    DEFAULTS | {"bootstrap": False},
    keeps_rows=has_small_leaves,
)
