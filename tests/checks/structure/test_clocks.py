from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from tables import QUICK, codes, dated, table

import holdwater as hw

Y = pl.col("y")


def test_a_column_that_dates_the_rows_splits_by_time():
    frame = dated().rename({"day": "c3"})
    assert hw.audit(frame, "y").split.columns == ("c3",)
    assert hw.audit(frame, "y", time=False).split.kind == "random"


@pytest.mark.parametrize("name", ["birth_date", "DOB", "c3"])
def test_a_birth_date_does_not(name):
    days = np.random.default_rng(0).integers(60 * 365, size=400)
    births = pl.Series(name, [date(1940, 1, 1) + timedelta(days=int(n)) for n in days])
    assert hw.audit(table().with_columns(births), "y").split.kind == "random"


DAY = pl.col("day")
PARTS = {"p": DAY.dt.year(), "q": DAY.dt.month(), "r": DAY.dt.day()}


def wandering(rows=900, days=1_500):
    """The target's level is a random walk over the days."""
    frame = dated(rows, days=days)
    level = np.random.default_rng(5).normal(size=days).cumsum()
    return frame.with_columns(Y + level[(frame["day"] - date(2020, 1, 1)).dt.total_days()])


@pytest.mark.parametrize(
    "columns",
    [
        PARTS,
        {"p": DAY.dt.strftime("%G-W%V")},
        PARTS | {"p": DAY.dt.year() % 100},
        {"p": DAY.dt.year(), "q": DAY.dt.strftime("%B")},
        {"p": DAY.dt.strftime("%Y%m%d").cast(int)},
        {"p": DAY.dt.strftime("%Y%m").cast(int)},
        {"p": DAY.dt.epoch("s")},
        {"p": DAY.dt.epoch("ms") + (pl.col("idle") * 1e6).cast(int)},
        {"p": pl.when(pl.col("idle") > -1).then(DAY)},
        {"p": pl.when(pl.col("idle") > -1).then(DAY).otherwise(date(9999, 12, 31))},
        {"p": pl.when(pl.col("idle") > -1).then(DAY.dt.strftime("%Y%m%d").cast(int)).otherwise(0)},
    ],
)
def test_time_is_found_in_any_form_and_the_test_rows_are_the_latest(columns):
    frame = wandering().with_columns(**columns)
    train, _, test = hw.split(frame.with_row_index("id"), "y", drop=["day", "id"])
    assert train["day"].max() < test["day"].min()
    assert test.height > 100


def test_a_year_month_and_day_survive_saving_evaluating_and_refitting(tmp_path):
    frame = wandering().with_columns(**PARTS).drop("day")
    hw.fit(frame, "y", layers=QUICK, test="2023-06-01", time="p,q,r", out=tmp_path / "m.hw")
    model = hw.load(tmp_path / "m.hw")
    assert model.split.periods["test"][0][:7] == "2023-06"
    assert model.evaluate(frame).score.unit == "time blocks"
    assert model.refit(frame).split.columns == ("p", "q", "r")
    with pytest.raises(hw.HoldwaterError, match="make no date"):
        hw.audit(frame, "y", time=["a", "b"])


def test_a_period_number_gets_both_scores_and_the_option_that_settles_it():
    frame = wandering().with_columns(n=(DAY - DAY.min()).dt.total_days() // 30).drop("day")
    result = hw.audit(frame, "y")
    finding = codes(result)["possible-time"]
    assert (finding.severity, "time='n'" in finding.remedy) == ("doubt", True)
    assert finding.evidence["score"] > 2 * finding.evidence["random_score"]
    assert "on later rows by 'n'" in str(result)
    assert {hw.audit(frame, "y", time=each, trust="n").verdict for each in ("n", False)} == {
        "holds"
    }


def test_a_bare_year_is_followed_only_if_later_years_are_harder():
    def by_year(frame):
        return hw.audit(frame.with_columns(n=DAY.dt.year()).drop("day"), "y")

    assert by_year(wandering(days=3_650)).split.kind == "time"
    steady = by_year(dated(900, days=3_650))
    assert (steady.split.kind, steady.verdict) == ("random", "holds")
    assert steady.split.trials[0].columns == ("n",)


@pytest.mark.parametrize("effect", [pl.col("n") / 5, 4 * (pl.col("n") > 64)])
def test_an_age_is_no_clock(effect):
    frame = table(1_500).with_columns(n=np.random.default_rng(1).integers(18, 80, 1_500))
    assert hw.audit(frame.with_columns(Y + effect), "y", trust="n").verdict == "holds"


def test_a_date_that_another_column_counts_from_is_a_feature():
    frame = dated(days=1_500).with_columns(n=(date(2025, 1, 1) - DAY).dt.total_days() // 30)
    result = hw.audit(frame, "y")
    assert (result.split.kind, result.verdict) == ("random", "holds")
    assert result.summary.columns["day"] == "date"


def test_a_name_does_not_hide_a_clock():
    result = hw.audit(wandering().rename({"day": "birth_date"}), "y")
    assert codes(result)["possible-time"].severity == "doubt"


@pytest.mark.parametrize(
    ("days", "swing", "doubted"), [(250, 4, True), (250, 0, False), (800, 4, False)]
)
def test_under_a_year_of_a_seasonal_target_is_doubted(days, swing, doubted):
    frame = dated(days=days).with_columns(Y + swing * (DAY.dt.ordinal_day() / 58).sin())
    assert ("short-history" in codes(hw.audit(frame, "y"))) == doubted


def test_days_until_the_export_do_not_hide_a_clock():
    frame = wandering().with_columns(n=(date(2025, 1, 1) - DAY).dt.total_days())
    assert codes(hw.audit(frame, "y"))["possible-time"].severity == "doubt"


def test_a_copy_of_the_target_does_not_pass_the_trials_for_the_model():
    frame = wandering(days=3_650).with_columns(n=DAY.dt.year(), c9=Y.median() < Y, c8=2 * Y)
    assert hw.audit(frame.drop("day"), "y").split.columns == ("n",)
