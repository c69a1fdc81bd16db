"""What every learner must do."""

from importlib.util import find_spec

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from tables import TASKS, outputs, table

import holdwater as hw
from holdwater.engine.job import Job, run_job
from holdwater.features.inputs import Inputs
from holdwater.features.training import Training
from holdwater.learners.learner import NAMES
from holdwater.scoring.objective import Objective
from holdwater.splitting.rule import Rule

SMALLER = {"forest": 30, "extra_trees": 20, "catboost": 40}


def learner(name):
    if name in ("catboost", "xgboost") and not find_spec(name):
        pytest.skip(f"the {name} extra is not installed")
    return hw.Learner(name, **({"n_estimators": SMALLER[name]} if name in SMALLER else {}))


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", NAMES)
def test_contract(name, task, tmp_path):
    frame = table(300, task).with_columns(pl.when(pl.col("idle") < 1).then("b"))
    new = table(60, task, seed=1).with_columns(pl.col("colour").replace("red", "pink"))
    first, second = (
        hw.fit(frame, "y", layers=[[learner(name)]], folds=3, test=0.3, threads=threads)
        for threads in (1, 3)
    )
    predicted = outputs(first, new)
    assert np.isfinite(predicted).all()
    assert np.array_equal(predicted, outputs(second, new))
    assert np.allclose(predicted[5:6], outputs(first, new[5:6]), rtol=1e-9, atol=1e-9)
    if task != "regression":
        assert np.allclose(predicted.sum(axis=1), 1, atol=1e-6)
    first.save(tmp_path / "m.hw")
    assert np.array_equal(predicted, outputs(hw.load(tmp_path / "m.hw"), new))
    ours, trivial = first.test_score.value, first.summary.baseline_score.value
    if name != "baseline":
        assert ours > 0.85 if task == "binary" else ours < 0.85 * trivial


@pytest.mark.parametrize("name", NAMES)
def test_weights_reach_every_learner(name):
    x = np.tile(np.linspace(0, 1, 100), 2)
    frame = pl.DataFrame({"x": x, "y": np.repeat([0.0, 10.0], 100), "w": np.repeat([1, 99], 100)})
    options = {"weight": "w", "task": "regression", "test": 0, "folds": 2, "group": False}
    model = hw.fit(frame, "y", layers=[[learner(name)]], **options)
    # A full-grown tree has a leaf per x, and a bag may hold only the light row of the two.
    assert model.predict(frame).mean() > (6.5 if name == "forest" else 9)


def training(classes=0):
    random = np.random.default_rng(0)
    x = random.normal(size=(700, 4))
    y = x @ [1, -1, 0.5, 0] + random.normal(size=700)
    y = np.digitize(y, np.linspace(-1, 1, classes + 1)[1:-1]) if classes else y
    return Training(Inputs.of(x), y, None, Rule(700, y), Objective(classes)), x, y


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (hw.Learner("linear", alpha=30.0, numbers="filled"), Ridge(30)),
        (hw.Learner("knn", n_neighbors=7, numbers="filled"), KNeighborsRegressor(7)),
    ],
)
def test_shortcuts_equal_literal_folds(ours, theirs):
    data, x, y = training()
    folds = data.rule.folds(5, 0)
    for fold, predicted in zip(folds, run_job(data, Job(ours, folds)).predictions, strict=True):
        expected = theirs.fit(x[fold.train], y[fold.train]).predict(x[fold.scored])
        assert np.allclose(predicted[:, 0], expected, atol=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_regression_agrees_with_scikit_learn(classes):
    data, x, y = training(classes)
    member = run_job(data, Job(hw.Learner("linear", alpha=4.0, numbers="filled"))).member
    expected = LogisticRegression(C=0.25, tol=1e-9).fit(x, y).predict_proba(x)
    assert np.allclose(member.predict(data.inputs), expected[:, int(classes == 2) :], atol=3e-3)


def test_ridge_on_more_columns_than_rows_agrees_with_scikit_learn():
    x, new = np.random.default_rng(0).normal(size=(2, 40, 90))
    data = Training(Inputs.of(x), x[:, 0], None, Rule(40), Objective())
    member = run_job(data, Job(hw.Learner("linear", alpha=5.0, numbers="filled"))).member
    expected = Ridge(5).fit(x, x[:, 0]).predict(new)
    assert np.allclose(member.predict(Inputs.of(new))[:, 0], expected, atol=1e-5)


@pytest.mark.parametrize("name", ["forest", "extra_trees"])
def test_a_forest_learns_where_missing_values_go(name):
    x = np.random.default_rng(0).normal(size=(400, 1))
    y = np.where(np.arange(400) % 5, x[:, 0], -9.0)
    x[::5] = np.nan
    data = Training(Inputs.of(x), y, None, Rule(400), Objective())
    member = run_job(data, Job(hw.Learner(name, n_estimators=5, numbers="raw"))).member
    predicted = member.predict(Inputs.of(np.array([[np.nan], [1.0], [-1.0]])))
    assert np.allclose(predicted[:, 0], [-9, 1, -1], atol=0.3)


def test_out_of_bag_predictions_know_nothing_of_their_own_row():
    frame = table(600).with_columns(y=np.random.default_rng(5).normal(size=600))
    model = hw.fit(frame, "y", layers=[[hw.Learner("forest", n_estimators=40)]], test=0)
    assert abs(np.corrcoef(model.out_of_fold["forest"], frame["y"])[0, 1]) < 0.15


def test_a_misspelt_name_or_parameter_gets_a_suggestion():
    with pytest.raises(hw.HoldwaterError, match="Did you mean 'lightgbm'"):
        hw.fit(table(), "y", layers=[["lightgmb"]])
    with pytest.raises(hw.HoldwaterError, match="Did you mean 'n_neighbors'"):
        hw.fit(table(), "y", layers=[[hw.Learner("knn", n_neighbours=3)]])
