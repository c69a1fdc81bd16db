"""Effects of the calendar that were planted in made-up series come back in the forecast."""

import holidays
import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter

import holdwater as hw
from holdwater.series.data.calendar import easters


def forecast_and_truth(times, truth, horizon, noise=0.03, **options):
    values = truth * (1 + np.random.default_rng(0).normal(0, noise, len(times)))
    history = pd.DataFrame({"at": times, "y": values})[:-horizon]
    result = hw.forecast(history, "y", horizon=horizon, threads=1, **options)
    return result.table["forecast"].to_numpy(), np.asarray(truth, float)[-horizon:]


def test_easter_falls_where_dateutil_says():
    years = range(1899, 2202)
    expected = np.array([easter(year) for year in years], "M8[D]").astype(int)
    assert easters(expected[1:-1]).tolist() == expected.tolist()


@pytest.mark.parametrize(("first", "horizon"), [("2019", 31), ("2019", 200), ("2021-09", 31)])
def test_a_december_peak_is_forecast_at_any_horizon(first, horizon):
    days = pd.date_range(first, "2023-12-31")
    peak = (days.month == 12) & (days.day >= 15) & (days.day <= 24)
    drift = np.exp(np.random.default_rng(1).normal(0, 0.002, len(days)).cumsum())
    forecast, truth = forecast_and_truth(days, 100 * (1 + 2 * peak) * drift, horizon)
    assert forecast == pytest.approx(truth, rel=0.15)


def test_paydays_are_learned_from_the_day_of_the_month():
    days = pd.date_range("2023-01-01", "2023-11-10")
    forecast, truth = forecast_and_truth(
        days, 100 + 60 * (days.is_month_end | (days.day == 15)), 31
    )
    assert forecast == pytest.approx(truth, rel=0.1)


def test_the_fourth_thursday_of_november_is_found_without_being_told():
    days = pd.date_range("2018-01-01", "2023-11-30")
    feast = (days.month == 11) & (days.day_of_week == 3) & (days.day > 21) & (days.day < 29)
    forecast, truth = forecast_and_truth(days, 100 - 70 * feast, 20)
    assert forecast == pytest.approx(truth, abs=15)


def test_a_month_with_more_saturdays_sells_more():
    days = pd.date_range("2012-01-01", "2023-12-31")
    months = pd.Series(1 + 2.0 * (days.day_of_week == 5), days).resample("MS").sum()
    forecast, truth = forecast_and_truth(months.index, months.to_numpy(), 12, noise=0.003)
    assert forecast == pytest.approx(truth, rel=0.01)


@pytest.mark.parametrize("as_table", [False, True])
def test_moving_holidays_and_their_eves(as_table, tmp_path):
    days = pd.date_range("2021-06-01", "2024-05-31")
    named = holidays.country_holidays("DE", subdiv="BY", years=range(2021, 2025))
    free = days.isin(pd.DatetimeIndex(list(named)))
    truth = np.where(free, 30, np.where(np.roll(free, -1), 140, 100))
    table = pd.DataFrame({"date": list(named), "name": list(named.values())})
    options = {"holidays": table if as_table else "DE-BY", "save": tmp_path / "m.hw"}
    forecast, expected = forecast_and_truth(days, truth, 35, **options)
    assert forecast == pytest.approx(expected, abs=12)
    history = pd.DataFrame({"at": days, "y": truth})[:-35]
    again = hw.load(tmp_path / "m.hw").forecast(history).table["forecast"].to_numpy()
    assert again == pytest.approx(expected, abs=12)


@pytest.mark.parametrize(
    ("times", "given", "message"),
    [
        (pd.date_range("2024", periods=40), "XQ", "No holidays for 'XQ'"),
        (pd.date_range("2024", periods=40), "DE-QQ", "No holidays for 'DE-QQ'"),
        (pd.date_range("2024", periods=40), {"name": ["a"]}, "one column of dates"),
        (range(40), "DE", "needs dates"),
    ],
)
def test_holidays_that_cannot_be_used_are_refused(times, given, message):
    with pytest.raises(hw.HoldwaterError, match=message):
        hw.forecast({"time": list(times), "y": range(40)}, "y", horizon=2, holidays=given)


