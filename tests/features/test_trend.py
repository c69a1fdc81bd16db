"""Predicting later rows: the trend, the season and each entity's own level."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import holdwater as hw
from holdwater.features.calendar import restating_clock
from holdwater.features.entities import entity_keys
from holdwater.features.inputs import learn_layout
from holdwater.features.training import Training
from holdwater.features.trend import learn_trend
from holdwater.scoring.objective import Objective
from holdwater.splitting.rule import Rule


def sales(days, level, rows=2_400):
    """`level` is a function of the day's number. The noise has a deviation of 1."""
    random = np.random.default_rng(0)
    day, x = np.sort(random.integers(days, size=rows)), random.normal(size=rows)
    when = [date(2020, 1, 1) + timedelta(days=int(each)) for each in day]
    return pl.DataFrame({"day": when, "x": x, "y": level(day) + 2 * x + random.normal(size=rows)})


def training(frame):
    kinds = {name: "date" if name == "day" else "number" for name in frame.columns if name != "y"}
    rule = Rule(frame.height, time=frame["day"].to_physical().to_numpy().astype(float))
    inputs = learn_layout(frame, kinds, "day").inputs(frame)
    return Training(inputs, frame["y"].to_numpy(), None, rule, Objective())


@pytest.mark.parametrize("metric", ["rmse", "mape", "rmsle"])
def test_a_steady_trend_is_carried_into_later_rows_and_into_the_file(metric, tmp_path):
    frame = sales(1_500, lambda day: 200 + day / 30)
    model = hw.fit(frame[:1_900], "y", time="day", metric=metric, test=0, out=tmp_path / "m.hw")
    predicted = model.predict(frame[1_900:])
    # The last level, carried on flat, would be 5 too low on average.
    assert np.abs(predicted - frame["y"][1_900:].to_numpy()).mean() < 1.6
    assert np.array_equal(hw.load(tmp_path / "m.hw").predict(frame[1_900:]), predicted)


def test_a_season_that_began_before_the_new_year_goes_on_after_it():
    frame = sales(440, lambda day: 8 * np.cos(2 * np.pi * (day - 40) / 365))
    past, later = frame[:1_800], frame[1_800:]
    model = hw.fit(past, "y", time="day", test=0)
    assert np.sqrt(np.mean((model.predict(later) - later["y"].to_numpy()) ** 2)) < 3


def test_the_slope_is_found_beside_a_season_and_a_changing_mix():
    frame = sales(1_460, lambda day: day / 100 + 5 * np.sin(2 * np.pi * day / 365.25))
    shift = np.linspace(0, 4, frame.height)
    frame = frame.with_columns(pl.col("x") + shift, pl.col("y") + 2 * shift)
    assert learn_trend(training(frame), bends=False).slope == pytest.approx(0.01, rel=0.15)


def test_most_of_a_season_is_no_trend():
    frame = sales(300, lambda day: 10 * np.cos(2 * np.pi * day / 365))
    assert abs(learn_trend(training(frame), bends=True).slope) * 300 < 1


def test_a_falling_amount_stops_at_zero():
    frame = sales(600, lambda day: 20 - day / 30).with_columns(pl.col("y").clip(0))
    learner = hw.Learner("linear", trend=True)
    model = hw.fit(frame, "y", time="day", layers=[[learner]], test=0)
    assert model.predict({"day": [date(2025, 1, 1)], "x": [-3.0]})[0] >= 0


def test_columns_that_restate_the_clock_are_found():
    frame = sales(900, np.zeros_like).with_columns(year=pl.col("day").dt.year().cast(float))
    assert {0, 1} & set(restating_clock(training(frame))) == {1}


def test_an_entity_is_found_among_number_codes():
    shop, item, idle = np.random.default_rng(1).integers(12, size=(3, 2_400))
    usual = np.random.default_rng(2).normal(0, 3, (12, 12))[shop, item]
    frame = sales(900, lambda _: usual).with_columns(shop=shop, item=item, idle=idle)
    assert ((), (1, 2)) in entity_keys(training(frame))


def test_recent_rows_can_count_for_more():
    frame = sales(900, lambda day: 10.0 * (day > 600))
    learner = hw.Learner("linear", half_life=0.1, alpha=1e9)
    model = hw.fit(frame, "y", time="day", layers=[{"recent": learner}], test=0)
    assert model.predict(frame[:1])[0] == pytest.approx(10 * (1 - 0.5 ** (10 / 3)), abs=0.3)


def test_a_dated_model_is_the_same_at_any_thread_count():
    frame = sales(900, lambda day: day / 100)
    one, several = (hw.fit(frame, "y", time="day", threads=threads) for threads in (1, 3))
    assert one.test_score == several.test_score
    assert np.array_equal(one.predict(frame), several.predict(frame))


