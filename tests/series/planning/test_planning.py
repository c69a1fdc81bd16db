"""Totals, sums over time, launches, and a forecast against what happened."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from scipy.stats import norm

import holdwater as hw
from holdwater import cli
from holdwater.series.planning.reconcile import _shared

QUICK = {"layers": [["ets", "seasonal_naive"]], "threads": 1}
HIERARCHY = [["state", "store"], ["category", "item"]]
TODAY = date(2024, 1, 1) + timedelta(140)
DAY, ITEM = pl.col("day"), pl.col("item")


def sales(seed=0, items=6):
    """Four stores over 168 days. Food sells ten times what tools do, and an offer adds half."""
    random = np.random.default_rng(seed)
    stores = pl.DataFrame({"state": ["N", "N", "S", "S"], "store": [1, 2, 3, 4]})
    names = [f"i{at}" for at in range(items)]
    goods = pl.DataFrame({"category": ["food", "tools"] * (items // 2), "item": names})
    days = pl.DataFrame({"day": [date(2024, 1, 1) + timedelta(n) for n in range(168)]})
    rows = stores.join(goods, how="cross").join(days, how="cross").sort("store", "item", "day")
    offer = random.random(rows.height) < 0.2
    level = np.where(rows["category"] == "food", 200, 20) * (1 + 0.5 * offer)
    level = level * np.where(rows["day"].dt.weekday() > 5, 1.3, 1)
    return rows.with_columns(offer=offer * 1, units=random.poisson(level) * 1.0)


SALES = sales()
PAST, LATER = SALES.filter(DAY < TODAY), SALES.filter(DAY >= TODAY)
MONTH = LATER.filter(TODAY + timedelta(14) > DAY)
PLAN = MONTH.drop("units")


def planned(history=PAST, plan=PLAN, **options):
    options = {"horizon": 14, "hierarchy": HIERARCHY, **QUICK, **options}
    return hw.forecast(history, "units", future=plan, **options)


@pytest.fixture(scope="module")
def result():
    return planned(quantiles=[0.5])


def assert_adds_up(result):
    parts = result.table.join(SALES.select("store", "state").unique(), on="store")
    parts = parts.join(SALES.select("item", "category").unique(), on="item")
    columns = ["state", "store", "category", "item"]
    for total in result.totals.gather_every(13).iter_rows(named=True):
        own = parts.filter(**{n: total[n] for n in [*columns, "day"] if total[n] is not None})
        assert own.height and total["forecast"] == pytest.approx(own["forecast"].sum())
        assert total["low"] <= total["forecast"] <= total["high"]


def test_every_total_is_there_and_is_the_sum_of_its_parts(result):
    assert result.table.columns[:3] == ["store", "item", "day"]
    assert result.totals.columns == [
        *HIERARCHY[0],
        *HIERARCHY[1],
        "day",
        "forecast",
        "low",
        "high",
        "q0.5",
    ]
    assert result.totals.height == 14 * ((1 + 2 + 4) * (1 + 2 + 6) - 24)
    assert_adds_up(result)
    levels = result.summary.levels
    assert [each.series for each in (levels[0], levels[-1])] == [1, 24] and len(levels) == 9
    assert "state, store, category" in str(result)


def test_a_totals_interval_is_far_narrower_than_its_parts_bounds_summed(result):
    top = result.totals.head(14)
    summed = result.table.group_by("day").agg(width=(pl.col("high") - pl.col("low")).sum())
    assert (top["high"] - top["low"]).mean() < 0.6 * summed["width"].mean()
    assert 0.84 < result.summary.totals_coverage < 0.97


def test_reconciling_is_weighted_least_squares():
    random = np.random.default_rng(0)
    totals = np.array([[1.0, 1, 1, 1], [1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 1, 0]])
    variances, parts, direct = random.random(4) + 0.1, random.random((4, 3)), random.random((4, 3))
    summing = np.vstack([totals, np.eye(4)])
    weight = np.append(totals @ variances / totals.sum(axis=1) ** 0.5, variances)[:, None] ** -0.5
    expected = np.linalg.lstsq(summing * weight, np.vstack([direct, parts]) * weight)[0]
    moved = _shared(direct - totals @ parts, csr_array(totals), variances, 0.5)
    assert parts + moved == pytest.approx(expected)


def test_a_trend_that_only_the_total_shows_reaches_the_parts():
    random = np.random.default_rng(0)
    values = 100 + 0.5 * np.arange(68) + random.normal(0, 25, (150, 68))
    table = pl.DataFrame({"part": np.repeat(range(150), 60), "t": np.tile(range(60), 150)})
    table = table.with_columns(y=values[:, :60].ravel())
    options = {"horizon": 8, "season": 1, "layers": [["ets"]], "id": "part", "metric": "rmsse"}
    errors = [
        abs(
            hw.forecast(table, "y", **options, **more).table["forecast"].sum()
            - values[:, 60:].sum()
        )
        for more in ({"hierarchy": [["part"]]}, {})
    ]
    assert errors[0] < 0.5 * errors[1]


def test_later_values_do_not_reach_a_reconciled_backtest(result):
    first = result.backtest["origin"].min()
    changed = PAST.with_columns(
        pl.when(first < DAY).then(pl.col("units") * 3).otherwise("units").alias("units")
    )
    ours, theirs = (each.backtest.filter(origin=first) for each in (result, planned(changed)))
    assert ours["forecast"].to_numpy() == pytest.approx(theirs["forecast"].to_numpy())


@pytest.mark.parametrize(
    ("hierarchy", "message"),
    [
        ([["store", "state"], ["item"]], "coarse to fine"),
        ([["state", "store"], ["store"]], "twice"),
        ([["state", "shop"]], "shop"),
        ([["offer"]], "changes at"),
    ],
)
def test_a_wrong_hierarchy_is_named(hierarchy, message):
    with pytest.raises(hw.HoldwaterError, match=message):
        planned(hierarchy=hierarchy, id=["store", "item"])


def test_a_saved_model_gives_the_same_tables_and_takes_a_shorter_horizon(result, tmp_path):
    result.model.save(tmp_path / "model.hw")
    model = hw.load(tmp_path / "model.hw")
    again = model.forecast(PAST, PLAN)
    assert again.table.equals(result.table) and again.totals.equals(result.totals)
    assert again.cumulative(7).equals(result.cumulative(7))
    assert model.evaluate(LATER).score == result.evaluate(LATER).score
    week = TODAY + timedelta(7) > DAY
    short = model.forecast(PAST, PLAN.filter(week), horizon=7)
    assert short.table["forecast"].to_numpy() == pytest.approx(
        result.table.filter(week)["forecast"].to_numpy(), rel=0.1
    )
    assert_adds_up(short)
    with pytest.raises(hw.HoldwaterError, match="fitted for 14 steps"):
        model.forecast(PAST, PLAN, horizon=15)


def test_a_cache_and_a_time_limit_change_nothing(result, tmp_path):
    for _ in range(2):
        assert planned(quantiles=[0.5], cache=tmp_path, time_limit=600).totals.equals(result.totals)
    assert_adds_up(planned(time_limit=0.01))


@pytest.mark.parametrize("wanders", [False, True])
def test_sums_over_a_lead_time_match_the_closed_form(wanders):
    noise = np.random.default_rng(0).normal(size=(300, 150))
    values = 500 + (noise.cumsum(axis=1) if wanders else noise)
    table = {"id": np.repeat(range(300), 150), "t": np.tile(range(150), 300), "y": values.ravel()}
    result = hw.forecast(table, "y", horizon=10, season=1, layers=[["ets"]])
    sums = result.cumulative(steps=10, quantiles=[0.95])
    spread = np.sqrt(np.sum(np.arange(1, 11) ** 2) if wanders else 10)
    assert sums.columns == ["id", "forecast", "low", "high", "q0.95"]
    assert sums["forecast"].sum() == pytest.approx(result.table["forecast"].sum())
    assert (sums["q0.95"] - sums["forecast"]).mean() == pytest.approx(
        norm.ppf(0.95) * spread, rel=0.2
    )
    assert 0.85 < result.summary.sums_coverage < 0.95
    with pytest.raises(hw.HoldwaterError, match="from 1 to 10"):
        result.cumulative(steps=11)


def test_components_add_up_and_credit_the_offer(result, tmp_path):
    parts = result.components.join(PLAN, on=["store", "item", "day"]).filter(category="food")
    added = pl.sum_horizontal("level", "season", "holidays", "covariates")
    assert parts.select(added).to_series().to_numpy() == pytest.approx(parts["forecast"].to_numpy())
    on, off = (parts.filter(offer=each)["covariates"].mean() for each in (1, 0))
    assert on - off == pytest.approx(110, rel=0.15)
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "What makes the forecast" in page and "By level" in page


def rows_of(table):
    return set(table.select("store", "item", "day").rows())


@pytest.mark.parametrize("hierarchy", [None, HIERARCHY])
@pytest.mark.parametrize("inline", [False, True])
def test_the_plan_decides_the_rows(hierarchy, inline):
    """i0 is launched on day 4, i1 was delisted, i2 is out of stock, and i3 ends after a week."""
    history = PAST.filter(ITEM != "i0", (ITEM != "i1") | (date(2024, 3, 1) > DAY))
    blank = (ITEM == "i2") & (TODAY - timedelta(10) <= DAY)
    history = history.with_columns(units=pl.when(~blank).then("units"))
    plan = PLAN.filter(ITEM != "i1", (ITEM != "i0") | (TODAY + timedelta(3) <= DAY))
    plan = plan.filter((ITEM != "i3") | (TODAY + timedelta(7) > DAY))
    given = (pl.concat([history, plan], how="diagonal"), None) if inline else (history, plan)
    result = planned(*given, hierarchy=hierarchy, id=["store", "item"])
    assert rows_of(result.table) == rows_of(plan) and result.table.height == plan.height
    both = result.table.join(MONTH, on=["store", "item", "day"])
    both = both.with_columns(
        miss=(pl.col("forecast") / pl.col("units") - 1).abs(), width=pl.col("high") - pl.col("low")
    )
    launch, stock_out, usual = (both.filter(item=name) for name in ("i0", "i2", "i4"))
    assert launch["miss"].mean() < 0.12 and stock_out["miss"].mean() < 0.1
    assert launch["width"].mean() > 3 * usual["width"].mean()
    assert stock_out["width"].mean() > 0.8 * usual["width"].mean()
    assert any("Launches" in note and "i0" in note for note in result.notes)
    assert result.cumulative(14).height == 20 and result.components.height == plan.height
    assert result.evaluate(MONTH).summary.rows == plan.height
    if hierarchy:
        assert_adds_up(result)


def test_a_new_store_takes_after_the_same_items_elsewhere():
    history, plan = (each.drop("offer") for each in (PAST.filter(pl.col("store") != 4), PLAN))
    result = planned(history, plan.drop("category"))
    new = result.table.filter(store=4).group_by("item").agg(pl.mean("forecast")).sort("item")
    assert new["forecast"].to_numpy() == pytest.approx([240, 24] * 3, rel=0.15)
    with pytest.raises(hw.HoldwaterError, match="cannot say its 'state'"):
        planned(history, plan.drop("state"))


def test_an_evaluation_is_what_a_join_gives(result, tmp_path):
    both = result.table.join(LATER, on=["store", "item", "day"])
    error = both["forecast"] - both["units"]
    check = result.evaluate(SALES.sample(fraction=1, shuffle=True, seed=0), metric="mae")
    assert check.score.value == pytest.approx(error.abs().mean())
    assert check.bias == pytest.approx(error.sum() / both["units"].sum())
    assert check.coverage == both["units"].is_between(both["low"], both["high"]).mean()
    top = both.group_by("day").agg(error=pl.sum("forecast") - pl.sum("units"))
    assert check.summary.levels[0].score == pytest.approx(top["error"].abs().mean())
    check = result.evaluate(LATER, report=tmp_path / "check.html")
    assert check.verdict == "holds" and check.promised == result.test_score
    assert check.score.value < check.baseline_score.value
    assert max(map(len, str(check).splitlines())) <= 80


def test_a_bad_month_is_doubted_and_its_worst_series_named(result):
    check = result.evaluate(LATER.with_columns(pl.col("units") * 0.7))
    assert {"broken-promise", "poor-coverage", "biased"} <= {each.code for each in check.findings}
    assert check.bias == pytest.approx(1 / 0.7 - 1, abs=0.03)
    one = LATER.with_columns(pl.col("units") * (1 + ((ITEM == "i2") & (pl.col("store") == 3))))
    assert result.evaluate(one).series["series"][0] == "3, i2"
    with pytest.raises(hw.HoldwaterError, match="It is for 2024-05-20 to 2024-06-02"):
        result.evaluate(PAST)


def test_absent_actuals_mean_what_absent_history_did():
    history = PAST.select("store", "item", "day", "units")
    result = hw.forecast(history, "units", horizon=14, fill=0, **QUICK)
    check = result.evaluate(MONTH.filter(ITEM != "i0"))
    assert check.summary.rows == MONTH.height and check.series["actual"][0] == 0


def test_a_rolled_model_is_judged_on_the_new_values(result):
    history, plan = pl.concat([PAST, MONTH]), LATER.filter(TODAY + timedelta(14) <= DAY)
    calm = result.model.forecast(history, plan.drop("units"))
    assert calm.verdict == "holds" and calm.summary.promised == result.test_score
    assert calm.test_score.value == pytest.approx(result.evaluate(MONTH).score.value, rel=0.02)
    assert calm.evaluate(SALES).summary.period == ("2024-06-03", "2024-06-16")
    changed = pl.concat([PAST, MONTH.with_columns(pl.col("units") * 2)])
    assert result.model.forecast(changed, plan.drop("units")).verdict == "doubtful"
    assert "not refitted or tested" in " ".join(str(result.model.forecast(PAST, PLAN)).split())
    with pytest.raises(hw.HoldwaterError, match="not only the new rows"):
        result.model.forecast(MONTH, plan.drop("units"))


def test_a_refit_is_a_fit_with_the_same_options(result):
    history, plan = pl.concat([PAST, MONTH]), LATER.filter(TODAY + timedelta(14) <= DAY)
    fresh = planned(history, plan.drop("units"), quantiles=[0.5])
    refitted = result.model.refit(history, plan.drop("units"))
    assert refitted.test_score == fresh.test_score
    assert refitted.forecast(history, plan.drop("units")).totals.equals(fresh.totals)
    with pytest.raises(hw.HoldwaterError, match="holds no forecast"):
        result.model.refit(history).evaluate(plan)


def test_a_lone_series_that_ends_in_blanks_is_forecast_for_its_plan():
    one, blank = {"store": 1, "item": "i0"}, TODAY - timedelta(20) <= DAY
    history = PAST.filter(**one).select("day", "offer", units=pl.when(~blank).then("units"))
    table = planned(history, PLAN.filter(**one).select("day", "offer"), hierarchy=None).table
    assert table["day"].equals(MONTH.filter(**one)["day"])
    assert table["forecast"].sum() == pytest.approx(MONTH.filter(**one)["units"].sum(), rel=0.08)


def test_totals_follow_a_trend_that_has_just_begun():
    random, months = np.random.default_rng(0), np.arange("2015-01", "2021-01", dtype="M8[M]")
    values = 100 + np.maximum(np.arange(78) - 56, 0) + random.normal(0, 12, (100, 78))
    table = {"part": np.repeat(range(100), 72), "month": np.tile(months.astype("M8[D]"), 100)}
    table["y"] = values[:, :72].ravel()
    result = hw.forecast(table, "y", horizon=6, hierarchy="part", threads=1)
    assert result.totals["forecast"].sum() == pytest.approx(values[:, 72:].sum(), rel=0.05)
    assert result.model.forecast(table).totals.equals(result.totals)


def test_the_command_line_writes_each_table_and_gates_on_the_actuals(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    bad = MONTH.with_columns(pl.col("units") * 2)
    for name, rows in {"past": PAST, "plan": PLAN, "good": MONTH, "bad": bad}.items():
        rows.write_csv(f"{name}.csv")

    def status(line):
        return cli.run(line.split())

    fit = "forecast past.csv --target units --horizon 14 --future plan.csv --layer ets"
    assert status(f"{fit} --totals t.csv") == status(f"{fit} --components past.csv") == 2
    tables = "--totals t.csv --cumulative c.csv --steps 7 --components w.csv --save m.hw"
    assert status(f"{fit} --hierarchy state,store --hierarchy item {tables}") == 0
    assert [pl.read_csv(f"{name}.csv").height for name in "tcw"] == [14 * 25, 24, 14 * 24]
    assert status("refit m.hw past.csv --future plan.csv --out again.hw") == 0
    assert status("evaluate again.hw good.csv --strict") == 0
    capsys.readouterr()
    assert status("evaluate m.hw bad.csv --strict --json") == 3
    assert json.loads(capsys.readouterr().out)["bias"] == pytest.approx(-0.5, abs=0.02)