@pytest.mark.parametrize("season", [(10.4,), (5, 52.18)])
def test_several_or_fractional_seasons_on_a_numeric_clock(season):
    steps = np.arange(500)
    truth = 100 + sum(20 * np.sin(2 * np.pi * steps / period) for period in season)
    values = truth + np.random.default_rng(0).normal(0, 1, 500)
    result = hw.forecast(values[:440], horizon=60, season=season)
    assert result.summary.seasons == season
    assert result.table["forecast"].to_numpy() == pytest.approx(truth[440:], abs=2.5)


@pytest.mark.parametrize("last", ["2024-04-02", "2024-10-29"])
def test_the_shape_of_the_day_keeps_local_time_across_a_clock_change(last):
    hours = pd.date_range(end=last, periods=24 * 50, freq="h", tz="Europe/Berlin")
    forecast, truth = forecast_and_truth(
        hours, 100 + 100 * (hours.hour >= 7) * (hours.hour < 18), 72
    )
    assert forecast == pytest.approx(truth, rel=0.1)


@pytest.mark.parametrize(
    ("freq", "steps", "year"), [("MS", 15, 12), ("MS", 22, 12), ("W", 70, 52), ("W", 100, 52)]
)
def test_under_two_years_do_about_as_well_as_last_year_or_better(freq, steps, year):
    times = pd.date_range("2021-02-01", periods=steps + year, freq=freq)
    truth = 100 + 30 * np.sin(times.day_of_year / 58) + 50 * (times.month == 12)
    truth = np.asarray(truth) * (1 + 0.05 * np.arange(len(times)) / year)
    forecast, expected = forecast_and_truth(times, truth, year)
    noisy = truth * (1 + np.random.default_rng(0).normal(0, 0.03, len(times)))
    last_year = np.abs(noisy[steps - year : steps] - expected).mean()
    assert np.abs(forecast - expected).mean() < 1.2 * last_year


def test_slow_movers_share_the_peak_of_their_total():
    random, days = np.random.default_rng(0), pd.date_range("2021-01-01", "2023-12-31")
    peak = (days.month == 12) & (days.day > 10) & (days.day < 24)
    units = random.poisson(random.uniform(0.1, 0.4, (40, 1)) * (1 + 2 * peak))
    table = pd.DataFrame({"id": np.repeat(range(40), len(days)), "at": np.tile(days, 40)})
    history = table.assign(y=units.ravel())[table["at"] < "2023-12-01"]
    forecast = hw.forecast(history, "y", id="id", horizon=31).table["forecast"].to_numpy()
    by_day = forecast.reshape(40, 31).mean(axis=0)
    assert by_day[peak[-31:]].mean() / by_day[~peak[-31:]].mean() == pytest.approx(3, rel=0.25)


def test_days_on_which_a_flag_or_a_weekday_means_no_sales_get_none():
    random, days = np.random.default_rng(0), pd.date_range("2023-01-01", periods=300)
    opened = random.random(300) > 0.1
    sales = random.normal(500, 20, 300) * opened * (days.day_of_week < 6)
    table = pd.DataFrame({"at": days, "open": opened, "y": sales})
    ahead = table[270:].drop(columns="y")
    forecast = hw.forecast(table[:270], "y", horizon=30, future=ahead).table
    shut = sales[270:] == 0
    assert not forecast.filter(shut).select("forecast", "low", "high").to_numpy().any()
    assert forecast.filter(~shut)["forecast"].to_numpy() == pytest.approx(500, abs=20)


def test_working_days_between_christmas_and_new_year_are_like_weekends():
    days = pd.date_range("2017-06-01", "2020-01-10")
    off = (days.day_of_week > 4) | ((days.month == 12) & (days.day > 26))
    forecast, truth = forecast_and_truth(days, np.where(off, 60, 100), 21)
    assert forecast == pytest.approx(truth, rel=0.1)


def test_a_model_repeats_its_forecast_exactly_from_years_of_history():
    days = pd.date_range("2015-01-01", "2022-12-31")
    history = pd.Series(np.random.default_rng(0).lognormal(5, 0.3, len(days)), days)
    result = hw.forecast(history, horizon=5, layers=[["ets"]])
    assert result.model.forecast(history).table.equals(result.table)