def test_an_amount_that_was_zero_until_a_launch_is_learned():
    frame = sales(900, np.zeros_like, rows=400)
    frame = frame.with_columns(y=(10 + pl.col("y")).abs() * (pl.int_range(400) > 230))
    model = hw.fit(frame, "y", time="day", test=0.2)
    assert not model.summary.skipped
    assert model.test_score.value < model.summary.baseline_score.value


@pytest.mark.parametrize(
    "level",
    [lambda day: 20.0 * (day > 400), lambda day: np.minimum(day, 480) / 20],
    ids=["step", "plateau"],
)
def test_a_level_that_has_stopped_moving_is_neither_trend_nor_season(level):
    frame = sales(900, level)
    model = hw.fit(frame[:1_900], "y", time="day", test=0)
    assert np.abs(model.predict(frame[1_900:]) - frame["y"][1_900:].to_numpy()).mean() < 1.5


def test_a_steady_turn_in_a_long_history_is_the_new_trend():
    frame = sales(1_800, lambda day: np.abs(day - 1_000) / 50 - 30)
    assert learn_trend(training(frame), bends=False).slope == pytest.approx(0.02, rel=0.2)


def test_a_season_that_a_column_cancels_is_not_taken_for_a_shift_in_level():
    frame = sales(900, lambda day: 0 * day, rows=6_000)
    season = 3 * np.cos(2 * np.pi * frame["day"].to_physical().to_numpy() / 365.25)
    # The target has no season, but beside x it has one.
    trend = learn_trend(training(frame.with_columns(pl.col("x") + season)), bends=True)
    assert np.ptp(trend.levels) < 2  # The season spans 12.


def amounts(days, level):
    """`level` multiplies an amount of about 100, whose noise is a tenth of it."""
    frame = sales(days, np.zeros_like, rows=4_000)
    day = (frame["day"] - frame["day"][0]).dt.total_days().to_numpy()
    return frame.with_columns(y=100 * level(day) * np.exp(frame["y"].to_numpy() / 10))


@pytest.mark.parametrize(
    "level",
    [
        lambda day: np.clip((day - 650) / 60, 0.01, 1),
        lambda day: 1 - 0.6 * (day > 880),
        lambda day: 1 + (day > 880),
        lambda day: 1 + np.exp(-(((day - 840) / 60) ** 2)),
    ],
    ids=["launch", "crash", "jump", "boom"],
)
def test_later_rows_keep_the_level_that_a_shock_left(level):
    frame = amounts(1_200, level)
    predicted = hw.fit(frame[:3_200], "y", time="day").predict(frame[3_200:])
    assert predicted.mean() == pytest.approx(frame["y"][3_200:].mean(), rel=0.07)


def test_growth_is_measured_in_full_on_the_log_scale():
    trend = learn_trend(training(amounts(900, lambda day: np.exp(day / 400))), bends=True)
    assert np.ptp(trend.levels) == pytest.approx(900 / 400, rel=0.04)


def test_a_slope_that_the_latest_periods_contradict_is_not_carried():
    frame = sales(1_000, lambda day: np.minimum(day, 900) / 10 - 200, rows=8_000)
    assert learn_trend(training(frame), bends=True).slope < 0.03  # It was 0.1.


def test_half_a_season_is_not_carried_on_unless_asked():
    frame = sales(260, lambda day: 30 - 20 * np.cos(2 * np.pi * day / 365))
    past, later = frame[:1_700], frame[1_700:]
    peak = past["y"][-100:].mean()
    assert hw.fit(past, "y", time="day").predict(later).mean() < peak + 1
    asked = hw.fit(past, "y", time="day", layers=[[hw.Learner("lightgbm", trend=True)]])
    assert asked.fitted.stack.layers[0]["lightgbm"].members[0].trend is not None


def test_prices_that_rise_with_time_leave_no_trend_in_a_level_target():
    frame = sales(1_500, np.zeros_like)
    price = np.linspace(0, 10, frame.height) + np.random.default_rng(1).normal(0, 0.7, frame.height)
    # Within a period a higher price lowers y, but over the years incomes keep up with it.
    lost = 3 * (price - np.linspace(0, 10, frame.height))
    trend = learn_trend(training(frame.with_columns(pl.col("y") - lost, price=price)), bends=True)
    assert abs(trend.slope) * 1_500 < 1  # Beside the price it would be 30.


def test_the_luck_of_rare_events_is_no_change_of_level():
    frame = sales(1_500, np.zeros_like, rows=4_000)
    events = np.random.default_rng(1).poisson(0.02, frame.height).astype(float)
    assert np.ptp(learn_trend(training(frame.with_columns(y=events)), bends=True).levels) < 0.3
