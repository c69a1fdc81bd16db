"""Dates that are held as plain numbers, recognised from their values."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from holdwater.checks.dataset import column_values
from holdwater.checks.naming import words_of

# Dates are floats, in microseconds since 1970, with NaN for missing.
DAY = 86_400e6
YEAR = 365.25 * DAY
FIRST_YEAR, LAST_YEAR = 1800, 2100
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


@dataclass(frozen=True, eq=False)
class Dates:
    values: np.ndarray
    # False where the numbers could well be something else.
    certain: bool


def dates_from(
    year: np.ndarray, month: np.ndarray | float = 1, day: np.ndarray | float = 1
) -> np.ndarray:
    """NaN where there is no such date."""
    valid = (year >= FIRST_YEAR) & (year <= LAST_YEAR) & (month >= 1) & (month <= 12)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("M8[M]")
    first, following = ((months + step).astype("M8[D]").astype(float) for step in (0, 1))
    valid &= (day >= 1) & (day <= following - first)
    return np.where(valid, (first + day - 1) * DAY, np.nan)


def read_dates(numbers: np.ndarray) -> Dates | None:
    """One column as 20240131, 202401, 2024, Unix time and the like."""
    levels = np.unique(numbers[~np.isnan(numbers)])
    if len(levels) < 2 or (np.median(levels) < FIRST_YEAR and np.ptp(levels) < 1e8):
        return None
    for read, certain in _readings(levels):
        # One or two odd values, such as 0 or 99999999, are codes for missing.
        unread = np.isnan(read(levels)).sum()
        if unread <= min(2, len(levels) // 4):
            return Dates(read(numbers), certain)
    return None


def _readings(levels: np.ndarray) -> Iterator[tuple[Callable[[np.ndarray], np.ndarray], bool]]:
    yield lambda v: dates_from(np.floor(v)) + v % 1 * YEAR, False
    if (levels % 1 == 0).all():
        yield lambda v: dates_from(v // 100, v % 100), True
        yield lambda v: _numbered(v, 100, 53), False
        yield lambda v: _numbered(v, 10, 4), False
        for scale in (1, 100, 10_000, 1_000_000):
            yield lambda v, scale=scale: _digits(v / scale), True  # type: ignore[misc]
    for unit in (1, 1e3, 1e6, 1e9):
        seconds = levels[1:-1] / unit
        # An amount or a serial number is not a whole number of minutes in every row.
        minutes = len(seconds) > 3 and (seconds % 60 == 0).all() and seconds.max() > 3e8
        least, most = (-5e9, 4e9) if minutes else (6e8, 2.3e9)
        yield lambda v, u=unit, a=least, b=most: _unix(v / u, a, b), bool(minutes)  # type: ignore[misc]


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


def _unix(seconds: np.ndarray, least: float, most: float) -> np.ndarray:
    return np.where(
        (seconds > least) & (seconds < most) & (abs(seconds) > 1), seconds * 1e6, np.nan
    )


def without_placeholders(dates: np.ndarray) -> np.ndarray:
    """A first or last date that lies ages from all the others, such as 9999-12-31, is missing."""
    levels = np.unique(dates[~np.isnan(dates)])
    if len(levels) < 6:
        return dates
    far = max(20 * YEAR, 3 * np.ptp(levels[1:-1]))
    return np.where((dates < levels[1] - far) | (dates > levels[-2] + far), np.nan, dates)


def whole_numbers(column: pl.Series) -> np.ndarray | None:
    """The values, with English month names as 1 to 12, if they are all whole."""
    if column.dtype == pl.String:

        def months(cells: pl.Series) -> pl.Series:
            short = cells.str.slice(0, 3).str.to_lowercase()
            return short.replace_strict(MONTHS, range(1, 13), default=None, return_dtype=pl.Float64)

        head = column.head(200).drop_nulls()
        if head.is_empty() or months(head).null_count():
            return None
        return months(column).to_numpy()
    values = column_values(column)
    return None if (values[:200] % 1 > 0).any() or (values % 1 > 0).any() else values


def numbered_periods(column: pl.Series) -> np.ndarray | None:
    """Labels such as FY2024 and 2024-W05, as 2024 and 202405."""
    pattern = r"^\D{0,4}((?:19|20)\d\d)(?:\D{1,3}(\d\d?))?$"
    head = column.head(200).drop_nulls()
    if head.is_empty() or not head.str.contains(pattern).all():
        return None
    year, part = (column.str.extract(pattern, at).cast(pl.Float64) for at in (1, 2))
    return (year * 100 + part).fill_null(year).to_numpy()


def _full_years(years: np.ndarray) -> np.ndarray:
    return np.where(years < 100, years + np.where(years < 60, 2000, 1900), years)


def dates_in(parts: Sequence[pl.Series]) -> np.ndarray:
    """From a year, a month and perhaps a day."""
    numbers = (whole_numbers(part) for part in parts)
    year, *rest = (np.full(len(parts[0]), np.nan) if each is None else each for each in numbers)
    return dates_from(_full_years(year), *rest)


def date_parts(columns: Mapping[str, np.ndarray]) -> list[tuple[str, ...]]:
    """Each year column among these whole numbers that has a month, with its day if it has one."""
    names, found = list(columns), list[tuple[str, ...]]()
    spans = {n: (np.nanmin(v), np.nanmax(v)) for n, v in columns.items() if not np.isnan(v).all()}

    def within(least: int, most: int) -> list[str]:
        return [name for name, (low, high) in spans.items() if least <= low and high <= most]

    def nearest(others: list[str], name: str, letter: str) -> str | None:
        def distance(other: str) -> tuple[bool, int]:
            named = any(word.startswith(letter) for word in words_of(other))
            steps = abs(names.index(other) - names.index(name))
            return not named and steps > 2, steps

        return min(others, key=distance, default=None)

    # A month goes with one year, and a row is made after the events that it tells of.
    latest_first = sorted(within(FIRST_YEAR, LAST_YEAR), key=lambda n: -np.nanmean(columns[n]))
    for year in latest_first + within(0, 99):
        years, (first, last) = _full_years(columns[year]), spans[year]
        # Two digits could be anything, so they must stand first of three, and be evenly filled.
        short = last < 100
        if short and not (0 < last - first <= 30 and _is_spread(years, 0.7)):
            continue
        others = names[names.index(year) + 1 :][:2] if short else names
        others = [name for name in others if not any(name in each for each in found)]
        months = [n for n in within(1, 12) if n in others and _are_months(years, columns[n])]
        if month := nearest(months, year, "m"):
            days = [
                n
                for n in within(1, 31)
                if n in others and _are_days(years, columns[month], columns[n])
            ]
            if day := nearest(days, month, "d"):
                found.append((year, month, day))
            elif first < last and not short:
                found.append((year, month))
    return found


def _is_spread(values: np.ndarray, slack: float) -> bool:
    """Whether the commoner half of the values hold at most that share of the rows."""
    sizes = np.sort(np.unique(values[~np.isnan(values)], return_counts=True)[1])
    return bool(sizes[(len(sizes) + 1) // 2 :].sum() <= slack * sizes.sum())


def _are_months(years: np.ndarray, months: np.ndarray) -> bool:
    """A run of months passes from December into January, and a rating bunches in its middle."""
    turns = np.nanmin(years) == np.nanmax(years) or np.nanmax(months) - np.nanmin(months) == 11
    return bool(turns) and np.nanmax(months) > np.nanmin(months) and _is_spread(months, 0.85)


def _are_days(years: np.ndarray, months: np.ndarray, days: np.ndarray) -> bool:
    filled = ~np.isnan(years + months + days)
    impossible = np.isnan(dates_from(years, months, days)[filled])
    return bool(
        np.nanmax(days) >= 28
        and impossible.sum() <= 0.002 * len(days)
        and 5 < np.nanmedian(days) < 26
    )
