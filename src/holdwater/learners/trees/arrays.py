"""scikit-learn's decision trees as plain arrays, which no release of it can outdate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from holdwater.persistence.tree_nodes import LEAF, check_nodes
from holdwater.stored import Stored


@cache
def _stump(columns: int) -> Any:
    """A fitted tree taken apart, since how one is put together differs between releases."""
    from sklearn.tree import DecisionTreeRegressor

    return DecisionTreeRegressor().fit(np.eye(2, columns), [0, 1]).tree_.__reduce__()


@dataclass(frozen=True, eq=False)
class Tree(Stored):
    columns: int
    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    # One row per leaf, in node order.
    values: np.ndarray
    missing_goes_left: np.ndarray | None = None

    def __post_init__(self) -> None:
        check_nodes(self.left, self.right, self.feature, self.columns)

    @classmethod
    def of(cls, fitted: Any, values: np.ndarray) -> "Tree":
        left, right, feature = (
            part.astype(np.int32)
            for part in (fitted.children_left, fitted.children_right, fitted.feature)
        )
        threshold, missing = fitted.threshold.copy(), fitted.missing_go_to_left.astype(bool)
        return cls(fitted.n_features, left, right, feature, threshold, values, missing)

    @cached_property
    def walker(self) -> tuple[Any, np.ndarray]:
        """A scikit-learn tree to find leaves with, and each node's row in `values`."""
        kind, arguments, state = _stump(self.columns)
        nodes = np.repeat(state["nodes"][:1], len(self.left))
        nodes["left_child"], nodes["right_child"] = self.left, self.right
        nodes["feature"], nodes["threshold"] = self.feature, self.threshold
        if self.missing_goes_left is not None:
            nodes["missing_go_to_left"] = self.missing_goes_left
        walker, values = kind(*arguments), np.zeros((len(nodes), 1, 1))
        walker.__setstate__(state | {"node_count": len(nodes), "nodes": nodes, "values": values})
        return walker, np.cumsum(self.left == LEAF, dtype=np.int32) - 1

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        if matrix.shape[1] != self.columns:
            raise ValueError("a tree was given the wrong number of columns")
        walker, leaf_of = self.walker
        return self.values.take(leaf_of.take(walker.apply(matrix)), axis=0)


@dataclass(frozen=True, eq=False)
class Forest(Stored):
    trees: Sequence[Tree]

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        matrix = np.ascontiguousarray(matrix, dtype=np.float32)
        total = np.zeros((len(matrix), self.trees[0].values.shape[1]))
        for tree in self.trees:
            total += tree.predict(matrix)
        return total / len(self.trees)
