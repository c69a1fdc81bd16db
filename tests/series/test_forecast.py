"""`forecast` as users call it, from Python and from the command line."""

import json
import runpy
from datetime import date, timedelta
from operator import ge, lt
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import holdwater as hw
from holdwater.cli import run

QUICK = [["theta", "ets"]]


def shops(count=4, days=120, lift=0.0, seed=0):
    random = np.random.default_rng(seed)
    dates = np.datetime64("2024-01-01") + np.arange(days)
    offer = random.random((count, days)) < 0.2
    week = 10 * random.normal(size=(count, 7))[:, np.arange(days) % 7]
    return pl.DataFrame(
        {
            "shop": np.repeat([f"s{each}" for each in range(count)], days),
            "day": np.tile(dates, count),
            "units": (100 + week + lift * offer + random.normal(0, 2, offer.shape)).ravel(),
        }
        | ({"offer": np.where(offer, "yes", "no").ravel()} if lift else {})
    )


@pytest.fixture(scope="module")
def result():
    return hw.forecast(shops(), "units", horizon=7, threads=2)


def test_the_time_the_id_and_the_season_are_found(result):
    assert result.table.columns == ["shop", "day", "forecast", "low", "high"]
    assert result.table["day"][:7].to_list() == [date(2024, 4, 30) + timedelta(n) for n in range(7)]
    assert "daily, with a season of 7" in " ".join(str(result).split())
    assert max(map(len, str(result).splitlines())) <= 80
    assert result.verdict == "holds" and result.test_score.value < 0.9
    assert result.leaderboard["weight"].sum() == pytest.approx(1)


def test_threads_and_row_order_do_not_change_the_result(result):
    again = hw.forecast(shops().reverse(), "units", horizon=7, threads=1)
    assert again.table.equals(result.table) and again.test_score == result.test_score


def test_a_saved_model_forecasts_new_history_and_new_series(result, tmp_path):
    result.model.save(tmp_path / "model.hw")
    model = hw.load(tmp_path / "model.hw")
    assert model.forecast(shops()).table.equals(result.table)
    assert str(model) == str(result)
    new = shops(days=150, seed=1).with_columns(pl.col("shop") + " (new)")
    table = model.forecast(new.filter(pl.col("day") < date(2024, 5, 20)), level=0.5).table
    both = table.join(new, on=["shop", "day"])
    assert both.height == 28 and (both["forecast"] - both["units"]).abs().mean() < 3
    with pytest.raises(hw.HoldwaterError, match="same frequency"):
        model.forecast(shops().filter(pl.col("day").dt.weekday() == 1))


def test_a_promotions_effect_is_recovered_through_future():
    table = shops(count=8, days=157, lift=30)
    history, ahead = (table.filter(side(pl.col("day"), date(2024, 5, 30))) for side in (lt, ge))
    result = hw.forecast(history, "units", horizon=7, future=ahead.drop("units"))
    assert (result.table["forecast"] - ahead["units"]).abs().mean() < 2.5
    plain = ahead.select("day", offer=pl.lit("no")).unique()
    offered = plain.with_columns(offer=pl.col("day") == date(2024, 6, 1))
    on, off = (result.model.forecast(history, future=each).table for each in (offered, plain))
    effect = (on["forecast"] - off["forecast"]).to_numpy().reshape(8, 7).mean(axis=0)
    assert effect == pytest.approx([0, 0, 30, 0, 0, 0, 0], abs=2)
    with pytest.raises(hw.HoldwaterError, match="'offer' is a covariate known ahead"):
        result.model.forecast(history)


def test_rows_after_the_last_target_carry_the_future():
    table = shops(lift=30)
    early = pl.col("day") < date(2024, 4, 25)
    inline = table.with_columns(units=pl.when(early).then("units"))
    apart = {"future": table.filter(~early).drop("units"), "horizon": 5, "layers": QUICK}
    expected = hw.forecast(table.filter(early), "units", **apart).table
    assert hw.forecast(inline, "units", horizon=5, layers=QUICK).table.equals(expected)


def test_dated_series_share_cut_offs_and_others_count_back():
    table = shops().filter((pl.col("shop") != "s0") | (pl.col("day") < date(2024, 4, 27)))
    options = {"horizon": 7, "folds": 1, "layers": QUICK}
    dated = hw.forecast(table, "units", **options).backtest
    assert dated["origin"].unique().to_list() == [date(2024, 4, 22)]
    counted = table.with_columns(pl.col("day").dt.ordinal_day())
    origins = hw.forecast(counted, "units", **options).backtest.group_by("shop").first()
    assert origins.sort("shop")["origin"].to_list() == [110, 113, 113, 113]


def test_every_step_after_a_cut_is_forecast_from_the_true_history():
    values = np.random.default_rng(0).normal(size=50)
    backtest = hw.forecast(values, horizon=1, test="time>=30", layers=[["naive"]]).backtest
    assert backtest["time"].to_list() == list(range(30, 50))
    assert backtest["forecast"].to_list() == values[29:49].tolist()
    dated = hw.forecast(shops(1), "units", horizon=1, test="2024-04-01", layers=QUICK).backtest
    assert dated["day"].min() == date(2024, 4, 1) and dated.height == 29


def test_an_empty_target_is_unobserved_and_fill_speaks_for_absent_periods():
    table = shops(1).with_columns(units=50.0).with_row_index()
    holes = pl.col("index") % 5 == 3
    empty = table.with_columns(units=pl.when(~holes).then("units")).drop("index")
    absent, options = table.filter(~holes).drop("index"), {"horizon": 1, "layers": [["tsb"]]}
    for data, fill, level in ((empty, 0, 50), (absent, None, 50), (absent, 0, 40)):
        forecast = hw.forecast(data, "units", fill=fill, **options).table["forecast"][0]
        assert forecast == pytest.approx(level, abs=1.5)


