"""The plain values that describe a run of `monitor`."""

from dataclasses import dataclass

import polars as pl

from holdwater.summary import Score, Summary


@dataclass(frozen=True, kw_only=True)
class MonitorSummary(Summary):
    """`test_score` and `baseline_score` are the model's own, from when it was fitted."""

    expected_score: Score | None
    # What the estimate takes for granted.
    blind_spot: str
    # A row per column, the weightiest change first: column, moved, reliance, impact, empty, change.
    columns: pl.DataFrame
    # With `by`, or the model's time column: a row per period or group, with its rows, mean
    # prediction, expected score, impact and the column that has the most of it.
    periods: pl.DataFrame | None
