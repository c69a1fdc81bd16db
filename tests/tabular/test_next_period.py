import polars as pl
from tables import QUICK, dated, table

import holdwater as hw


def test_a_dated_comparison_promises_a_range_for_the_next_period():
    score = hw.compare(dated(), ["y ~ a", "y ~ a + b"], time="day").test_score
    assert score.next_period
    assert score.low < score.value / 1.15 < score.value * 1.15 < score.high
    assert not hw.compare(table(), ["y ~ a", "y ~ a + b"]).test_score.next_period


def test_errors_over_a_year_and_month_are_drawn_on_a_calendar():
    frame = dated(900).with_columns(yr=pl.col("day").dt.year(), mo=pl.col("day").dt.month())
    model = hw.fit(frame.drop("day"), "y", time=["yr", "mo"], layers=QUICK, test=0.3)
    assert model.fitted.details.errors.over_time.dated
