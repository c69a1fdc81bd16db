import warnings

import numpy as np
import polars as pl
import pytest
import sklearn
from lightgbm import LGBMRegressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import BaggingRegressor, StackingRegressor, VotingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import table

import holdwater as hw

# Rows that differ only in their target, of which the heavy ones say 10.
X = np.tile(np.linspace(0, 1, 40), 2).reshape(2, -1).T.reshape(-1, 1)
Y, WEIGHT = np.tile([0.0, 10.0], 40), np.tile([1, 99], 40)


@pytest.mark.parametrize(
    "estimator",
    [
        VotingRegressor([("ridge", Ridge())]),
        StackingRegressor([("ridge", Ridge())], cv=2),
        GridSearchCV(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1]}, cv=2),
        make_pipeline(StandardScaler(), TransformedTargetRegressor(Ridge())),
    ],
)
def test_weights_reach_the_inside_of_a_meta_estimator(estimator):
    frame = pl.DataFrame({"x": X[:, 0], "y": Y, "w": WEIGHT})
    options = {"task": "regression", "test": 0, "folds": 2, "group": False}
    model = hw.fit(frame, "y", weight="w", layers=[[estimator]], **options)
    assert model.predict(frame).mean() > 9


def test_scikit_learn_can_hand_us_weights_directly_or_by_routing():
    ours = hw.Regressor([["linear"]], folds=2)
    assert (
        BaggingRegressor(ours, 2, random_state=0).fit(X, Y, sample_weight=WEIGHT).predict(X).mean()
        > 9
    )
    with sklearn.config_context(enable_metadata_routing=True):
        asking = ours.set_fit_request(sample_weight=True)
        assert cross_val_predict(asking, X, Y, cv=2, params={"sample_weight": WEIGHT}).mean() > 9


def test_fitting_twice_on_a_frame_does_not_warn():
    frame, ours = table(60).to_pandas(), hw.Regressor([["linear"]], folds=2)
    with warnings.catch_warnings(action="error"):
        ours.fit(frame[["a", "b"]], frame["y"]).fit(frame[["a", "b"]], frame["y"])
    assert ours.feature_names_in_.tolist() == ["a", "b"]


def test_a_booster_inside_a_pipeline_gets_one_thread_and_the_seed():
    pipeline = make_pipeline(LGBMRegressor(n_estimators=2, verbose=-1))
    model = hw.fit(table(80), "y", layers=[{"own": pipeline}], test=0, folds=2, seed=7)
    inner = model.fitted.stack.layers[0]["own"].members[0].predictor.fitted.value[-1]
    assert (inner.n_jobs, inner.random_state, pipeline[-1].n_jobs) == (1, 7, None)


def test_catboost_leaves_no_folder_behind(tmp_path, monkeypatch):
    catboost = pytest.importorskip("catboost")
    monkeypatch.chdir(tmp_path)
    own = catboost.CatBoostRegressor(iterations=2, verbose=0)
    assert not hw.fit(table(80), "y", layers=[[own]], test=0, folds=2).summary.skipped
    assert not list(tmp_path.iterdir())
