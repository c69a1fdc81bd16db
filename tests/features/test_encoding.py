from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from tables import QUICK, TREES, codes, dated, outputs, table

import holdwater as hw


def test_a_category_with_hundreds_of_levels_teaches_nothing():
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {"level": [f"l{n}" for n in random.integers(400, size=2_400)], "x": random.random(2_400)}
    ).with_columns(y=random.integers(2, size=2_400))
    model = hw.fit(frame, "y")
    assert model.leaderboard["validation"].max() < 0.55
    assert model.test_score.low < 0.5
    assert "no better than the baseline" in codes(model)["no-gain"].message


def test_two_thousand_noise_columns_teach_nothing():
    random = np.random.default_rng(1)
    model = hw.fit(random.normal(size=(200, 2_000)), random.integers(2, size=200), folds=2)
    assert model.leaderboard["validation"].max() < 0.6
    assert model.test_score.low < 0.5
    assert (model.verdict, "no-gain" in codes(model)) == ("doubtful", True)


def test_free_text_is_read():
    random = np.random.default_rng(0)
    good = random.integers(2, size=500)
    filler = [" ".join(f"word{n}" for n in row) for row in random.integers(200, size=(500, 9))]
    texts = [f"{text} {['awful', 'superb'][n]}." for text, n in zip(filler, good, strict=True)]
    model = hw.fit({"review": texts, "y": good}, "y", test=0.3, layers=QUICK)
    assert model.summary.columns["review"] == "text"
    assert model.test_score.value > 0.99
    assert model.predict({"review": ["simply superb", "awful", None]})[:2].tolist() == [1, 0]


def test_word_pairs_tell_a_negation_from_its_words():
    phrases = ["not good but cheap", "good but not cheap"] * 150
    texts = [f"{text}, said buyer number {at} of the shop" for at, text in enumerate(phrases)]
    model = hw.fit({"review": texts, "y": [0, 1] * 150}, "y", test=0.3, folds=2, layers=QUICK)
    assert model.test_score.value > 0.99


def test_text_from_a_template_does_not_throw_a_linear_model():
    note = pl.format("the {} thing number {} is here", "colour", pl.col("a").round(2))
    assert hw.fit(table(300).with_columns(note=note), "y", layers=QUICK).test_score.value < 0.7


def test_short_titles_are_read_as_words_only_where_that_predicts():
    random = np.random.default_rng(0)
    senior = random.integers(2, size=600)
    titles = [f"{['junior', 'senior'][n]} clerk{at // 2}" for at, n in enumerate(senior)]
    frame = pl.DataFrame({"job": titles, "x": random.normal(size=600)})
    options = {"types": {"job": "category"}, "test": 0.3, "folds": 2, "group": False}
    paid = frame.with_columns(y=3 * senior + random.normal(size=600))
    assert hw.fit(paid, "y", layers=QUICK, **options).test_score.value < 1.2
    widths = [
        hw.fit(each, "y", layers=[[Width()]], **options).predict(frame[:1])[0]
        for each in (paid, frame.with_columns(y=random.normal(size=600)))
    ]
    assert widths[0] == widths[1] + 4  # The target, and three cuts of it.


def test_dates_give_weekdays_and_differences():
    random, start = np.random.default_rng(0), date(2020, 1, 6)
    sent, wait = random.integers(300, size=900), random.integers(20, size=900)
    frame = {
        "sent": [start + timedelta(days=int(n)) for n in sent],
        "came": [start + timedelta(days=int(n)) for n in sent + wait],
        "y": wait + 10.0 * (sent % 7 == 5) + random.normal(0, 0.1, 900),
    }
    trees = TREES.but(n_estimators=80, colsample_bytree=1.0)
    assert hw.fit(frame, "y", test=0.2, layers=[[trees]]).test_score.value < 0.6


