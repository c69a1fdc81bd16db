from datetime import datetime, time, timedelta

import pytest


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["1:23:45", "0:00:07.5", "130:00:00", "-0:01:00"], [5025, 7.5, 468_000, -60]),
        (["09:30", "23:59", "0:05"], [34_200, 86_340, 300]),
        (["09:30", "10:15:20"], [34_200, 36_920]),
        (["12:05 AM", "12:05 pm", "1:00:30 p.m."], [300, 43_500, 46_830]),
        (["9am", "12 PM"], [32_400, 43_200]),
        (["250 ms", "1.5 s", "1 week"], [0.25, 1.5, 604_800]),
        (["59:30", "1:02:03", "9:15"], [3570, 3723, 555]),
        (["1:23.4", "1:25,5"], [83.4, 85.5]),
        (["0 days 01:00:00", "2 days, 0:00:01", "-1 days +23:00:00"], [3600, 172_801, -3600]),
        (["1h 30m", "45m", "2 hours 5 minutes", "1d2h"], [5400, 2700, 7500, 93_600]),
        (["PT1H30M", "P1DT5S", "PT0.5S"], [5400, 86_405, 0.5]),
        (["1899-12-31 06:00:00", "1899-12-31 07:00:00"], [21_600, 25_200]),
        ([time(9, 30), time(0, 0, 1, 500_000)], [34_200, 1.5]),
        ([timedelta(days=2), timedelta(seconds=-5)], [172_800, -5]),
        ([datetime(1900, 1, 1, 9, 30), datetime(1900, 1, 1)], [34_200, 0]),
    ],
)
def test_durations_and_times_of_day_are_seconds(typed, cells, seconds):
    column, values, notes = typed([*cells, None])
    assert (column.kind, values, notes) == ("number", [*seconds, None], ())


def test_later_durations_may_come_in_any_form_and_keep_their_clock(later):
    for cell in ("1:30:00", "01:30", "1h 30m", time(1, 30), timedelta(minutes=90), 5400):
        assert later(["0:10:00", "2:00:00"], [cell]) == [5400]
    assert later(["59:30", "1:02:03"], ["10:00"]) == [600]


def test_a_shared_unit_is_left_as_it_is(typed):
    assert typed(["90 min", "45 min"])[1] == [90, 45]


def test_a_databases_mark_for_no_date_does_not_make_times_of_its_dates(typed):
    assert typed(["1900-01-01 00:00:00"] * 500 + ["2024-01-31 09:30:00"])[0].kind == "date"
