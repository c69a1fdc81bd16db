import ast
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tables import QUICK, TREES, table

import holdwater as hw
from holdwater.persistence import archive

TINY_CHRONOS = hw.Learner("chronos", model="amazon/chronos-bolt-tiny")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private-folder")
    table(200, "multiclass").write_csv(folder / "train.csv")
    table(90, "multiclass", seed=1).write_csv(folder / "held.csv")
    options = {"test": str(folder / "held.csv"), "cache": folder / "cache", "folds": 2}
    return hw.fit(folder / "train.csv", "y", out=folder / "m.hw", **options), folder / "m.hw"


def rewritten(path, to, **changes):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(to, "w") as new:
        for name in old.namelist():
            new.writestr(name, changes.get(name.split(".")[0], lambda data: data)(old.read(name)))
    return to


def test_text_labels_in_a_new_process(saved, tmp_path):
    model, path = saved
    held, out = path.with_name("held.csv"), tmp_path / "out.csv"
    subprocess.run(
        [sys.executable, "-m", "holdwater", "predict", path, held, "--out", out], check=True
    )
    written = pl.read_csv(out)
    assert written["prediction"].to_list() == model.predict(held).tolist()
    assert np.array_equal(written["p_low", "p_mid", "p_top"].to_numpy(), model.predict_proba(held))
    assert str(hw.load(path)) == str(model)


def test_a_file_that_is_short_foreign_or_newer(saved, tmp_path):
    data, bad = saved[1].read_bytes(), tmp_path / "bad.hw"
    for content in (data[: len(data) // 2], b"", b"a,b\n1,2\n"):
        bad.write_bytes(content)
        with pytest.raises(hw.HoldwaterError, match="not a Holdwater model, or is damaged"):
            hw.load(bad)
    newer = rewritten(
        saved[1], bad, manifest=lambda text: json.dumps(json.loads(text) | {"version": 99})
    )
    with pytest.raises(hw.HoldwaterError, match="Upgrade"):
        hw.load(newer)


def test_damage_anywhere_is_refused_or_harmless(saved, tmp_path):
    (model, path), random = saved, np.random.default_rng(0)
    data, refused = path.read_bytes(), 0
    for at in [*random.integers(len(data), size=60), *range(len(data) - 200, len(data), 3)]:
        (tmp_path / "bad.hw").write_bytes(data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :])
        try:
            assert str(hw.load(tmp_path / "bad.hw")) == str(model)
        except hw.HoldwaterError:
            refused += 1
    assert refused >= 55
    with pytest.raises(hw.HoldwaterError, match="checksum"):
        hw.load(rewritten(path, tmp_path / "bad.hw", blocks=lambda data: data[::-1]))


def test_a_file_that_unpacks_too_far_is_refused(saved, monkeypatch):
    monkeypatch.setattr(archive, "MOST_MODEL_BYTES", 1_000)
    with pytest.raises(hw.HoldwaterError, match="unpacks to more"):
        hw.load(saved[1])


def test_no_paths_inside(saved, tmp_path):
    with zipfile.ZipFile(saved[1]) as file:
        assert not any(b"private-folder" in file.read(name) for name in file.namelist())
    (tmp_path / "moved.hw").write_bytes(saved[1].read_bytes())
    assert hw.load(tmp_path / "moved.hw").test_score == saved[0].test_score


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), hw.HoldwaterError)],
)
def test_a_failed_save_leaves_the_old_file_whole(saved, tmp_path, monkeypatch, failure, raised):
    def fail(*_, **__):
        raise failure

    old = saved[1].read_bytes()[:100]
    (tmp_path / "m.hw").write_bytes(old)
    monkeypatch.setattr(zipfile.ZipFile, "writestr", fail)
    with pytest.raises(raised):
        saved[0].save(tmp_path / "m.hw")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"m.hw": old}


def test_common_estimators_save_and_load_without_being_named(tmp_path):
    first = [
        RandomForestClassifier(3),
        GradientBoostingClassifier(n_estimators=3),
        HistGradientBoostingClassifier(max_iter=3),
        KNeighborsClassifier(),
        make_pipeline(StandardScaler(), SVC()),
    ]
    frame = table(120, "binary")
    model = hw.fit(
        frame, "y", layers=[first, [LogisticRegression()]], folds=2, test=0, out=tmp_path / "m.hw"
    )
    assert np.array_equal(
        hw.load(tmp_path / "m.hw").predict_proba(frame), model.predict_proba(frame)
    )