def test_several_id_columns_and_a_static_covariate():
    table = pl.concat(
        [shops(2).with_columns(item=n, size=pl.lit(s)) for n, s in ((10, "a"), (9, "b"))]
    )
    result = hw.forecast(table, "units", id=["shop", "item"], horizon=1, layers=[["linear"]])
    assert result.table.select("shop", "item").rows() == [
        ("s0", 9),
        ("s0", 10),
        ("s1", 9),
        ("s1", 10),
    ]
    assert result.summary.covariates == {"size": "static"}


@pytest.mark.parametrize("length", [3, 4, 7, 13])
def test_a_history_shorter_than_the_horizon_is_forecast_with_doubt(length):
    result = hw.forecast(np.random.default_rng(length).normal(10, 1, length), horizon=12)
    assert result.verdict == "doubtful" and not result.summary.skipped
    assert (result.table["low"] < result.table["high"]).all()
    assert result.table["forecast"].is_between(3, 17).all()


def test_with_no_time_left_seasonal_naive_stands_in():
    result = hw.forecast(shops(), "units", horizon=7, time_limit=0.001)
    assert result.summary.winner == "seasonal_naive"
    assert result.summary.skipped["direct_network"] == "out of time"


def test_a_cluster_gives_the_local_result():
    distributed = pytest.importorskip("distributed")
    options = {"horizon": 3, "layers": [["ets", "network", "knn"]]}
    local = hw.forecast(shops(), "units", **options)
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        assert hw.forecast(shops(), "units", dask=client, **options).table.equals(local.table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": None}, "how many steps"),
        ({"horizon": 10**6}, "from 1 to 10,000"),
        ({"level": 90}, "level=0.9"),
        ({"target": "shop"}, "needs numbers"),
        ({"time": "shop"}, "neither dates nor numbers"),
        ({"metric": "masse"}, "Did you mean 'mase'"),
        ({"layers": [["thetta"]]}, "Did you mean 'theta'"),
        ({"layers": [["theta"], ["ets"]]}, "one layer"),
        ({"layers": [[hw.Learner("dense", epochs=0)]]}, "epochs must be a whole number"),
        ({"layers": [["linear"]], "lags": 500}, "long enough"),
        ({"freq": "15m"}, "two things"),
        ({"freq": "w"}, "repeats"),
        ({"freq": "min"}, "widest gap"),
        ({"fill": "some"}, "fill is a number"),
        ({"season": 0}, "season must be"),
        ({"test": "2030-01-01"}, "no values to score"),
        ({"test": "2020-01-01"}, "no values to learn from"),
        ({"plot": "plot.doc"}, "A plot is"),
    ],
)
def test_bad_options_say_what_to_do(options, message):
    with pytest.raises(hw.HoldwaterError, match=message):
        hw.forecast(shops(), **{"target": "units", "horizon": 2} | options)


def test_times_that_would_be_misread_are_refused():
    months = [100 * year + month for year in (2022, 2023) for month in range(1, 13)]
    with pytest.raises(hw.HoldwaterError, match="year and a period"):
        hw.forecast({"month": months, "y": range(24)}, "y", horizon=2)
    hours = np.datetime64("2024-01-01T00:00", "us") + np.arange(99) * np.timedelta64(1, "h")
    hours[40] += np.timedelta64(7, "m")
    with pytest.raises(hw.HoldwaterError, match=r"runs hourly.*2024-01-02 16:07"):
        hw.forecast({"at": hours, "y": range(99)}, "y", horizon=2)
    table = hw.forecast({"at": hours, "y": range(99)}, "y", horizon=1, freq="h", layers=QUICK).table
    assert table["forecast"][0] == pytest.approx(99, abs=0.01)


def test_the_command_writes_its_files_and_runs_again_from_the_model(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shops().with_columns(pl.col("shop") + "$\\x<b>$").write_csv("shops.csv")
    first = "forecast shops.csv --target units --horizon 3 --layer theta,linear --quantiles 0.1,0.9"
    assert run(f"{first} --out a.csv --save m.hw --plot p.svg".split()) == 0
    assert "MASE on unseen values" in capsys.readouterr().out
    assert pl.read_csv("a.csv").columns[-2:] == ["q0.1", "q0.9"]
    assert "backtest" in Path("p.svg").read_text()
    assert run(["forecast", "shops.csv", "--model", "m.hw", "--out", "-"]) == 0
    assert capsys.readouterr().out == Path("a.csv").read_text()
    assert run(["show", "m.hw", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["seasons"] == [7]
    assert run(["forecast", "shops.csv", "--model", "m.hw", "--horizon", "9"]) == 2
    assert run(f"{first} --out shops.csv".split()) == 2


def test_the_window_regression_example():
    script = Path(__file__).parents[2] / "examples" / "window_regression.py"
    errors = runpy.run_path(str(script))["errors"]
    assert errors["dense"] == pytest.approx(errors["least squares"], rel=0.03)
    assert errors["dense"] < errors["naive"]


def test_an_outage_before_the_last_values_moves_validation_back():
    values = np.random.default_rng(0).normal(10, 1, 100)
    values[55:85] = np.nan
    result = hw.forecast(values, horizon=2, layers=QUICK)
    assert "origins from 40 on" in result.summary.backtest
    assert result.table["forecast"].is_between(9, 11).all()


def test_series_in_blocks_need_no_time_column():
    result = hw.forecast(shops().drop("day"), "units", horizon=2, layers=QUICK)
    assert result.table["time"].to_list() == [120, 121] * 4
