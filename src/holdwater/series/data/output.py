"""Values by origin and step as a long table, under the user's own column names."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from holdwater.series.data.panel import Origins
from holdwater.series.data.reading import History


def long_table(
    history: History, origins: Origins, columns: Mapping[str, np.ndarray]
) -> pl.DataFrame:
    """A row per origin and step: the ids, the time, and then the columns."""
    panel, layout = history.panel, history.layout
    steps = origins.known[:, None] + np.arange(panel.horizon)
    times = layout.stamps((panel.first[origins.series, None] + steps * layout.grid.every).ravel())
    ids = [each.gather(np.repeat(origins.series, panel.horizon)) for each in history.ids]
    taken = (*layout.ids, layout.time)
    # A time column may well be called "step".
    values = [pl.Series(n + "_" * (n in taken), each.ravel()) for n, each in columns.items()]
    return pl.DataFrame([*ids, times, *values])
