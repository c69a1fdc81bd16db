import runpy
import subprocess
import sys

import lightgbm
import numpy as np
import pytest
from tables import table

import holdwater as hw
from holdwater.features.lightgbm_library import Booster, Dataset, library
from holdwater.learners.lightgbm import trees_text


@pytest.mark.parametrize("classes", [1, 3])
def test_the_trees_are_those_of_lightgbms_own_package(classes):
    random = np.random.default_rng(0)
    x = np.column_stack([random.normal(size=(500, 2)), random.integers(5, size=500)]).astype("f4")
    y, weight = (x[:, 0] > 0) + (x[:, 2] == 3) * 1.0, random.uniform(0.5, 2, 500)
    start = random.normal(size=(500, classes))
    settings = {"objective": "l2" if classes == 1 else "multiclass", "num_class": classes}
    settings |= {"verbose": -1, "num_threads": 1, "force_col_wise": True}
    ours = Booster(settings, Dataset(np.asfortranarray(x), y, settings, 1, weight, start))
    for _ in range(5):
        ours.grow()
    data = lightgbm.Dataset(
        x, y, weight=weight, init_score=start.squeeze(), categorical_feature=[2]
    )
    theirs = lightgbm.train(settings, data, 5)
    assert trees_text(ours.text(5, room=10)) == trees_text(theirs.model_to_string().encode())
    assert np.allclose(ours.gains(), theirs.feature_importance("gain"))


def test_without_openmp_a_fit_stops_and_says_what_to_install(monkeypatch):
    def refuse(path):
        raise OSError("libgomp.so.1: cannot open shared object file")

    library.cache_clear()
    monkeypatch.setattr(runpy, "run_path", refuse)
    with pytest.raises(hw.HoldwaterError, match=r"libgomp1.*brew install libomp"):
        hw.fit(table(), "y", layers=[["linear"]])


def test_a_default_fit_needs_no_xgboost_and_a_named_one_says_so():
    script = """
import sys, numpy as np, holdwater as hw
sys.modules["xgboost"] = None
x = np.random.default_rng(0).normal(size=(80, 2))
hw.fit(x, x[:, 0] ** 2, test=0.2, folds=2)
assert "sklearn" not in sys.modules
hw.fit(x, x[:, 0] ** 2, layers=[["linear", "xgboost"]])
"""
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "HoldwaterError: This needs the 'xgboost' extra" in error
