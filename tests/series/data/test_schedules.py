"""Times as people keep them are continued as they were kept."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import holdwater as hw

NAIVE = {"layers": [["seasonal_naive"]], "threads": 1}


def continued(times, horizon, **options):
    known = times[:-horizon]
    table = pd.DataFrame({"at": known, "y": np.arange(len(known)) % 5 + 1.0})
    result = hw.forecast(table, "y", horizon=horizon, **NAIVE, **options)
    assert result.model.forecast(table).table.equals(result.table)
    return result.table["at"].to_list()


def shop_hours(start, days, zone=None):
    times = pd.date_range(start, periods=24 * days, freq="h", tz=zone)
    closes = np.where(times.day_of_week == 5, 14, 18)
    return times[(times.hour >= 9) & (times.hour < closes) & (times.day_of_week < 6)]


def in_utc(times, zone):
    return times.tz_localize(zone).tz_convert("UTC")


HALF_HOURS = pd.date_range("2024-01-01", periods=48 * 8, freq="30min")
MONTHS = pd.date_range("2020-01-01", periods=40, freq="MS")
PAYDAYS = pd.date_range("2020-01-01", periods=80, freq="SME").to_numpy("M8[D]")
SCHEDULES = {
    "short Saturdays and no Sundays": shop_hours("2024-01-01", 42),
    "opening hours across a clock change": shop_hours("2024-02-19", 45, "Europe/Berlin"),
    "opening hours stored in UTC": in_utc(shop_hours("2023-09-04", 213), "Europe/Berlin"),
    "a week with a lunch break": HALF_HOURS[HALF_HOURS.hour.isin([9, 10, 11, 14, 15])],
    "three meals": pd.DatetimeIndex(
        [d + pd.Timedelta(hours=h) for d in pd.date_range("2024", periods=50) for h in (7, 12, 19)]
    ),
    "the 1st and the 15th": pd.date_range("2020-01-01", periods=80, freq="SMS"),
    "the 15th and the last": pd.DatetimeIndex(PAYDAYS),
    "paydays before weekends": pd.DatetimeIndex(np.busday_offset(PAYDAYS, 0, "backward")),
    "thirds of a month": pd.DatetimeIndex(
        [m + pd.Timedelta(days=d) for m in MONTHS for d in (0, 10, 20)]
    ),
    "fortnights": pd.date_range("2020-01-01", periods=80, freq="14D"),
    "London days in UTC": in_utc(pd.date_range("2024-01-01", "2024-11-05"), "Europe/London"),
    "New York days in UTC": in_utc(pd.date_range("2024-01-01", "2024-11-10"), "America/New_York"),
    "Sydney days in bare UTC": in_utc(
        pd.date_range("2024-01-01", "2024-10-15"), "Australia/Sydney"
    ).tz_localize(None),
    "Berlin months in UTC": in_utc(MONTHS, "Europe/Berlin"),
    "Berlin weeks in UTC": in_utc(
        pd.date_range("2023-01-02", periods=72, freq="7D"), "Europe/Berlin"
    ),
    "six local hours": pd.date_range("2024-03-01", "2024-05-01", freq="6h").tz_localize(
        "Europe/Berlin"
    ),
    "six local hours up to a change": pd.date_range(
        "2024-03-01", "2024-04-02", freq="6h"
    ).tz_localize("Europe/Berlin"),
    "six local hours in UTC": in_utc(
        pd.date_range("2024-03-01", "2024-10-29", freq="6h"), "Europe/Berlin"
    ),
    "six hours of UTC": pd.date_range("2024-03-01", "2024-05-01", freq="6h", tz="UTC").tz_convert(
        "Europe/Berlin"
    ),
}


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_schedule_is_continued(name):
    times = SCHEDULES[name]
    horizon = min(len(times) // 4, 60 if "hours" in name and "six" not in name else 20)
    assert continued(times, horizon) == list(times[-horizon:])


def test_one_late_opening_does_not_open_the_nights():
    times = shop_hours("2024-01-01", 70)
    late = times.union(pd.DatetimeIndex(["2024-01-18 21:00"]))
    assert continued(late, 50) == continued(times, 50, freq="h") == list(times[-50:])


def test_gaps_at_random_are_no_opening_hours():
    times = pd.date_range("2024-01-01", periods=24 * 21, freq="h")
    kept = np.random.default_rng(0).random(len(times)) > 0.3
    kept[-49:] = True
    assert continued(times[kept], 48) == list(times[-48:])


def test_a_shop_that_closes_on_sundays_gets_no_sales_then():
    days = pd.date_range("2024-01-01", periods=140)
    sales = pd.DataFrame({"shop": np.repeat(["a", "b"], 140), "day": np.tile(days, 2), "y": 5.0})
    sales = sales[(sales.shop == "a") | (sales.day.dt.day_of_week < 6) | (sales.day == days[13])]
    table = hw.forecast(sales, "y", horizon=7, **NAIVE).table
    assert table.filter(pl.col("day").dt.weekday() == 7)["shop"].to_list() == ["a"]
    assert table.height == 13


HOURS = pd.date_range("2024-01-01", periods=24 * 10, freq="h")
DAYS = pd.date_range("2023-11-01", periods=100)
WEEKS = pd.date_range("2019-01-07", periods=120, freq="7D")
QUARTERS = pd.date_range("2010-01-01", periods=40, freq="QS")
PARTS = [
    (HOURS, {"Date": HOURS.strftime("%Y-%m-%d"), "Hour": HOURS.hour}, False),
    (HOURS, {"Date": HOURS.date, "hour_ending": HOURS.hour + 1}, False),
    (HOURS, {"Date": HOURS.strftime("%d.%m.%Y"), "Time": HOURS.strftime("%H:%M")}, False),
    (HOURS, {"Date": HOURS.date, "Time": HOURS.time}, False),
    (
        HOURS,
        {"year": HOURS.year, "month": HOURS.month, "day": HOURS.day, "hour": HOURS.hour},
        False,
    ),
    (HALF_HOURS, {"day": HALF_HOURS.date, "hr": HALF_HOURS.hour, "min": HALF_HOURS.minute}, False),
    (HALF_HOURS, {"day": HALF_HOURS.date, "period": np.arange(48 * 8) % 48 + 1}, True),
    (DAYS, {"Year": DAYS.year, "Month": DAYS.month, "Day": DAYS.day}, False),
    (MONTHS, {"year": MONTHS.year, "month": MONTHS.month}, False),
    (MONTHS, {"FiscalYear": MONTHS.year, "month_name": MONTHS.strftime("%B")}, False),
    (MONTHS, {"a": MONTHS.year, "b": MONTHS.month}, True),
    (QUARTERS, {"year": QUARTERS.year, "quarter": "Q" + QUARTERS.quarter.astype(str)}, False),
    (WEEKS, {name: WEEKS.isocalendar()[name].to_numpy(int) for name in ("year", "week")}, False),
]


@pytest.mark.parametrize(("times", "columns", "told"), PARTS, ids=[",".join(p[1]) for p in PARTS])
def test_a_time_in_parts_is_put_together(times, columns, told, tmp_path):
    one = pd.DataFrame(columns).assign(y=np.arange(len(times)) % 7 + 1.0)
    both = pd.concat([one.assign(site=site) for site in "ab"])
    history, time = both[both.index < len(one) - 4], list(columns) if told else None
    hw.forecast(history, "y", horizon=4, time=time, save=tmp_path / "m.hw", **NAIVE)
    model = hw.load(tmp_path / "m.hw")
    table = model.forecast(history).table
    assert table["site"].to_list() == [*"aaaabbbb"]
    assert list(pd.to_datetime(table[:4, 1].to_list())) == list(times[-4:])
    assert model.evaluate(both).summary.rows == 8


def test_hours_worked_are_a_covariate_and_no_part_of_the_time():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"shop": np.repeat([*"abc"], 100), "date": np.tile(DAYS, 3)})
    table = table.assign(hour=random.integers(0, 24, 300), y=random.random(300))
    assert hw.forecast(table, "y", horizon=2, **NAIVE).summary.covariates == {"hour": "past"}


def test_parts_that_make_no_time_are_refused():
    table = {"year": [2023] * 30, "month": [2] * 30, "day": range(1, 31), "y": range(30)}
    with pytest.raises(hw.HoldwaterError, match="no calendar has"):
        hw.forecast(table, "y", horizon=2)
    with pytest.raises(hw.HoldwaterError, match="do not make a time"):
        hw.forecast(table, "y", horizon=2, time=["month", "day"])


@pytest.mark.parametrize("as_text", [False, True])
def test_an_id_of_two_columns_is_found_among_covariates(as_text):
    random = np.random.default_rng(0)
    rows = pd.MultiIndex.from_product([range(3), range(4), DAYS], names=["store", "dept", "day"])
    table = rows.to_frame(index=False).astype({"store": str, "dept": str} if as_text else {})
    if as_text:
        table = table.assign(store="s" + table.store, dept="d" + table.dept)
    table.insert(0, "weather", random.choice(["sun", "rain"], 1_200))
    table = table.assign(staff=random.integers(0, 9, 1_200), y=random.random(1_200))
    summary = hw.forecast(table, "y", horizon=2, **NAIVE).summary
    assert (summary.ids, summary.series) == (("store", "dept"), 12)


def test_a_covariate_that_parts_a_repeat_by_chance_is_no_id():
    table = pd.DataFrame({"day": [*DAYS, DAYS[5]], "offer": [0, 0, 1, 0] * 25 + [1], "y": 1.5})
    with pytest.raises(hw.HoldwaterError, match="repeats a step"):
        hw.forecast(table, "y", horizon=2)


def test_series_that_report_on_different_weekdays_are_told_apart():
    shifts = {"north": 0, "south": 1, "west": 3}
    parts = [
        pd.DataFrame({"store": k, "week": WEEKS + pd.Timedelta(days=d), "y": d + 1.0})
        for k, d in shifts.items()
    ]
    table = hw.forecast(pd.concat(parts), "y", horizon=1, **NAIVE).table
    assert table["week"].dt.weekday().to_list() == table["forecast"].to_list() == [1, 2, 4]
    named = pd.concat(parts).assign(store=lambda rows: rows.week.dt.day_name())
    assert hw.forecast(named, "y", horizon=1, **NAIVE).summary.series == 1


def test_ids_that_differ_only_in_case_are_different_series():
    table = {"id": np.repeat(["AA", "Aa", "aa"], 100), "day": np.tile(DAYS, 3), "y": range(300)}
    assert hw.forecast(table, "y", horizon=1, **NAIVE).table["id"].to_list() == ["AA", "Aa", "aa"]
