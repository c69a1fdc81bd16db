import numpy as np
import polars as pl
import pytest
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression

import holdwater as hw

TRUE = ["strong", "kind", "weak"]


def table(rows, seed=0, noise=6):
    random = np.random.default_rng(seed)
    columns = {f"noise{at}": random.normal(size=rows) for at in range(noise)}
    columns |= {name: random.normal(size=rows) for name in ("weak", "strong")}
    columns["kind"] = random.choice(["a", "b", "c"], rows)
    y = 3 * columns["strong"] + columns["weak"] + 4 * (columns["kind"] == "a")
    return pl.DataFrame(columns | {"y": y + random.normal(size=rows)})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    report = tmp_path_factory.mktemp("importance") / "report.html"
    return hw.fit(table(1_500), "y", test=0.4, folds=2, layers=[["lightgbm"]], report=report)


def assert_finds_the_true_columns(found):
    assert found["column"][:3].to_list() == TRUE
    assert (found["low"][:3] > 0).all()
    assert (found["low"][3:] <= 0).all()
    assert (found["high"][3:] >= 0).all()


def test_true_columns_come_first_and_noise_includes_zero(model):
    assert_finds_the_true_columns(model.importance())
    assert_finds_the_true_columns(model.importance(table(600, seed=1)))


@pytest.mark.parametrize("options", [{}, {"test": 0}], ids=["nested", "no test"])
def test_intervals_hold_for_all_noise_columns_at_once(options, tmp_path):
    missed = 0
    for seed in range(10):
        rows, report = table(400, seed), tmp_path / "r.html"
        found = hw.fit(rows, "y", layers=[["linear"]], report=report, **options).importance()
        assert found["column"][:3].to_list() == TRUE
        missed += ((found["low"][3:] > 0) | (found["high"][3:] < 0)).any()
    assert missed <= 2


def test_a_memoriser_gives_no_credit_to_noise_without_a_test_set(tmp_path):
    forest = hw.Learner("extra_trees", n_estimators=20)
    model = hw.fit(table(600), "y", test=0, layers=[[forest]], report=tmp_path / "r.html")
    assert (model.importance().filter(~pl.col("column").is_in(TRUE))["low"] <= 0).all()


def test_agrees_with_scikit_learn():
    train, new = (table(2_000, seed, noise=1).drop("kind") for seed in (0, 1))
    ours = hw.fit(train, "y", test=0, layers=[[LinearRegression()]]).importance(new)
    names = ours["column"].to_list()
    theirs = permutation_importance(
        LinearRegression().fit(train[names].to_numpy(), train["y"]),
        new[names].to_numpy(),
        new["y"],
        scoring="neg_root_mean_squared_error",
        n_repeats=20,
        random_state=0,
    )
    np.testing.assert_allclose(ours["importance"], theirs.importances_mean, rtol=0.08, atol=0.005)


def test_a_wide_table_is_screened_for_its_true_columns():
    train, new = (table(500, seed, noise=130) for seed in (0, 1))
    found = hw.fit(train, "y", test=0, folds=2, layers=[["linear"]]).importance(new)
    assert found.height == 100
    assert found["column"][:3].to_list() == TRUE


def test_effect_curves_have_the_true_shape(tmp_path):
    model = hw.fit(table(1_500), "y", test=0.2, layers=[["linear"]], report=tmp_path / "r.html")
    effects = {each.curve.name: each for each in model.fitted.details.effects}
    strong, kind = effects["strong"].curve, effects["kind"]
    assert np.polyfit(strong.x, strong.y, 1)[0] == pytest.approx(3, rel=0.05)
    assert kind.levels[0] == "a"
    assert kind.curve.y[0] - kind.curve.y[1] == pytest.approx(4, rel=0.05)


def test_without_stored_importance_it_asks_for_rows():
    model = hw.fit(table(200), "y", test=0.3, layers=[["linear"]])
    with pytest.raises(hw.HoldwaterError, match=r"importance\(rows\)"):
        model.importance()
    with pytest.raises(hw.HoldwaterError, match="No column 'y'"):
        model.importance(table(50).drop("y"))


def test_training_rows_are_pointed_out(model, caplog):
    model.importance(table(1_500).head(100))
    assert "trained on 100 rows" in caplog.text
