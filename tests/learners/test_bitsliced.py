"""Our evaluation of LightGBM's trees, against LightGBM's own."""

import lightgbm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from holdwater.learners.lightgbm import trees_text
from holdwater.learners.trees import bitsliced
from holdwater.learners.trees.lightgbm_text import read_trees


def rows(count, random, levels, missing):
    numbers = [random.normal(size=count), random.integers(-2, 3, count), random.random(count) * 1e9]
    codes = [random.integers(0, 4, count), random.integers(0, levels, count)]
    matrix = np.column_stack([*numbers, *codes]).astype(np.float32)
    matrix[random.random(matrix.shape) < missing] = np.nan
    return matrix


def trained(seed, classes=0, leaves=31, levels=40, missing=0.1, rounds=6, **more):
    random = np.random.default_rng(seed)
    matrix = rows(1_500, random, levels, missing)
    y = np.sin(3 * np.nan_to_num(matrix, nan=0.5)).sum(axis=1) + random.normal(size=len(matrix))
    options = {"num_leaves": leaves, "min_data_in_leaf": 1, "min_data_per_group": 2}
    if classes:
        y = y.argsort().argsort() * classes // len(y)
        options |= {"objective": "multiclass", "num_class": classes}
    data = lightgbm.Dataset(matrix, y, categorical_feature=[3, 4])
    return lightgbm.train(options | more | {"verbose": -1, "num_threads": 1}, data, rounds)


def assert_same(booster, matrix):
    ours = read_trees(trees_text(booster.model_to_string().encode())).predict(matrix)
    theirs = booster.predict(matrix, raw_score=True, num_threads=1).reshape(len(matrix), -1)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-12)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 1_000),
    classes=st.sampled_from([0, 3]),
    leaves=st.sampled_from([2, 7, 32, 33, 300]),
    levels=st.sampled_from([3, 32, 150]),
    missing=st.sampled_from([0, 0.2]),
    count=st.sampled_from([1, 8, 500]),
)
def test_scores_are_lightgbms_on_missing_values_and_unseen_levels(
    seed, classes, leaves, levels, missing, count
):
    new = rows(count, np.random.default_rng(seed + 1), levels + 40, 0.1)
    assert_same(trained(seed, classes, leaves, levels, missing), new)


def test_cells_on_either_side_of_a_threshold():
    booster = trained(0)
    splits = booster.trees_to_dataframe().query("decision_type == '<='")
    near = splits["threshold"].to_numpy(float).clip(-1e30, 1e30).astype(np.float32)
    near = near[np.abs(near) > 1e-30]
    cells = np.concatenate([np.nextafter(near, -np.inf), near, np.nextafter(near, np.inf), [0]])
    assert_same(booster, np.tile(cells[:, None], 5).astype(np.float32))


def test_trees_with_no_split():
    assert_same(trained(0, min_gain_to_split=1e9), rows(9, np.random.default_rng(0), 5, 0.1))


@pytest.mark.parametrize("classes", [0, 3])
def test_a_row_gets_the_same_digits_in_any_batch(classes, monkeypatch):
    trees = read_trees(trees_text(trained(1, classes, rounds=20).model_to_string().encode()))
    matrix = rows(300, np.random.default_rng(2), 40, 0.1)
    together = trees.predict(matrix)
    assert np.array_equal(trees.predict(matrix[7:8]), together[7:8])
    assert trees.predict(matrix[:0]).shape == (0, classes or 1)
    for name, small in (("MOST_ROWS", 70), ("LEAF_SET_BYTES", 2_000), ("LOOKUP_CELLS", 150)):
        monkeypatch.setattr(bitsliced, name, small)
    assert np.array_equal(trees.predict(matrix), together)
