"""Values by origin and step as a long table, under the user's own column names."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from holdwater.series.data.layout import SeriesLayout
from holdwater.series.data.panel import Origins
from holdwater.series.data.reading import History


def long_table(
    history: History, origins: Origins, columns: Mapping[str, np.ndarray]
) -> pl.DataFrame:
    """A row per origin and step: the ids, the time, and then the columns."""
    start = history.panel.first[origins.series] + origins.known * history.layout.grid.every
    ids = pl.DataFrame([each.gather(origins.series) for each in history.ids])
    return steps_table(history.layout, ids, start, columns)


def steps_table(
    layout: SeriesLayout, ids: pl.DataFrame, start: np.ndarray, columns: Mapping[str, np.ndarray]
) -> pl.DataFrame:
    """For each row of `ids`, a horizon of steps from its grid position in `start`."""
    times = layout.stamps((start[:, None] + np.arange(layout.horizon) * layout.grid.every).ravel())
    rows, taken = np.repeat(np.arange(len(start)), layout.horizon), (*ids.columns, layout.time)
    # A time column may well be called "step".
    values = [pl.Series(n + "_" * (n in taken), each.ravel()) for n, each in columns.items()]
    return pl.DataFrame([*(each.gather(rows) for each in ids), times, *values])