class Homemade(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.mean_ = float(y.mean())
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def test_an_unvetted_type_needs_trust(tmp_path):
    model = hw.fit(table(), "y", layers=[[Homemade()]], test=0, out=tmp_path / "m.hw")
    with pytest.raises(hw.HoldwaterError, match=r"trusted=\[.*Homemade"):
        hw.load(tmp_path / "m.hw")
    assert hw.load(tmp_path / "m.hw", trusted=[Homemade]).predict(table(1)) == model.predict(
        table(1)
    )


class OtherHomemade(Homemade):
    pass


def test_the_advice_on_trust_names_every_type_at_once(tmp_path):
    hw.fit(table(), "y", layers=[[Homemade(), OtherHomemade()], ["linear"]], out=tmp_path / "m.hw")
    with pytest.raises(hw.HoldwaterError) as refusal:
        hw.load(tmp_path / "m.hw", trusted=[Homemade])
    advised = ast.literal_eval(re.search(r"trusted=(\[.*?\])", str(refusal.value))[1])
    assert hw.load(tmp_path / "m.hw", trusted=advised).task == "regression"


@pytest.mark.parametrize(
    "forest", [RandomForestClassifier(2), hw.Learner("forest", n_estimators=2)]
)
def test_a_tree_that_points_outside_itself_is_refused(forest, tmp_path):
    model = hw.fit(table(100, "binary"), "y", layers=[{"f": forest}], test=0)
    predictor = model.fitted.stack.layers[0]["f"].members[0].predictor
    if isinstance(forest, hw.Learner):
        predictor.trees[0].left[0] = 10**6
    else:
        predictor.fitted.value.estimators_[0].tree_.children_left[0] = 10**6
    model.save(tmp_path / "m.hw")
    with pytest.raises(hw.HoldwaterError, match="point outside"):
        hw.load(tmp_path / "m.hw")


def test_refit_repeats_the_recipe_on_new_data(tmp_path):
    hw.fit(table(), "y", layers=[["linear", TREES]], test=0.25, out=tmp_path / "m.hw")
    old, new = (
        hw.load(tmp_path / "m.hw"),
        table(800, seed=1).with_columns(pl.col("y") + 100, extra=1),
    )
    model = old.refit(new)
    assert model.fitted.stack.weights == pytest.approx(old.fitted.stack.weights)
    assert (model.test_score.rows, model.summary.columns["extra"]) == (200, "ignored")
    assert model.predict(new).mean() == pytest.approx(new["y"].mean(), abs=0.1)
    with pytest.raises(hw.HoldwaterError, match="'b'"):
        hw.fit(table(), "y", layers=QUICK, test=0).refit(new.drop("b"))


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("released").glob("*.hw")), ids=lambda path: path.stem
)
def test_files_of_released_formats_still_open(path, tmp_path):
    for extra in {"chronos", "catboost"} & set(path.stem.split("-")):
        pytest.importorskip(extra)
    if "regression" in path.stem:
        pytest.importorskip("xgboost")
    if "chronos" in path.stem:
        hw.forecast([1, 2] * 20, horizon=1, layers=[[TINY_CHRONOS]])  # Fetches the weights.
    expected, model = pl.read_parquet(path.with_suffix(".parquet")), hw.load(path)
    if isinstance(model, hw.Model):
        got = model.prediction_table(expected.select(pl.exclude("^out_.*$")))
    elif "shops" in path.stem:
        history, future = (
            path.with_name(f"shops-{part}.parquet") for part in ("history", "future")
        )
        got = model.forecast(history, future).table
    else:
        history = expected["history"][0]
        table_or_values = (
            history.struct.unnest() if history.dtype == pl.Struct else history.to_numpy()
        )
        got = model.forecast(table_or_values).table
    for name in (name for name in expected.columns if name.startswith("out_")):
        assert got[name[4:]].to_list() == pytest.approx(expected[name].to_list(), rel=1e-5)
    model.report(tmp_path / "report.html")
    assert "<svg" in (tmp_path / "report.html").read_text()
