import numpy as np
import polars as pl
from tables import codes, table

import holdwater as hw

Y = pl.col("y")


def test_overlapping_windows_in_a_shuffled_table_are_doubted():
    random = np.random.default_rng(0)
    sums = random.normal(size=1_700).cumsum()
    now = random.permutation(np.arange(160, 1_660))
    past = np.column_stack([sums[now] - sums[now - span] for span in (10, 30, 60, 120, 160)])
    assert codes(hw.audit(past, sums[now + 40] - sums[now]))["close-rows"].severity == "doubt"


def test_places_close_together_are_doubted_and_shown_in_the_report(tmp_path):
    random = np.random.default_rng(0)
    site, frame = random.integers(70, size=1_200), table(1_200)
    places = random.uniform([10, 50], [12, 51], (70, 2))[site] + random.normal(0, 0.005, (1_200, 2))
    frame = frame.with_columns(Y + random.normal(0, 4, 70)[site], p=places[:, 0], q=places[:, 1])
    finding = codes(hw.audit(frame, "y", report=tmp_path / "r.html"))["close-rows"]
    assert (finding.severity, finding.columns) == ("doubt", ("p", "q"))
    assert "Attempts to break the score" in (tmp_path / "r.html").read_text()
    assert hw.audit(frame, "y", group=False).verdict == "holds"


def test_an_intricate_function_of_independent_rows_holds():
    x = np.random.default_rng(0).normal(size=(1_500, 2))
    assert hw.audit(x, np.sin(3 * x[:, 0]) * np.cos(3 * x[:, 1])).findings == []
