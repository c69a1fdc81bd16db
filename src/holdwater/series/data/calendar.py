"""Dates as days since 1970, their parts, and the named days among them."""

from dataclasses import dataclass

import numpy as np

from holdwater.errors import HoldwaterError
from holdwater.stored import Stored

DAY = 86_400_000_000
YEAR = 365.2425
MONTH = YEAR / 12
# The first day of each month in a leap year, so that a date has one number in every year.
MONTH_STARTS = np.cumsum([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30])


@dataclass(frozen=True, eq=False)
class Dates:
    """Every part counts from 0, and weekdays from Monday."""

    days: np.ndarray

    @property
    def weekday(self) -> np.ndarray:
        return (self.days + 3) % 7

    @property
    def months(self) -> np.ndarray:
        """Since January 1970."""
        return self.days.astype("M8[D]").astype("M8[M]").astype(np.int64)

    @property
    def year(self) -> np.ndarray:
        return self.months // 12

    @property
    def day_of_month(self) -> np.ndarray:
        return self.days - first_days(self.months)

    @property
    def days_to_month_end(self) -> np.ndarray:
        return first_days(self.months + 1) - 1 - self.days

    @property
    def day_of_year(self) -> np.ndarray:
        return MONTH_STARTS[self.months % 12] + self.day_of_month


def first_days(months: np.ndarray) -> np.ndarray:
    return months.astype("M8[M]").astype("M8[D]").astype(np.int64)


def easters(days: np.ndarray) -> np.ndarray:
    """Western Easter Sunday in each year around these days, by Gauss's rule."""
    first, last = 1970 + Dates(np.array([days.min(), days.max()])).year
    year = np.arange(first - 1, last + 2)
    century = year // 100
    moon = (19 * (year % 19) + 15 + century - century // 4 - (8 * century + 13) // 25) % 30
    moon -= (moon == 29) | ((moon == 28) & (year % 19 > 10))
    full_moon = first_days((year - 1970) * 12 + 2) + 20 + moon
    return full_moon + 7 - (Dates(full_moon).weekday + 1) % 7


def nearest(days: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """For each day, the position of the nearest of the sorted `marks`."""
    return np.searchsorted((marks[1:] + marks[:-1]) / 2, days, side="right")


@dataclass(frozen=True, eq=False)
class Holidays(Stored):
    """The public holidays of a region such as "DE-BY", or else the user's own days and names."""

    region: str | None = None
    days: tuple[int, ...] = ()
    names: tuple[str, ...] = ()

    def around(self, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The holidays in the years of these days, sorted, and a number for each one's name."""
        named = dict(zip(self.days, self.names, strict=True))
        if self.region is not None:
            first, last = 1970 + Dates(np.array([days.min() - 7, days.max() + 7])).year
            named = public_holidays(self.region, range(first, last + 1))
        marks = sorted(named)
        return np.array(marks, int), np.unique([named[m] for m in marks], return_inverse=True)[1]


def public_holidays(region: str, years: range) -> dict[int, str]:
    import holidays

    country, _, part = region.strip().partition("-")
    try:
        found = holidays.country_holidays(country.upper(), subdiv=part.upper() or None, years=years)
    except NotImplementedError as error:
        raise HoldwaterError(
            f"No holidays for {region!r} ({error}). Give a country's ISO code, such as 'DE', one "
            "with a subdivision, such as 'DE-BY', or a table of dates and names."
        ) from error
    return {int(np.datetime64(day).astype(int)): name for day, name in found.items()}
