"""Intervals follow the level, the calendar and the covariates, and counts get whole bounds."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import holdwater as hw
from holdwater.series.backtest.counts import CountCells, CountModel


def widths(result):
    return (result.table["high"] - result.table["low"]).to_numpy()


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.floats(0.001, 8), st.floats(0, 8), st.floats(0, 20))
def test_count_quantiles_are_scipys(forecast, usual, dispersion):
    cells, wanted = CountCells(*np.array([[forecast], [usual], [dispersion]])), [0.05, 0.5, 0.99]
    expected = stats.nbinom.ppf(wanted, *CountModel().parameters(cells))
    assert CountModel().quantiles(cells, wanted)[:, 0].tolist() == expected.tolist()


def test_slow_movers_get_the_quantiles_of_their_counts():
    random = np.random.default_rng(0)
    rates = random.uniform(0.1, 1.5, 60)
    table = {"id": np.repeat(range(60), 300), "time": np.tile(range(300), 60)}
    table["y"] = random.poisson(rates.repeat(300))
    forecast = hw.forecast(table, "y", horizon=1, quantiles=[0.95], layers=[["tsb"]]).table
    assert (forecast["low"] == 0).all() and (forecast["high"] >= 1).all()
    gaps = forecast["q0.95"].to_numpy() - stats.poisson.ppf(0.95, rates)
    assert set(gaps) <= {-1, 0, 1} and np.mean(gaps == 0) > 0.6


def test_a_time_of_year_that_has_been_noisy_gets_a_wider_interval():
    days = pd.date_range("2018-01-01", "2023-10-31")
    noise = np.where(days.month == 12, 20, 4) * np.random.default_rng(0).normal(size=len(days))
    width = widths(hw.forecast(pd.Series(200 + noise, days), horizon=61))
    assert width[35:55].mean() > 2 * width[:20].mean()
    assert width[:20].mean() == pytest.approx(2 * 1.645 * 4, rel=0.4)


def test_busy_days_get_wider_intervals_than_quiet_ones():
    days = pd.date_range("2023-01-02", periods=7 * 40)
    noise = np.random.default_rng(0).lognormal(0, 0.1, len(days))
    width = widths(
        hw.forecast(pd.Series(np.where(days.day_of_week > 4, 500, 100) * noise, days), horizon=7)
    )
    assert width[5:].mean() / width[:5].mean() == pytest.approx(5, rel=0.35)


def test_a_covariate_beyond_its_range_widens_the_interval_and_is_named():
    random, days = np.random.default_rng(0), pd.date_range("2023-01-01", periods=204)
    price = np.append(random.uniform(8, 12, 200), [10, 10, 20, 10])
    table = pd.DataFrame(
        {"at": days, "price": price, "y": 300 - 8 * price + random.normal(0, 3, 204)}
    )
    result = hw.forecast(table[:200], "y", horizon=4, future=table[200:].drop(columns="y"))
    assert widths(result)[2] > 2 * widths(result)[3]
    assert "'price' lies outside anything in the history" in " ".join(result.summary.notes)


def test_unobserved_last_steps_do_not_narrow_the_interval():
    days = pd.date_range("2023-01-01", periods=200)
    table = pd.DataFrame({"at": days, "y": 100 + np.random.default_rng(0).normal(0, 5, 200)})
    holed = table.assign(y=table["y"].mask(table.index.isin(range(170, 199))))
    whole, gappy = (widths(hw.forecast(each, "y", horizon=7)).mean() for each in (table, holed))
    assert gappy == pytest.approx(whole, rel=0.5)
