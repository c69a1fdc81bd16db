import numpy as np
import pytest
from sklearn.linear_model import Ridge
from tables import TREES, table

import holdwater as hw

QUICK = {"test": 0, "folds": 2, "time": False, "group": False}


def candidates(model):
    return set(model.leaderboard["candidate"])


def test_auto_is_the_portfolio_and_others_join_it():
    frame = table(150)
    usual, alone = (hw.fit(frame, "y", layers=each, **QUICK) for each in (None, [["auto"]]))
    assert np.array_equal(usual.predict(frame), alone.predict(frame))
    more = hw.fit(frame, "y", layers=[["auto", "knn", TREES]], **QUICK)
    assert candidates(more) >= candidates(usual) - {"kernel"} | {"knn", "lightgbm_2"}
    assert "lightgbm_2 (n_estimators=30, learning_rate=0.2)" in str(more)
    assert more.predict(frame, "knn").shape == (150,)


def test_a_layer_may_stand_on_auto():
    model = hw.fit(table(150), "y", layers=[["auto"], ["linear"]], **QUICK)
    assert model.summary.winner == "linear"
    assert candidates(model) >= {"lightgbm", "mlp", "linear_2"}
    with pytest.raises(hw.HoldwaterError, match="first layer"):
        hw.fit(table(150), "y", layers=[["linear"], ["auto"]])


def test_variants_of_a_learner_show_what_differs(tmp_path):
    layer = [TREES.but(num_leaves=4), TREES.but(num_leaves=9), "linear", Ridge(), Ridge(alpha=50)]
    model = hw.fit(table(150), "y", layers=[layer], **QUICK)
    settings = dict(model.leaderboard.select("candidate", "settings").iter_rows())
    assert {name: said for name, said in settings.items() if said} == {
        "lightgbm": "num_leaves=4",
        "lightgbm_2": "num_leaves=9",
        "Ridge": "alpha=1.0",
        "Ridge_2": "alpha=50",
    }
    model.report(tmp_path / "r.html")
    assert "lightgbm_2 (num_leaves=9)" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "lightgbm_2 (num_leaves=9)" in str(hw.compare(table(150), layer[:2], "y", folds=2))


def test_among_many_classes_a_booster_stays_only_where_it_helps():
    random = np.random.default_rng(0)
    x = random.normal(size=(1_200, 12))
    smooth = (x @ random.normal(size=(12, 10))).argmax(axis=1)
    stripes = np.searchsorted(np.sort(x[:, 0])[60::60], x[:, 0]) % 10
    kept = [
        "lightgbm" not in hw.fit(x, y, task="multiclass", test=0.2).summary.skipped
        for y in (smooth, stripes)
    ]
    assert kept == [False, True]
    stacked = hw.fit(x, stripes, task="multiclass", layers=[["auto"], ["knn"]], **QUICK)
    assert candidates(stacked) >= {"lightgbm", "mlp", "linear"}
