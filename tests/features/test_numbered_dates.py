from datetime import date

import numpy as np
import polars as pl
import pytest

import holdwater as hw
from holdwater.features.numbered_dates import NumberedDate

DAYS = pl.date_range(date(2019, 1, 1), date(2022, 12, 31), eager=True)
YEAR, MONTH, DAY = DAYS.dt.year(), DAYS.dt.month(), DAYS.dt.day()
FORMS = {
    "parts": {"year": YEAR, "month": MONTH, "day": DAY},
    "month names": {"year": YEAR, "month": DAYS.dt.strftime("%B"), "day": DAY},
    "digits": {"when": DAYS.dt.strftime("%Y%m%d").cast(int)},
    "unix": {"when": DAYS.dt.epoch("s")},
}


@pytest.mark.parametrize("columns", FORMS.values(), ids=FORMS)
def test_a_date_is_read_back_in_any_company(columns):
    frame = pl.DataFrame(columns)
    numbered = NumberedDate.learn(frame, frame.columns)
    assert numbered.dates(frame).dt.date().to_list() == DAYS.to_list()
    assert numbered.dates(frame[40:41].extend(frame.clear(1))).dt.date().to_list() == [
        DAYS[40],
        None,
    ]


@pytest.mark.parametrize("form", ["parts", "digits"])
def test_a_clock_of_numbers_gives_a_trend_and_a_weekday(form, tmp_path):
    noise = np.random.default_rng(0).normal(size=len(DAYS))
    y = np.arange(len(DAYS)) / 30 + 6 * (DAYS.dt.weekday() > 5).to_numpy() + noise - 20
    frame, time = pl.DataFrame(FORMS[form] | {"y": y}), list(FORMS[form])
    hw.fit(frame[:1_200], "y", time=time, test=0, out=tmp_path / "m.hw")
    predicted = hw.load(tmp_path / "m.hw").predict(frame[1_200:])
    assert np.sqrt(np.mean((predicted - y[1_200:]) ** 2)) < 1.5


def test_whole_years_and_counts_are_no_dates():
    frame = pl.DataFrame({"year": YEAR, "step": np.arange(len(DAYS))})
    assert [NumberedDate.learn(frame, [name]) for name in frame.columns] == [None, None]
