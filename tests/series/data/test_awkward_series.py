"""Small inputs on which forecasting tools often give a wrong answer with no error."""

from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import holdwater as hw


def panel(series):
    return pl.concat(
        pl.DataFrame({"id": number, "time": np.arange(len(values)), "y": np.array(values, float)})
        for number, values in enumerate(series)
    )


def seasonal(count, steps, seed=0):
    random = np.random.default_rng(seed)
    walk = random.normal(size=(count, steps)).cumsum(axis=1)
    return 100 + walk + 10 * random.normal(size=(count, 7))[:, np.arange(steps) % 7]


@pytest.mark.parametrize("layers", [None, [["dense", "tsb", "knn"]]])
def test_values_after_an_origin_do_not_reach_its_forecast(layers):
    table = panel(seasonal(3, 90)).with_columns(
        price=np.random.default_rng(1).normal(size=270), offer=np.arange(270) % 5 == 0
    )
    ahead = {"time": [90, 91, 92], "offer": [True, False, False]}
    later = pl.col("time") > 80
    changed = table.with_columns(
        pl.when(later).then(pl.col("y", "price") * -50).otherwise(pl.col("y", "price"))
    )
    options = {"horizon": 3, "test": "time>=78", "future": ahead, "layers": layers}
    first, second = (hw.forecast(each, "y", **options).backtest for each in (table, changed))
    early = [each.filter(pl.col("origin") <= 80).drop("actual") for each in (first, second)]
    assert early[0].height == 3 * 4 * 3
    assert early[0].equals(early[1])
    assert not first["forecast"].equals(second["forecast"])


def test_lags_follow_time_and_not_row_position():
    days = pl.date_range(date(2024, 1, 1), date(2024, 3, 10), eager=True)
    table = pl.DataFrame({"day": days, "y": days.dt.weekday().cast(float)})
    table = table.filter(pl.col("day") != date(2024, 3, 9)).sample(fraction=1, shuffle=True, seed=0)
    result = hw.forecast(table, "y", horizon=5, layers=[["seasonal_naive"]])
    assert result.table["forecast"].to_list() == [1, 2, 3, 4, 5]
    inputs, targets = hw.windows(table, lags=1, target="y")
    assert len(inputs) == len(days) - 3
    assert (targets == inputs % 7 + 1).all()


def test_a_repeated_date_is_named_and_refused():
    days = [*pl.date_range(date(2024, 1, 1), date(2024, 1, 20), eager=True), date(2024, 1, 5)]
    with pytest.raises(hw.HoldwaterError, match=r"repeats.*2024-01-05"):
        hw.forecast({"day": days, "y": range(21)}, "y", horizon=2)


@pytest.mark.parametrize("as_text", [False, True])
def test_hours_across_a_change_of_the_clocks(as_text):
    times = pd.date_range("2024-10-10", "2024-10-29", freq="h", tz="Europe/Paris")
    table = pd.DataFrame({"at": times.astype(str) if as_text else times, "y": range(len(times))})
    result = hw.forecast(table[::-1], "y", horizon=3, layers=[["ets"]])
    assert result.table["forecast"].to_numpy() == pytest.approx(len(times) + np.arange(3), abs=0.01)
    assert result.table["at"][0].astimezone(UTC) == datetime(2024, 10, 29, tzinfo=UTC)
    hours = np.round(result._history.panel.calendar[:, 0] * 24)
    assert hours.tolist() == [*times.hour, 1, 2, 3]


@pytest.mark.parametrize(
    "freq", ["MS", "ME", "B", "BME", "BMS", "QS", "QE", "YS", "YE", "W-WED", "28D", "D", "15min"]
)
def test_future_dates_continue_the_pattern(freq):
    times = pd.date_range("2001-03-01", periods=55, freq=freq)
    result = hw.forecast(pd.Series(np.arange(41.0), times[:41]), horizon=14, layers=[["naive"]])
    assert result.table["time"].to_list() == list(times[41:])


def test_fibonacci_numbers_continue_exactly():
    numbers = [1, 1]
    while len(numbers) < 25:
        numbers.append(sum(numbers[-2:]))
    for known in (12, 22):
        result = hw.forecast(numbers[:known], horizon=3, lags=2, layers=[["linear"]])
        assert result.table["forecast"].to_numpy() == pytest.approx(numbers[known:][:3], rel=1e-9)
        assert result.model.coefficients["estimate"].to_numpy() == pytest.approx(
            [1, 1, 0], abs=1e-5
        )


def test_a_future_covariate_that_lacks_steps_is_named():
    table = panel(seasonal(2, 60)).with_columns(offer=np.arange(120) % 3)
    ahead = {"id": [0, 0, 1], "time": [60, 61, 60], "offer": [1, 0, 1]}
    with pytest.raises(hw.HoldwaterError, match=r"'offer'.*1 step.*61 of the series '1'"):
        hw.forecast(table, "y", horizon=2, future=ahead)


def test_a_covariate_with_no_future_is_only_a_lag():
    noise = np.random.default_rng(0).normal(size=301)
    options = {"horizon": 1, "lags": 3, "layers": [["linear"]], "metric": "mae"}
    copy = hw.forecast({"y": noise, "x": noise + 1}, "y", **options)
    assert copy.summary.covariates == {"x": "past"}
    assert copy.test_score.value > 0.6
    leading = hw.forecast({"y": noise[:-1], "x": noise[1:]}, "y", **options)
    assert leading.table["forecast"][0] == pytest.approx(noise[-1], abs=1e-5)


@pytest.mark.parametrize(("steps", "slope"), [(30, 2.0), (200, -0.1)])
def test_a_straight_line_has_an_interval_of_nearly_no_width(steps, slope):
    line = 500 + slope * np.arange(steps + 6)
    table = hw.forecast(line[:steps], horizon=6).table
    assert table["forecast"].to_numpy() == pytest.approx(line[steps:], abs=1e-3)
    assert (table["high"] - table["low"]).max() < 1e-3


def test_awkward_series_among_a_hundred():
    series = list(seasonal(100, 50))
    series[0], series[1] = np.full(50, 7.0), [3, 1, 2]
    series[2], series[3][20] = np.arange(50) % 11 == 0, np.inf
    result = hw.forecast(panel(series), "y", horizon=5)
    values = result.table.select("low", "forecast", "high").to_numpy()
    assert values.shape == (500, 3)
    assert np.isfinite(values).all() and (values >= 0).all() and (np.diff(values) >= 0).all()
    assert values[:5] == pytest.approx(7)
    assert 0 < result.test_score.value < result.baseline_score.value < np.inf
    assert not result.summary.skipped
