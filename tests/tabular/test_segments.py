import numpy as np
import polars as pl
import pytest
from sklearn.metrics import precision_score, recall_score
from statsmodels.stats.proportion import proportion_confint
from tables import QUICK, dated, table

import holdwater as hw

NEW = dated(3_000, "binary", seed=1, days=400)


@pytest.fixture(scope="module")
def model():
    return hw.fit(table(task="binary", noise=1), "y", layers=QUICK)


def test_each_combination_has_the_rates_that_scikit_learn_gives(model, tmp_path):
    rows = NEW.with_columns(tall=pl.col("idle") > 0, said=pl.Series(model.predict(NEW).tolist()))
    result = model.evaluate(rows, by=["colour", "tall"], report=tmp_path / "report.html")
    assert result.segments.height == 6
    for line in result.segments.iter_rows(named=True):
        own = rows.filter(colour=line["colour"], tall=line["tall"])
        truth, said = (own[name].to_numpy() == "yes" for name in ("y", "said"))
        expected = (len(own), precision_score(truth, said), recall_score(truth, said), said.mean())
        assert [line[k] for k in ("rows", "precision", "recall", "flagged")] == pytest.approx(
            expected
        )
        wilson = proportion_confint((truth & said).sum(), truth.sum(), method="wilson")
        assert (line["recall_low"], line["recall_high"]) == pytest.approx(wilson, abs=0.035)
    assert "The largest gaps" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_largest_gap_is_named_and_told_from_chance(model):
    real = model.evaluate(NEW, by="colour")
    gap, flagged = real.gaps.row(-1, named=True), real.segments["flagged"]
    assert (gap["measure"], gap["highest"], gap["lowest"]) == ("flagged", "blue", "red")
    assert 0 < gap["low"] < gap["gap"] == pytest.approx(flagged.max() - flagged.min())
    assert model.evaluate(NEW, by="idle").gaps["low"].max() < 0


def test_numbers_are_banded_and_dates_put_in_periods_in_a_file_as_in_a_frame(model, tmp_path):
    rows = NEW.with_columns(age=pl.when(pl.col("b") < 2).then(pl.int_range(pl.len()) % 100))
    rows.write_csv(tmp_path / "rows.csv")
    for data in (rows, tmp_path / "rows.csv"):
        ages = model.evaluate(data, by="age").segments["age"].to_list()
        assert ages == [*(f"{low} to {low + 19}" for low in range(0, 100, 20)), None]
        assert model.evaluate(data, by="day").segments["day"].to_list()[:2] == [
            "2020-01",
            "2020-02",
        ]


def test_a_segment_with_nothing_flagged_has_no_precision(model):
    rows = NEW.with_columns(flagged=pl.Series(model.predict(NEW) == "yes"))
    result = model.evaluate(rows, by="flagged")
    assert result.segments.select("segment", pl.col("precision").is_null()).rows() == [
        (False, True),
        (True, False),
    ]
    assert "precision" in str(result)


def test_several_classes_get_mean_rates():
    model, rows = hw.fit(table(task="multiclass"), "y", layers=QUICK), table(900, "multiclass", 1)
    red = rows.filter(colour="red")
    line = model.evaluate(rows, by="colour").segments.filter(colour="red")
    expected = [
        f(red["y"], model.predict(red), average="macro") for f in (precision_score, recall_score)
    ]
    assert np.allclose(line.select("precision", "recall").row(0), expected)
