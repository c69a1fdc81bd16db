"""Random forests, grown a tree at a time so that they can stop, and validated out of bag."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from holdwater.features.anonymity import FEWEST_ROWS
from holdwater.features.encoding import Features
from holdwater.features.training import Training
from holdwater.learners.contract import Algorithm, Fit, OutOfTimeError, Problem
from holdwater.learners.trees.arrays import Forest, Tree
from holdwater.persistence.tree_nodes import LEAF
from holdwater.scoring.links import in_all_classes
from holdwater.splitting.values import Fold

DEFAULTS = {
    "n_estimators": 100,
    "max_depth": None,
    "min_samples_leaf": None,
    "min_samples_split": 2,
    "max_features": None,
    "max_samples": None,
    "class_weight": None,
    "bootstrap": True,
}
# Unless told otherwise a tree draws at most this many rows, so time and size stay bounded.
MOST_DRAWS = 40_000
FEWEST_TREES_OUT_OF_BAG = 30


def _draws(problem: Problem, index: int) -> np.ndarray:
    """How often each row is in one tree's bag."""
    rows, asked = len(problem.train), problem.settings["max_samples"]
    count = min(rows, MOST_DRAWS) if asked is None else asked
    count = max(round(count * rows), 1) if isinstance(count, float) else min(count, rows)
    random = np.random.default_rng([problem.seed, index])
    if problem.settings["bootstrap"]:
        return np.bincount(random.integers(rows, size=count), minlength=rows)
    return (random.permutation(rows) < count).astype(int)


def _row_weights(problem: Problem) -> np.ndarray:
    train, balance = problem.train, problem.settings["class_weight"]
    if balance is None:
        return train.importance
    if balance != "balanced" or not train.objective.is_classification:
        raise ValueError("class_weight can only be 'balanced', and only for classes")
    return train.importance / np.bincount(train.y, train.importance)[train.y] * len(train)


def grow_forest(problem: Problem, splitter: str = "best") -> Fit:
    import sklearn
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    train, settings, objective = problem.train, problem.settings, problem.train.objective
    matrix, weight = problem.matrix, _row_weights(problem)
    options = {
        "splitter": splitter,
        "max_depth": settings["max_depth"],
        "min_samples_split": settings["min_samples_split"],
        "min_samples_leaf": settings["min_samples_leaf"] or (1 if len(train) < 50_000 else 3),
        "max_features": settings["max_features"]
        or ("sqrt" if objective.is_classification else 0.5),
    }
    # On 0 and 1, squared error is the Gini impurity, and the regression tree is quicker.
    kind = DecisionTreeClassifier if objective.is_multiclass else DecisionTreeRegressor
    centre = 0 if objective.is_classification else train.y.mean()
    y = train.y - centre
    # scikit-learn only notices missing values while it checks its input.
    has_gaps = bool(np.isnan(matrix).any())

    def grow(index: int) -> Tree | None:
        if problem.clock.expired():
            return None
        tree = kind(**options, random_state=(problem.seed * 7919 + index) % 2**32)
        draws = _draws(problem, index)
        bag = np.flatnonzero(draws)
        # A compact, column-major copy, since a split reads one column of many rows.
        rows = np.asfortranarray(matrix.take(bag, axis=0))
        with sklearn.config_context(skip_parameter_validation=index > 0):
            tree.fit(rows, y[bag], weight[bag] * draws[bag], check_input=has_gaps)
        values = tree.tree_.value[tree.tree_.children_left == LEAF, 0]
        if objective.is_multiclass:
            shares = in_all_classes(values, tree.classes_, objective.classes)
            return Tree.of(tree.tree_, shares.astype(np.float32))
        return Tree.of(tree.tree_, values + centre)

    with ThreadPoolExecutor(problem.threads) as pool:
        trees = list(pool.map(grow, range(settings["n_estimators"])))
    if trees[0] is None:
        raise OutOfTimeError
    return Fit(Forest(tuple(trees[: [*trees, None].index(None)])))  # type: ignore[arg-type]


def has_small_leaves(settings: Mapping[str, Any]) -> bool:
    return (settings["min_samples_leaf"] or 1) < FEWEST_ROWS


def _out_of_bag(problem: Problem, folds: Sequence[Fold]) -> tuple[Fit, list[np.ndarray]]:
    fit = grow_forest(problem)
    assert isinstance(fit.predictor, Forest)
    # A sliver of the baseline covers a row that was in every bag.
    votes = np.full((len(problem.train), 1), 1e-9)
    total = votes * problem.train.best_constant
    for index, tree in enumerate(fit.predictor.trees):
        rows = np.flatnonzero(_draws(problem, index) == 0)
        total[rows] += tree.predict(problem.matrix.take(rows, axis=0))
        votes[rows] += 1
    return fit, [total[fold.scored] / votes[fold.scored] for fold in folds]


def _bags_are_folds(train: Training, settings: Mapping[str, Any]) -> bool:
    enough = settings["n_estimators"] >= FEWEST_TREES_OUT_OF_BAG
    return train.rule.independent and settings["bootstrap"] and enough


ALGORITHM = Algorithm(
    grow_forest,
    Features(categories="codes"),
    DEFAULTS,
    _out_of_bag,
    _bags_are_folds,
    keeps_rows=has_small_leaves,
)
