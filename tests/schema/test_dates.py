from datetime import date, datetime

import pytest

from holdwater.errors import HoldwaterError


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2012-01-31", datetime(2012, 1, 31)),
        ("2012/1/31 9:05", datetime(2012, 1, 31, 9, 5)),
        ("2012-01-31T09:05:07.25", datetime(2012, 1, 31, 9, 5, 7, 250_000)),
        ("2012-01-31 09:05:07,25", datetime(2012, 1, 31, 9, 5, 7, 250_000)),
        ("1/31/2012 0:00", datetime(2012, 1, 31)),
        ("1/31/12 1:05 PM", datetime(2012, 1, 31, 13, 5)),
        ("1/31/2012 1 pm", datetime(2012, 1, 31, 13)),
        ("31/01/2012", datetime(2012, 1, 31)),
        (" 01.02.2012 ", datetime(2012, 2, 1)),
        ("31-JAN-12", datetime(2012, 1, 31)),
        ("31Jan2012", datetime(2012, 1, 31)),
        ("Sept. 3rd, 2012", datetime(2012, 9, 3)),
        ("Tuesday, January 31, 2012", datetime(2012, 1, 31)),
        ("Tue, 31 Jan 2012 09:05:07 GMT", datetime(2012, 1, 31, 9, 5, 7)),
        ("1949-01", datetime(1949, 1, 1)),
        ("Feb-49", datetime(1949, 2, 1)),
        ("May 2012", datetime(2012, 5, 1)),
        ("2012Q3", datetime(2012, 7, 1)),
        ("20141013T000000", datetime(2014, 10, 13)),
        ("2012-01-31T09:00:00Z", datetime(2012, 1, 31, 9)),
        ("2012-01-31 09:00+05:30", datetime(2012, 1, 31, 3, 30)),
        ("2012-01-31 09:00:00 -0500", datetime(2012, 1, 31, 14)),
        ("2012-01-31 09:00:00+01", datetime(2012, 1, 31, 8)),
        ("2012-01-31 09:00:00 EST", datetime(2012, 1, 31, 14)),
    ],
)
def test_dates_as_people_write_them(typed, cell, expected):
    column, values, notes = typed([cell, "NA", None])
    assert (column.kind, values) == ("date", [expected, None, None])
    assert bool(notes) == (column.zone not in (None, "UTC"))


def test_one_column_may_mix_spellings_and_strays(typed):
    cells = ["2012-01-31", "31 Jan 2012", "1/31/12", "1/31/2012 0:00"] * 30 + ["2012-02-30", "soon"]
    _, values, notes = typed(cells)
    assert values == [datetime(2012, 1, 31)] * 120 + [None, None]
    assert "'2012-02-30', 'soon'" in notes[0]


def test_day_or_month_first_is_decided_by_the_values_or_asked(typed):
    assert typed(["01/02/2024"] * 500 + ["13/02/2024"])[1][0] == datetime(2024, 2, 1)
    assert typed(["01/02/2024", "02/13/2024"])[1][0] == datetime(2024, 1, 2)
    assert typed(["01/01/2024", "02/02/2024"])[1][1] == datetime(2024, 2, 2)
    monthly = [f"01/{month:02}/{year}" for year in (2020, 2021) for month in range(1, 13)]
    assert typed(monthly)[1][1] == datetime(2020, 2, 1)
    assert typed(["01/02/2024"], types={"x": "day-first"})[1] == [datetime(2024, 2, 1)]
    with pytest.raises(HoldwaterError, match=r"'01/02/2024' could have.*'day-first'"):
        typed(["01/02/2024", "03/04/2024"])
    with pytest.raises(HoldwaterError, match="Write them all one way"):
        typed(["13/02/2024", "02/13/2024"])
    with pytest.raises(HoldwaterError, match="year first or last"):
        typed([f"24-01-{day:02}" for day in range(1, 29)])


def test_later_dates_show_their_own_order_or_take_the_training_one(later):
    february = datetime(2024, 2, 1)
    assert later(["13/02/2024"], ["01/02/2024"]) == [february]
    assert later(["02/13/2024"], ["01.02.2024"]) == [february]
    assert later(["02/13/2024"], ["01/02/2024", "13/02/2024"])[0] == february
    for cell in (date(2024, 2, 1), "45323", 20240201, "1 Feb 2024", 1706745600):
        assert later(["2020-01-01"], [cell]) == [february]
    with pytest.raises(HoldwaterError, match="day or the month first"):
        later(["2020-01-01"], ["01/02/2024"])
