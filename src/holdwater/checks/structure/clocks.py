"""What orders the rows in time."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import polars as pl

from holdwater.checks.dataset import (
    column_values,
)
from holdwater.checks.structure.calendar import (
    dates_in,
    numbered_periods,
    read_dates,
    without_placeholders,
)
from holdwater.errors import HoldwaterError, listed

# As `time`, it says that the rows are in the order in which they happened.
FILE_ORDER = "file-order"


class Grade(IntEnum):
    """What it takes for the split to follow a clock."""

    # As the next, but another column counts the time since it, so the rows seem a snapshot.
    FEATURE = 0
    # A doubt, if later rows score worse and the target moves from one time to the next.
    UNLIKELY = 1
    # A doubt, if later rows score worse.
    POSSIBLE = 2
    # Followed, if later rows score worse.
    LIKELY = 3
    # Followed.
    PLAIN = 4


@dataclass(frozen=True, eq=False)
class Clock:
    """One column, a year with its month and day, or none for the order of the file."""

    columns: tuple[str, ...]
    # Per row: a number in its own units, or else microseconds since 1970.
    times: np.ndarray
    # In those microseconds, if the calendar is known.
    dates: np.ndarray | None = None
    grade: Grade = Grade.PLAIN

    @property
    def name(self) -> str:
        return listed(self.columns) or "the order of the file"

    @property
    def option(self) -> str | list[str]:
        """The value of `time` that names it."""
        return list(self.columns) if len(self.columns) > 1 else (*self.columns, FILE_ORDER)[0]


def clock_of(frame: pl.DataFrame, columns: Sequence[str]) -> Clock:
    """The clock in those columns."""
    if not columns:
        return Clock((), np.arange(frame.height, dtype=float))
    if len(columns) > 1:
        dates = dates_in([frame[name] for name in columns[:3]])
        if len(columns) > 3 or np.isnan(dates).all():
            raise HoldwaterError(
                f"Several time columns must be a year, a month and perhaps a day, in that order. "
                f"{listed(columns)} make no date."
            )
        return Clock(tuple(columns), dates, dates)
    column, times = frame[columns[0]], column_values(frame[columns[0]])
    if column.dtype.is_temporal():
        times = without_placeholders(times)
        return Clock((column.name,), times, times)
    if column.dtype == pl.String and (periods := numbered_periods(column)) is not None:
        times = periods
    elif not column.dtype.is_numeric():
        raise HoldwaterError(
            f"time needs dates or numbers, but {column.name!r} holds cells such as "
            f"{listed(column.drop_nulls().head(3))}."
        )
    read = read_dates(times)
    if read and read.certain:
        times = np.where(np.isnan(read.values), np.nan, times)
    return Clock((column.name,), times, read.values if read else None)
