"""Spikes, closures and level shifts are named, and do not spoil the forecast."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import holdwater as hw
from holdwater.series.effects.shocks import find_shocks

MONTHS = pd.date_range("2014-01-01", "2024-12-01", freq="MS")
DAYS = pd.date_range("2022-01-01", "2024-06-30")


def run(times, values, horizon):
    noisy = values * (1 + np.random.default_rng(0).normal(0, 0.02, len(times)))
    result = hw.forecast(pd.Series(noisy, times)[:-horizon], horizon=horizon, threads=1)
    return result.table["forecast"].to_numpy(), " ".join(result.summary.notes)


def monthly():
    return 1_000 * (1 + 0.3 * np.sin(2 * np.pi * MONTHS.month.to_numpy() / 12))


def daily():
    return 200.0 + 80 * (DAYS.day_of_week.to_numpy() > 4)


@pytest.mark.parametrize(
    ("first", "last", "share"),
    [
        ("2020-04-01", "2021-06-01", 0.03),
        ("2023-03-01", "2023-06-01", 0),
        ("2022-02-01", "2022-09-01", 0.5),
    ],
)
def test_the_season_comes_back_after_a_closure(first, last, share):
    forecast, notes = run(
        MONTHS, monthly() * np.where((first <= MONTHS) & (last >= MONTHS), share, 1), 12
    )
    assert forecast == pytest.approx(monthly()[-12:], rel=0.04)
    assert f"down from {first} to {last}" in notes


@pytest.mark.parametrize(
    ("times", "truth", "when"),
    [
        (MONTHS, monthly(), "2023-05-01"),
        (DAYS, daily(), "2023-06-14"),
        (DAYS, daily(), "2024-05-29"),
    ],
)
def test_a_spike_is_not_repeated(times, truth, when):
    horizon = 12 if times is MONTHS else 30
    forecast, notes = run(times, truth * np.where(times == when, 4, 1), horizon)
    assert forecast == pytest.approx(truth[-horizon:], rel=0.08)
    assert f"one-off spike out of the training: up at {when}" in notes


@pytest.mark.parametrize(("times", "truth"), [(MONTHS, monthly()), (DAYS, daily())])
def test_a_level_shift_is_followed_after_four_steps(times, truth):
    truth = truth * np.where(np.arange(len(times)) < len(times) - 16, 1, 1.5)
    forecast, notes = run(times, truth, 12)
    assert forecast == pytest.approx(truth[-12:], rel=0.06)
    assert f"level shift: up at {times[-16].date()}" in notes


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 1_000), st.floats(0, 1))
def test_noise_and_random_walks_hold_hardly_any_shock(seed, walk):
    steps = np.random.default_rng(seed).normal(size=(2, 200, 10))
    assert len(find_shocks(walk * steps[0].cumsum(axis=0) + steps[1], 0, 100)) <= 1


def test_a_few_zeros_at_the_end_are_no_level_shift():
    _, notes = run(DAYS, daily() * (np.arange(len(DAYS)) < len(DAYS) - 16), 12)
    assert "level shift" not in notes
