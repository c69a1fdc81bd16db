"""Dates that are held as plain numbers, in one column or as a year, a month and a day."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from holdwater.stored import Stored

# Dates are floats, in microseconds since 1970, with NaN for missing.
DAY = 86_400e6
YEAR = 365.25 * DAY
FIRST_YEAR, LAST_YEAR = 1800, 2100
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def dates_from(
    year: np.ndarray, month: np.ndarray | float = 1, day: np.ndarray | float = 1
) -> np.ndarray:
    """NaN where there is no such date."""
    valid = (year >= FIRST_YEAR) & (year <= LAST_YEAR) & (month >= 1) & (month <= 12)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("M8[M]")
    first, following = ((months + step).astype("M8[D]").astype(float) for step in (0, 1))
    valid &= (day >= 1) & (day <= following - first)
    return np.where(valid, (first + day - 1) * DAY, np.nan)


def _numbered(values: np.ndarray, base: int, per_year: int) -> np.ndarray:
    """A year followed by the number of a week or a quarter."""
    part = values % base
    start = dates_from(values // base)
    return np.where((part >= 1) & (part <= per_year), start + (part - 1) / per_year * YEAR, np.nan)


def _digits(values: np.ndarray) -> np.ndarray:
    """YYYYMMDD, with any hours and minutes as the fraction."""
    days, hours = np.divmod(values, 1)
    dates = dates_from(days // 10_000, days // 100 % 100, days % 100)
    return np.where(hours < 0.241, dates + hours / 0.24 * DAY, np.nan)


def _unix(values: np.ndarray, per_second: float) -> np.ndarray:
    seconds = values / per_second
    return np.where((abs(seconds) > 1) & (seconds > -5e9) & (seconds < 4e9), seconds * 1e6, np.nan)


UNIX_UNITS = {"unix s": 1.0, "unix ms": 1e3, "unix us": 1e6, "unix ns": 1e9}
# In the order in which they are tried. A model file holds the name.
READINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "YYYY": lambda values: dates_from(np.floor(values)) + values % 1 * YEAR,
    "YYYYMM": lambda values: dates_from(values // 100, values % 100),
    "YYYYWW": lambda values: _numbered(values, 100, 53),
    "YYYYQ": lambda values: _numbered(values, 10, 4),
    "YYYYMMDD": _digits,
    "YYYYMMDDhh": lambda values: _digits(values / 100),
    "YYYYMMDDhhmm": lambda values: _digits(values / 10_000),
    "YYYYMMDDhhmmss": lambda values: _digits(values / 1_000_000),
    **{name: partial(_unix, per_second=unit) for name, unit in UNIX_UNITS.items()},
}


def find_reading(numbers: np.ndarray) -> tuple[str, bool] | None:
    """The key in READINGS that fits, and whether the numbers could hardly be anything else."""
    levels = np.unique(numbers[~np.isnan(numbers)])
    if len(levels) < 2 or (np.median(levels) < FIRST_YEAR and np.ptp(levels) < 1e8):
        return None
    for name, read in READINGS.items():
        dates, certain = read(levels), name.startswith("YYYYMM")
        if name in UNIX_UNITS:
            seconds = levels[1:-1] / UNIX_UNITS[name]
            # An amount or a serial number is not a whole number of minutes in every row.
            certain = bool(len(seconds) > 3 and (seconds % 60 == 0).all() and seconds.max() > 3e8)
            dates = np.where(certain | ((dates > 6e14) & (dates < 2.3e15)), dates, np.nan)
        elif name != "YYYY" and (levels % 1).any():
            continue
        # One or two odd values, such as 0 or 99999999, are codes for missing.
        if np.isnan(dates).sum() <= min(2, len(levels) // 4):
            return name, certain
    return None


def part_numbers(column: pl.Series) -> np.ndarray:
    """The values, with English month names as 1 to 12."""
    if column.dtype == pl.String:
        short = column.str.slice(0, 3).str.to_lowercase()
        column = short.replace_strict(MONTHS, range(1, 13), default=None, return_dtype=pl.Float64)
    return column.to_physical().cast(pl.Float64).to_numpy()


def full_years(years: np.ndarray) -> np.ndarray:
    return np.where(years < 100, years + np.where(years < 60, 2000, 1900), years)


def dates_in(parts: Sequence[pl.Series]) -> np.ndarray:
    """From a year, a month and perhaps a day."""
    year, *rest = (np.where(each % 1 == 0, each, np.nan) for each in map(part_numbers, parts))
    return dates_from(full_years(year), *rest)


@dataclass(frozen=True)
class NumberedDate(Stored):
    """How the time columns give a date, for the sake of its season and weekday."""

    columns: tuple[str, ...]
    # A key of READINGS, for a single column.
    reading: str | None = None

    @classmethod
    def learn(cls, frame: pl.DataFrame, columns: Sequence[str]) -> "NumberedDate | None":
        if len(columns) > 1:
            return cls(tuple(columns))
        if not columns or not frame.schema[columns[0]].is_numeric():
            return None
        numbers = part_numbers(frame[columns[0]])
        found = find_reading(numbers)
        # Whole years have no season.
        if found is None or (found[0] == "YYYY" and not (numbers % 1 > 0).any()):
            return None
        return cls(tuple(columns), found[0])

    def dates(self, frame: pl.DataFrame) -> pl.Series:
        parts = [frame[name] for name in self.columns]
        read = READINGS[self.reading](part_numbers(parts[0])) if self.reading else dates_in(parts)
        return pl.Series(read).cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
