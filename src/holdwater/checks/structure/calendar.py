"""Dates that are held as plain numbers, recognised from their values."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from holdwater.checks.dataset import column_values
from holdwater.checks.naming import words_of
from holdwater.features.numbered_dates import (
    DAY,
    FIRST_YEAR,
    LAST_YEAR,
    READINGS,
    YEAR,
    dates_from,
    dates_in,
    find_reading,
    full_years,
    part_numbers,
)

__all__ = ["DAY", "YEAR", "dates_in"]


@dataclass(frozen=True, eq=False)
class Dates:
    values: np.ndarray
    # False where the numbers could well be something else.
    certain: bool


def read_dates(numbers: np.ndarray) -> Dates | None:
    """One column as 20240131, 202401, 2024, Unix time and the like."""
    found = find_reading(numbers)
    return None if found is None else Dates(READINGS[found[0]](numbers), found[1])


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
        head = column.head(200).drop_nulls()
        named = not head.is_empty() and not np.isnan(part_numbers(head)).any()
        return part_numbers(column) if named else None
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
        years, (first, last) = full_years(columns[year]), spans[year]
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