class Width(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.width_ = X.shape[1]
        return self

    def predict(self, X):
        return np.full(len(X), self.width_)


def test_dummies_need_min_count_and_missing_numbers_get_an_indicator():
    kind = ["common"] * 60 + ["usual"] * 30 + ["rare"] * 10
    frame = table(100).select("y", pl.when(pl.col("a") < 1).then("a"), kind=pl.Series(kind))
    widths = [
        hw.fit(frame, "y", layers=[[Width()]], test=0, min_count=least).predict(frame)[0]
        for least in (10, 11, 31)
    ]
    assert widths == [5, 4, 3]


@pytest.fixture(scope="module")
def model():
    return hw.fit(table(300), "y", test=0.2, folds=2)


def test_columns_are_matched_by_name(model):
    rows = table(20, seed=1)
    shuffled = rows.select("colour", "idle", "b", "a", extra=pl.lit(1))
    assert np.array_equal(model.predict(rows), model.predict(shuffled))
    with pytest.raises(hw.HoldwaterError, match="'b'"):
        model.predict(rows.drop("b"))


def test_a_row_is_predicted_alike_in_any_company(model, caplog):
    rows = table(4_000, seed=1)
    rows[0, "colour"], rows[0, "b"], rows[1, "colour"] = "violet", None, " RED"
    together = model.predict(rows)
    assert "'colour' in 1 row" in caplog.text
    assert model.predict(rows[:1].with_columns(b=None))[0] == pytest.approx(together[0], rel=1e-9)
    assert model.predict(rows[1:2].with_columns(colour=pl.lit("red"))) == pytest.approx(together[1])
    assert model.predict(rows[:0]).shape == (0,)


def test_odd_and_repeated_names(tmp_path):
    names = {"a": 'size [m²], "net": é', "b": "^b.*$", "colour": "*", "y": "y{0}"}
    frame = dated(200).rename(names).rename({"day": "^d$"})
    model = hw.fit(frame, "y{0}", test=0.2, folds=2)
    assert set(map(str.strip, model.summary.columns)) == set(frame.columns) - {"y{0}"}
    assert model.evaluate(frame, by="*").segments.columns[0].strip() == "*"
    path = tmp_path / "twice.csv"
    path.write_text(table(100).write_csv().replace("idle", "a", 1))
    notes = hw.fit(path, "y", layers=QUICK, test=0).summary.notes
    assert any("'a'" in note for note in notes)


def test_awkward_columns():
    frame = table(200, "binary").to_pandas()
    frame["almost"] = [None] + [1.0] * 199
    frame["far"] = np.where(frame["a"] > 1, np.inf, frame["idle"] * 1e200)
    frame["count"] = pd.array([1, None, 3, 4] * 50, dtype="Int64")
    frame["flag"] = pd.array([True, None, False, True] * 50, dtype="boolean")
    layers = [["linear", "knn", "forest", "lightgbm", "xgboost", "mlp", "kernel"]]
    model = hw.fit(frame, "y", layers=layers, folds=2, test=0.2)
    assert not model.summary.skipped
    assert np.isfinite(model.predict_proba(frame)).all()
    enums = table(200).cast({"colour": pl.Enum(["red", "green", "blue"])})
    assert np.isfinite(outputs(hw.fit(enums, "y", layers=[[TREES]], test=0), enums)).all()


def test_a_stray_full_stop_and_spreadsheet_day_numbers_change_nothing():
    frame = dated(200)
    typed = frame.with_columns(
        frame["colour"].scatter(0, frame["colour"][0] + "."),
        day=frame["day"].to_physical() + 25_569,
    )
    clean, saved = (hw.fit(each, "y", layers=QUICK, test=0.3) for each in (frame, typed))
    assert saved.test_score == clean.test_score


def test_words_that_mark_both_ends_of_a_number_are_read():
    """Strong words leave the mean where it was, but x says which end they mean."""
    random = np.random.default_rng(0)
    strong, x = random.integers(2, size=900), random.choice([-1, 1], size=900)
    words = [[f"w{n}" for n in 60 * each + random.integers(60, size=6)] for each in strong]
    frame = {"note": [" ".join(each) for each in words], "x": x, "y": x * (1 + 3.0 * strong)}
    frame["y"] += random.normal(0, 0.1, 900)
    options = {"types": {"note": "category"}, "trust": "x", "test": 0.3, "layers": [[TREES]]}
    assert hw.fit(frame, "y", **options).test_score.value < 1.1  # 1.5 from x alone
