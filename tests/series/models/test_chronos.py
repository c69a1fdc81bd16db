"""Chronos beside the portfolio, with a stand-in for the pretrained model where it can be."""

import socket

import numpy as np
import pandas as pd
import pytest

import holdwater as hw
from holdwater.series.backtest.blending import COSTLY_ORIGINS
from holdwater.series.models import chronos

package = pytest.importorskip("chronos")
torch = pytest.importorskip("torch")
DAYS = pd.date_range("2023-01-01", periods=300)


def offers():
    random = np.random.default_rng(0)
    offer = random.random(300) < 0.3
    return pd.DataFrame(
        {"at": DAYS, "offer": offer, "y": 50 + 20 * offer + random.normal(0, 1, 300)}
    )


def test_it_joins_the_portfolio_with_covariates_at_few_origins(monkeypatch):
    asked = []

    class Oracle(package.Chronos2Pipeline):
        def __init__(self):
            pass

        def predict_quantiles(self, inputs, horizon, quantile_levels):
            asked.append(len(inputs))
            return [torch.tensor(50 + 20 * each["future_covariates"]["0"]) for each in inputs], None

    monkeypatch.setattr(chronos, "_pipeline", lambda model: Oracle())
    table = offers()
    ahead = table[295:].drop(columns="y")
    result = hw.forecast(table[:295], "y", horizon=5, future=ahead, layers=[["auto", "chronos"]])
    weights = dict(result.leaderboard.select("candidate", "weight").iter_rows())
    assert weights["chronos"] >= 0.5 and "direct_network" in weights
    assert sum(asked) == 2 * COSTLY_ORIGINS + 1
    assert result.test_score.value < 0.3 * result.baseline_score.value


def test_a_saved_model_opens_no_connection(tmp_path, monkeypatch):
    tiny, table = hw.Learner("chronos", model="amazon/chronos-bolt-tiny"), offers()[["at", "y"]]
    result = hw.forecast(table, "y", horizon=3, folds=1, layers=[[tiny]], save=tmp_path / "m.hw")
    tried = []
    chronos._pipeline.cache_clear()
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: tried.append(address))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: tried.append(address))
    assert hw.load(tmp_path / "m.hw").forecast(table).table.equals(result.table)
    for name in ("nobody/not-fetched", "s3://bucket/model"):
        with pytest.raises(hw.HoldwaterError, match="did not load"):
            chronos._pipeline(name)
    assert not tried
