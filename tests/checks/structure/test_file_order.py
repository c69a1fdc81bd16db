import numpy as np
import polars as pl
import pytest
from tables import QUICK, codes, table

import holdwater as hw

Y = pl.col("y")


def test_a_hidden_clock_in_the_row_order_is_doubted():
    walks = np.random.default_rng(0).normal(size=(1_500, 4)).cumsum(axis=0)
    result = hw.audit(walks[:, :3], walks[:, 3])
    assert codes(result)["row-order"].severity == "doubt"


def test_the_order_of_the_file_can_be_the_time(tmp_path):
    frame = table(600)
    train, valid, test = hw.split(frame, "y", time="file-order")
    assert pl.concat([train, valid, test]).equals(frame)
    model = hw.fit(frame, "y", time="file-order", layers=QUICK, report=tmp_path / "r.html")
    assert model.refit(frame).split.kind == "time"


def test_a_year_that_rises_down_the_file_makes_its_order_the_time():
    level = np.random.default_rng(0).normal(size=900).cumsum()
    result = hw.audit(table(900).with_columns(Y + level, n=2020 + pl.int_range(900) // 300), "y")
    assert (result.split.kind, result.split.columns) == ("time", ())


@pytest.mark.parametrize("by", ["a", "colour", ["colour", "a"], "n"])
def test_sorting_by_columns_changes_nothing(by):
    frame = table(800).with_columns(n=(pl.col("b") * 1e5).cast(int)).drop("b").sort(by)
    assert hw.audit(frame, "y").findings == []
