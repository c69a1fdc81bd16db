import json

import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from tables import QUICK, codes, table

import holdwater as hw
from holdwater.cli import run

OLD, NEW = table(500, "binary", 0, noise=1), table(600, "binary", 1, noise=1)


@pytest.fixture(scope="module")
def models():
    weak = hw.fit(OLD, "y", layers=QUICK, drop="a", threshold=0.3)
    return [weak, hw.fit(OLD, "y", layers=QUICK, positive="no")]


def auc(model, rows=NEW):
    return roc_auc_score(rows["y"] == "yes", model.predict_proba(rows)[:, 1])


def pipeline():
    columns = make_column_transformer((OneHotEncoder(), ["colour"]), ("passthrough", ["a", "b"]))
    return make_pipeline(columns, LogisticRegression())


def test_models_are_scored_as_they_are_on_every_row(models, tmp_path):
    result = hw.compare(NEW, models, report=tmp_path / "report.html")
    assert result.table["score"].to_list() == pytest.approx([auc(each) for each in models])
    assert (result.best, result.tied, result.verdict) == (1, [1], "holds")
    assert result.table["verified"].all()
    assert (result.models[0].predict(NEW) == models[0].predict(NEW)).all()


def test_each_keeps_its_own_threshold(models):
    expected = [f1_score(NEW["y"], each.predict(NEW), pos_label="yes") for each in models]
    assert hw.compare(NEW, models, metric="f1").table["score"].to_list() == pytest.approx(expected)


def test_rows_that_one_trained_on_are_left_out_for_all(models):
    later = hw.fit(NEW[:200], "y", layers=[["knn"]])
    result = hw.compare(NEW, {"old": models[1], "new": later})
    assert result.table["score"].to_list() == pytest.approx(
        [auc(m, NEW[200:]) for m in (models[1], later)]
    )
    assert codes(result)["seen-rows"].evidence == {"shared": 200, "rows": 600}
    with pytest.raises(hw.HoldwaterError, match="'new' trained on 200 of the 200 rows"):
        hw.compare(NEW[:200], {"old": models[1], "new": later})


def test_a_saved_model_meets_a_learner_on_its_folds():
    model = hw.fit(table(task="multiclass"), "y", layers=QUICK)
    rows = table(400, "multiclass", 1)
    result = hw.compare(rows, [model, "linear"], repeats=1)
    assert result.table["score"][0] == pytest.approx(log_loss(rows["y"], model.predict_proba(rows)))
    assert result.table["verified"].all()


def test_models_of_different_things_are_refused(models):
    with pytest.raises(hw.HoldwaterError, match="different columns"):
        hw.compare(NEW, [models[0], hw.fit(OLD, "a", layers=QUICK)])
    with pytest.raises(hw.HoldwaterError, match="predicts numbers, not classes"):
        hw.compare(
            NEW.with_columns(y=(pl.col("y") == "yes") * 1),
            [
                hw.fit(OLD.with_columns(y=(pl.col("y") == "yes") * 1), "y", layers=QUICK, task=task)
                for task in ("binary", "regression")
            ],
        )


def test_a_fitted_pipeline_is_scored_as_it_is_beside_a_model_or_frozen(models):
    fitted = pipeline().fit(OLD.drop("y").to_pandas(), OLD["y"].to_numpy())
    expected = auc(fitted, NEW.to_pandas())
    beside = hw.compare(NEW, [models[0], fitted]).table
    frozen = hw.compare(NEW.to_pandas(), [FrozenEstimator(fitted), "linear"], "y", repeats=1).table
    assert (beside["score"][1], frozen["score"][0]) == pytest.approx((expected, expected))
    assert not beside["verified"][1]
    assert "a fresh copy was trained" in hw.compare(NEW, [fitted], "y", repeats=1).notes[-1]


def test_a_pipeline_that_names_columns_gets_them():
    result = hw.compare(NEW, [pipeline(), "linear"], "y", repeats=1)
    assert result.table["score"][0] == pytest.approx(result.table["score"][1], abs=0.01)


def test_a_pipeline_that_hides_its_need_of_names_is_told_how():
    hidden = make_pipeline(FunctionTransformer(lambda rows: rows[["a"]]), LogisticRegression())
    assert "raw=True" in " ".join(hw.compare(NEW, [hidden, "linear"], "y", repeats=1).notes)


def test_the_command_takes_model_files(models, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    NEW.write_csv("new.csv")
    for name, model in zip(("old.hw", "New.hw"), models, strict=True):
        model.save(name)
    assert run(["compare", "new.csv", "model:old.hw", "model:New.hw", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["advice"].startswith("Use 'model:New.hw'")
