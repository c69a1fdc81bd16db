from itertools import permutations

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import holdwater as hw
from holdwater.explain.background import ROWS, Background
from holdwater.explain.contributions import contributions


def table(rows=300):
    random = np.random.default_rng(0)
    words = ["red", "green", "blue", "large", "small", "old", "new", "cheap"]
    hours = random.integers(0, 9_000, rows).astype("timedelta64[h]")
    when = pl.Series((np.datetime64("2020-01-01") + hours).astype("M8[us]"))
    frame = pl.DataFrame(
        {
            "x": random.normal(size=rows),
            "base": random.normal(size=rows),
            "kind": random.choice(["a", "b", "c"], rows),
            "when": when.dt.replace_time_zone("Asia/Tokyo"),
            "note": [" ".join(random.choice(words, 9)) + f" private{n}" for n in range(rows)],
        }
    )
    return frame.with_columns(
        y=2 * pl.col("x") + (pl.col("kind") == "a") + random.normal(size=rows)
    )


def fit(frame, layers=(("linear", "lightgbm"),), **options):
    layers = [list(layer) for layer in layers]
    return hw.fit(frame, "y", test=0, folds=2, time=False, layers=layers, **options)


@pytest.mark.parametrize("cuts", [None, [0], [0, 1]], ids=["values", "two", "three"])
def test_contributions_add_up_to_the_prediction(cuts, tmp_path):
    frame = table()
    if cuts:
        frame = frame.with_columns(y=pl.Series(np.digitize(frame["y"], cuts)))
    fit(frame, types={"note": "text"}, out=tmp_path / "m.hw")
    model, rows = hw.load(tmp_path / "m.hw"), frame.head(6).drop("y")
    found = model.explain(rows)
    expected = model.predict(rows)
    if cuts:
        chances = model.predict_proba(rows)
        expected = chances[:, 1] if len(cuts) == 1 else chances.max(axis=1)
    np.testing.assert_allclose(found["prediction"], expected)
    # The user's own column keeps its name, and ours steps aside.
    total = found.select("base_", *rows.columns).sum_horizontal()
    np.testing.assert_allclose(total, expected, atol=1e-9)
    assert found.select(pl.col("x").abs().mean() > pl.col("base").abs().mean()).item()
    alone = model.explain(rows[3:4]).drop("class", strict=False)
    np.testing.assert_allclose(alone, found[3:4].drop("class", strict=False), atol=1e-5)


def test_the_background_holds_no_row_and_no_free_text():
    frame = table()
    background = fit(frame, [["linear"]], types={"note": "text"}).fitted.details.background
    assert set(background.categories) == {"kind"}
    pairs = {tuple(row) for row in background.numbers[:, :2]}
    assert len(pairs & set(frame.select("x", "base").rows())) <= 1


def test_a_formula_gives_coefficient_times_distance_and_nothing_for_a_gap():
    model = fit(table().select("x", "kind", "y"), [["y ~ x + kind"]])
    slope = model.coefficients.filter(term="x")["estimate"].item()
    found = model.explain({"x": [0.5, 2.5, None], "kind": ["a", "a", "b"]})
    assert found["x"][1] - found["x"][0] == pytest.approx(2 * slope)
    assert found.row(2) == (None,) * 4


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 10_000))
def test_pairwise_interactions_get_their_exact_shapley_values(seed):
    random, names = np.random.default_rng(seed), ("a", "b", "c")
    matrix, usual, row = (random.normal(size=shape) for shape in ((3, 3), (ROWS, 3), (1, 3)))

    def model(values):
        return ((np.asarray(values) @ matrix) * np.asarray(values)).sum(axis=1, keepdims=True)

    def worth(known):
        return model(np.where(np.isin(range(3), known), row, usual)).mean()

    exact = np.zeros(3)
    for order in permutations(range(3)):
        for at, column in enumerate(order):
            exact[column] += (worth(order[: at + 1]) - worth(order[:at])) / 6
    frame = pl.DataFrame(row, schema=list(names), orient="row")
    found = contributions(model, frame, Background(names, usual, {}), names, model(row))
    np.testing.assert_allclose(found.values[0], exact, atol=1e-9)


def test_on_a_wide_table_the_least_columns_share_one_contribution():
    random, names = np.random.default_rng(0), tuple(f"c{at}" for at in range(150))
    slopes, usual, rows = 0.9 ** np.arange(150)[::-1], *random.normal(size=(2, ROWS, 150))
    frame = pl.DataFrame(rows[:2], schema=list(names), orient="row")

    def model(values):
        return np.asarray(values) @ slopes[:, None]

    found = contributions(model, frame, Background(names, usual, {}), names, model(frame))
    assert found.names[-2:] == ["c149", "(other columns)"]
    np.testing.assert_allclose(found.values[:, -2], rows[:2, -1] - usual[:, -1].mean())
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), model(frame)[:, 0])


def test_too_many_rows_are_refused():
    model = fit(table().select("x", "y"), [["linear"]])
    with pytest.raises(hw.HoldwaterError, match="at most 10,000 rows"):
        model.explain({"x": np.zeros(10_001)})
