"""Saving users' estimators, and loading those of the types that we or the caller have vetted."""

import gc
from collections.abc import Iterator, Sequence
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from holdwater.errors import HoldwaterError
from holdwater.persistence.tree_nodes import LEAF, check_nodes
from holdwater.stored import Foreign

TREE = "sklearn.tree._tree.Tree"
HISTOGRAM_TREE = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"
SEARCH_TREES = ("sklearn.neighbors._kd_tree.KDTree", "sklearn.neighbors._ball_tree.BallTree")
# Beyond what skops trusts: plain containers, and trees, whose indices are checked below.
VETTED = frozenset(
    {
        TREE,
        HISTOGRAM_TREE,
        *SEARCH_TREES,
        "sklearn.metrics._dist_metrics.EuclideanDistance64",
        "sklearn.metrics._dist_metrics.ManhattanDistance64",
        "numpy.dtype",
        "collections.OrderedDict",
        "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
        "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    }
)


def dump_estimator(estimator: Foreign, verify: bool) -> bytes:
    import skops.io

    try:
        data = skops.io.dumps(estimator.value)
        if verify:
            load_own_estimators([data])
    except Exception as error:
        raise HoldwaterError(
            f"{estimator.name} cannot be saved so that it loads again ({error}). A model file "
            "holds the names of functions and classes, not their code: define yours at the top "
            "level of a module, and not as a lambda."
        ) from error
    return data


def load_own_estimators(dumped: list[bytes]) -> list[Any]:
    """With no vetting: only for what was written from the estimators that this user passed."""
    import skops.io

    return [skops.io.loads(data, skops.io.get_untrusted_types(data=data)) for data in dumped]


def load_estimators(dumped: list[bytes], trusted: Sequence[Any]) -> list[Any]:
    import skops.io

    given = [trusted] if isinstance(trusted, str) else trusted
    named = {kind if isinstance(kind, str) else _full_name(kind) for kind in given}
    needed = {kind for data in dumped for kind in skops.io.get_untrusted_types(data=data)}
    if needed - VETTED - named:
        raise HoldwaterError(
            "This model holds types that Holdwater has not vetted, and loading them could run "
            f"code. If you trust its source, pass trusted={sorted(needed - VETTED)!r} "
            "(--trusted NAME for each)."
        )
    estimators = [skops.io.loads(data, trusted=list(needed)) for data in dumped]
    _check_trees(estimators)
    return estimators


def _full_name(kind: Any) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _check_trees(estimator: Any) -> None:
    for owner in _parts(estimator):
        state = getattr(owner, "__dict__", {})
        columns = state.get("n_features_in_")
        if _full_name(type(tree := state.get("tree_"))) == TREE and tree is not None:
            if tree.node_count > tree.capacity:
                raise ValueError("a tree counts more nodes than it has")
            check_nodes(tree.children_left, tree.children_right, tree.feature, columns or 0)
        if _full_name(type(owner)) in SEARCH_TREES:
            _check_search_tree(*owner.get_arrays())
        for predictor in _parts(state.get("_predictors")):
            if _full_name(type(predictor)) == HISTOGRAM_TREE:
                nodes = predictor.nodes
                left = np.where(nodes["is_leaf"], LEAF, nodes["left"].astype(int))
                check_nodes(left, nodes["right"], nodes["feature_idx"], columns or 0)


def _check_search_tree(
    rows: np.ndarray, order: np.ndarray, nodes: np.ndarray, bounds: np.ndarray
) -> None:
    ends = np.concatenate([order + 1, nodes["idx_start"] + 1, nodes["idx_end"]])
    inner = np.flatnonzero(nodes["is_leaf"] == 0)
    fits = len(order) == len(rows) and bounds.shape[1:] == (len(nodes), rows.shape[1])
    if not fits or ends.min() < 1 or ends.max() > len(rows) or (2 * inner + 2 >= len(nodes)).any():
        raise ValueError("a neighbour tree's nodes point outside it")


def _parts(root: Any) -> Iterator[Any]:
    """Every object that `root` holds, at any depth."""
    waiting, seen = [root], {}
    while waiting:
        value = waiting.pop()
        if id(value) in seen or isinstance(value, type | ModuleType | FunctionType):
            continue
        seen[id(value)] = value
        yield value
        boxed = isinstance(value, np.ndarray) and value.dtype == object
        waiting += list(value.flat) if boxed else gc.get_referents(value)
