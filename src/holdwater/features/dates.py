"""Dates as calendar parts, and the days between them."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import polars as pl

from holdwater.schema.schema import local_times

DAY = np.timedelta64(1, "D")
YEAR_DAYS = 365.25
MOST_DATES_PAIRED = 6
# Positions among one date's parts.
YEAR, DAY_OF_YEAR, MONTH, DAY_OF_MONTH = 1, 2, 3, 4


def date_parts(
    frame: pl.DataFrame, names: Sequence[str], time: str | None
) -> tuple[list[np.ndarray], list[int]]:
    """The parts, and the positions of those that place a row on the `time` axis."""
    columns: list[np.ndarray] = []
    clock: list[int] = []
    days = {name: (frame[name].to_numpy() - np.datetime64(0, "D")) / DAY for name in names}
    for name in names:
        local = local_times(frame, name).to_numpy()
        year, month, day = (local.astype(f"datetime64[{unit}]") for unit in "YMD")
        day_of_year = (day - year) / DAY
        if name == time:
            clock += range(len(columns), len(columns) + 3)
        columns += [
            days[name],
            (year - np.datetime64(0, "Y")) / np.timedelta64(1, "Y") + 1970,
            day_of_year,
            (month - year) / np.timedelta64(1, "M") + 1,
            (day - month) / DAY + 1,
            ((day - np.datetime64("1970-01-05")) / DAY) % 7,
            (local - day) / np.timedelta64(1, "h"),
        ]
    columns += [days[a] - days[b] for a, b in combinations(names[:MOST_DATES_PAIRED], 2)]
    return columns, clock
