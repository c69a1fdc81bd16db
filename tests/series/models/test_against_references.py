"""Each learner and metric against an independent calculation."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import mean_pinball_loss
from statsmodels.tsa.forecasting.theta import ThetaModel
from statsmodels.tsa.holtwinters import Holt

import holdwater as hw
from holdwater.series.models.dense import shuffled
from holdwater.series.models.ets import holt

RANDOM = np.random.default_rng(0)
WAVE = 50 + 10 * np.sin(np.arange(300) / 4) + RANDOM.normal(size=300)
WALKS = 1_000 + RANDOM.normal(size=(12, 60)).cumsum(axis=1) * np.arange(1, 13)[:, None]


def long(series):
    return pl.DataFrame(
        {
            "id": np.repeat(np.arange(len(series)), [len(each) for each in series]),
            "time": np.concatenate([np.arange(len(each)) for each in series]),
            "y": np.concatenate(series),
        }
    )


def test_holts_recurrence_is_statsmodels():
    start = {"initialization_method": "known", "initial_level": 50, "initial_trend": 0.5}
    theirs = Holt(WAVE, damped_trend=True, **start).fit(
        0.4, 0.2, damping_trend=0.9, optimized=False
    )
    state = np.array([[50.0]]), np.array([[0.5]])
    level, trend, squares = holt(WAVE[None], WAVE[None] > 0, np.zeros(1), *state, 0.4, 0.2, 0.9)
    assert (level + 0.9 * trend).item() == pytest.approx(theirs.forecast(1)[0], rel=1e-5)
    assert squares.item() == pytest.approx(theirs.sse, rel=1e-4)


def test_theta_agrees_with_statsmodels():
    steps = np.arange(96)
    values = (100 + steps) * (1 + 0.2 * np.sin(steps * np.pi / 6))
    values = values + np.random.default_rng(1).normal(size=96)
    ours = hw.forecast(values, horizon=12, season=12, layers=[["theta"]]).table["forecast"]
    theirs = ThetaModel(values, period=12).fit().forecast(12)
    assert ours.to_numpy() == pytest.approx(theirs.to_numpy(), rel=0.02)


def test_tsb_follows_its_recurrence_and_rmsse_is_the_default():
    random = np.random.default_rng(2)
    demand = (random.random(120) < 0.25) * random.integers(1, 9, 120).astype(float)
    demand[0] = 3
    chance, size = np.mean(demand > 0), demand[demand > 0].mean()
    for value in demand:
        chance += 0.05 * ((value > 0) - chance)
        size += 0.1 * (value - size) * (value > 0)
    result = hw.forecast(demand, horizon=2, layers=[["tsb"]])
    assert result.table["forecast"].to_numpy() == pytest.approx(chance * size)
    assert result.test_score.metric == "rmsse"


def test_linear_is_ordinary_least_squares_in_the_series_units():
    result = hw.forecast(WAVE, horizon=2, lags=5, layers=[["linear"]])
    theirs = LinearRegression().fit(*hw.windows(WAVE, lags=5, horizon=2))
    table = result.model.coefficients
    assert table["term"].to_list() == ["lag_5", "lag_4", "lag_3", "lag_2", "lag_1", "bias"]
    assert table.drop("term").to_numpy() == pytest.approx(np.c_[theirs.coef_, theirs.intercept_].T)
    assert result.table["forecast"].to_numpy() == pytest.approx(theirs.predict([WAVE[-5:]])[0])


def test_series_share_lag_weights_and_keep_their_own_bias():
    result = hw.forecast(long(WALKS), "y", horizon=1, lags=3, layers=[["linear"]])
    terms = dict(result.model.coefficients.iter_rows())
    weights = [terms[f"lag_{lag}"] for lag in (3, 2, 1)]
    expected = WALKS[:, -3:] @ weights + [terms[f"bias ({each})"] for each in range(12)]
    assert result.table["forecast"].to_numpy() == pytest.approx(expected)


def test_dense_nears_the_exact_fit_and_its_loss_falls():
    options = {"horizon": 1, "lags": 10, "test": "time>=200", "metric": "rmse"}
    dense = hw.forecast(WAVE, layers=[[hw.Learner("dense", learning_rate=0.01)]], **options)
    exact = hw.forecast(WAVE, layers=[["linear"]], **options)
    assert dense.test_score.value == pytest.approx(exact.test_score.value, rel=0.03)
    losses = dense.model.loss_curve["loss"]
    assert len(losses) == 100 and losses[-1] < losses[0] / 5
    assert losses[-1] == pytest.approx(exact.test_score.value**2, rel=0.4)


def test_dense_says_when_it_diverges():
    wild = hw.Learner("dense", learning_rate=5)
    with pytest.raises(hw.HoldwaterError, match=r"diverged in epoch \d+\. Lower learning_rate"):
        hw.forecast(WAVE, horizon=1, layers=[[wild]])
    result = hw.forecast(WAVE, horizon=1, layers=[[wild, "theta"]])
    assert "diverged" in result.summary.skipped["dense"]


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(1, 60), st.integers(1, 70))
def test_a_row_leaves_the_shuffle_buffer_only_after_entering_it(count, buffer):
    order = shuffled(count, buffer, np.random.default_rng(0))
    assert sorted(order) == list(range(count))
    assert (order < np.arange(count) + buffer).all()


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.integers(1, 25), max_size=4), st.integers(1, 6), st.integers(1, 4))
def test_windows_are_each_series_own(lengths, lags, horizon):
    series = [WALKS[at, :length].copy() for at, length in enumerate([30, *lengths])]
    series[0][14] = np.nan
    size = lags + horizon
    expected = np.vstack([sliding_window_view(each, size) for each in series if len(each) >= size])
    table = long(series).sample(fraction=1, shuffle=True, seed=0)
    ours = np.hstack(hw.windows(table, lags, horizon, target="y", id="id"))
    np.testing.assert_array_equal(ours, expected[~np.isnan(expected).any(axis=1)])


@pytest.mark.parametrize("metric", ["mase", "rmsse", "smape", "wape", "mae", "pinball"])
def test_the_score_is_the_metric_of_the_backtest(metric):
    options = {"horizon": 4, "season": 3, "test": "time>=50", "layers": [["theta"]]}
    result = hw.forecast(long(WALKS), "y", metric=metric, quantiles=[0.05, 0.95], **options)
    columns = result.backtest.select("actual", "forecast", "low", "high").to_numpy()
    truth, forecast, low, high = columns.T.reshape(4, 12, -1)
    errors, naive = np.abs(truth - forecast), np.abs(WALKS[:, 3:50] - WALKS[:, :47])
    bounds = [(low, 0.05), (high, 0.95)]
    expected = {
        "mase": np.mean(errors.mean(axis=1) / naive.mean(axis=1)),
        "rmsse": np.mean(np.sqrt((errors**2).mean(axis=1) / (naive**2).mean(axis=1))),
        "smape": np.mean(2 * errors / (truth + forecast)),
        "wape": errors.sum() / truth.sum(),
        "mae": errors.mean(),
        "pinball": np.mean([mean_pinball_loss(truth, each, alpha=q) for each, q in bounds]),
    }
    score = result.test_score
    assert score.low < score.value == pytest.approx(expected[metric]) and score.value < score.high
    assert result.coverage == pytest.approx(np.mean((low <= truth) & (truth <= high)))


def test_a_random_walks_intervals_are_the_normal_ones():
    walks = 1_000 + np.random.default_rng(3).normal(size=(1_500, 80)).cumsum(axis=1)
    table = hw.forecast(long(walks), "y", horizon=9, quantiles=0.75, layers=[["naive"]]).table
    spread = np.sqrt(np.arange(1, 10))
    width = (table["high"] - table["low"]).to_numpy().reshape(-1, 9).mean(axis=0)
    above = (table["q0.75"] - table["forecast"]).to_numpy().reshape(-1, 9).mean(axis=0)
    assert width == pytest.approx(2 * 1.645 * spread, rel=0.08)
    assert above == pytest.approx(0.674 * spread, rel=0.2)


@pytest.mark.parametrize("learner", ["network", "lightgbm", Ridge()])
def test_shared_models_learn_a_pattern_across_scales(learner):
    random = np.random.default_rng(4)
    pattern = random.uniform(1, 2, (30, 5))[:, np.arange(60) % 5] + random.normal(0, 0.1, (30, 60))
    table = long(pattern * 10.0 ** random.integers(-3, 9, (30, 1)))
    result = hw.forecast(table, "y", horizon=5, layers=[[learner]])
    assert result.summary.seasons == (5,)
    assert result.test_score.value < 0.95 * result.baseline_score.value


@pytest.mark.parametrize("period", [1, 2, 7, 12, 50])
def test_the_season_of_a_numeric_clock_is_found(period):
    steps, noise = np.arange(600), np.random.default_rng(5).normal(size=600)
    values = 0.1 * steps + 5 * np.cos(2 * np.pi * steps / period) + noise
    assert hw.forecast(values, horizon=2, layers=[["naive"]]).summary.seasons == (period,)


def test_chronos_forecasts_a_wave(tmp_path):
    pytest.importorskip("chronos")
    tiny = hw.Learner("chronos", model="amazon/chronos-bolt-tiny")
    table = long([WAVE[:280], WAVE[200:280]])
    result = hw.forecast(table, "y", horizon=8, folds=2, layers=[[tiny]], save=tmp_path / "m.hw")
    assert np.abs(result.table["forecast"][:8].to_numpy() - WAVE[280:288]).mean() < 3
    assert hw.load(tmp_path / "m.hw").forecast(table).table.equals(result.table)
