import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import QUICK, table

import holdwater as hw
from holdwater.explain.anonymity import microaggregated, shared_levels, shared_numbers


def test_a_common_number_stays_and_a_lone_one_becomes_its_neighbours_mean():
    values = np.array([0.0] * 5 + [1, 2, 4, 8, 16, 1_000, np.nan])
    shared = shared_numbers(values, np.array([0, 1_000, np.nan]))
    assert shared == pytest.approx([0, 1_031 / 6, np.nan], nan_ok=True)
    assert np.isnan(shared_numbers(np.arange(4.0), np.array([1.0]))).all()


def test_a_rare_level_is_not_named():
    column = pl.Series("count", ["common"] * 5 + ["ada@example.org"] * 4 + [None])
    assert shared_levels(column, column.gather([0, 5, 9])) == ("common", "(rare)", None)


@settings(deadline=None, derandomize=True, max_examples=30)
@given(st.integers(5, 400))
def test_every_dot_is_the_mean_of_five_rows_or_more(count):
    x, y = np.random.default_rng(count).normal(size=(2, count))
    across, up = microaggregated(x, y)
    assert len(across) == count // 5
    assert not np.isin(up, y).any()
    if count % 5 == 0:
        assert (across.mean(), up.mean()) == pytest.approx((x.mean(), y.mean()))


def test_a_saved_report_draws_no_single_row(tmp_path):
    frame = table(3_000).with_columns(y=pl.col("y") + np.random.default_rng(1).normal(size=3_000))
    hw.fit(frame, "y", layers=QUICK, out=tmp_path / "m.hw", report=tmp_path / "r.html")
    details = hw.load(tmp_path / "m.hw").fitted.details
    drawn = [details.residuals.actual.y, details.background.numbers.ravel()]
    drawn += [each.curve.x for each in details.effects if not each.levels]
    assert len(drawn) > 2
    assert not np.isin(np.concatenate(drawn), frame.select("a", "b", "y").to_numpy()).any()


def test_saved_gains_count_rows_five_at_a_time(tmp_path):
    model = hw.fit(table(3_000, "binary"), "y", layers=QUICK, out=tmp_path / "m.hw")
    saved = hw.load(tmp_path / "m.hw")
    assert np.diff(saved.fitted.details.rankings[0].rows, prepend=0).min() >= 5
    assert saved.gains(k=[10, 25, 100]).equals(model.gains(k=[10, 25, 100]))
