"""The time grid: which times a series has steps at, and how they continue."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError, did_you_mean
from holdwater.stored import Stored

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3_600 * SECOND, 86_400 * SECOND
MONDAY = np.datetime64("1970-01-05")
EVERY_DAY, BUSINESS_DAYS = "1111111", "1111100"
# Days of the month that are not a fixed number. The 31st stands for the last.
FIRST_BUSINESS_DAY, LAST_BUSINESS_DAY = 0, -1
SPELLINGS = {
    ("time", SECOND): "s sec second",
    ("time", MINUTE): "min minute",
    ("time", HOUR): "h hour hourly",
    ("day", 1): "d day daily",
    ("business", 1): "b business",
    ("day", 7): "w week weekly",
    ("month", 1): "m ms me mo month monthly",
    ("month", 3): "q qs qe quarter quarterly",
    ("month", 12): "y ys ye year yearly",
}
FREQUENCIES = {word: step for step, words in SPELLINGS.items() for word in words.split()}
NAMES = {step: words.split()[-1] for step, words in SPELLINGS.items() if words.endswith("ly")}


@dataclass(frozen=True, eq=False)
class Times:
    """Rows' times, sorted within each series: numbers, or microseconds in UTC and on the wall."""

    instants: np.ndarray
    wall: np.ndarray
    series: np.ndarray

    def gaps(self, values: np.ndarray) -> np.ndarray:
        """The positive differences between a series' consecutive values."""
        gaps = np.diff(values)[np.diff(self.series) == 0]
        return gaps[gaps > 0]


@dataclass(frozen=True)
class Grid(Stored):
    """Times as whole positions, of which every `every`th is a step.

    By `unit`, a position is a "number" of size `tick`, a microsecond of UTC "time", a "day" on
    the wall among those that `week` marks, or a "month".
    """

    unit: str
    every: int = 1
    tick: float = 1.0
    origin: float = 0.0
    week: str = EVERY_DAY
    day: int = 1
    time_of_day: int = 0
    # The user gave the frequency, so a time between two steps moves to the nearer one.
    rounds: bool = False

    @property
    def dated(self) -> bool:
        return self.unit != "number"

    @property
    def name(self) -> str:
        if not self.dated:
            return f"in steps of {self.every * self.tick:.6g}"
        if self.week != EVERY_DAY:
            business = self.week == BUSINESS_DAYS
            return "on business days" if business else f"on {self.week.count('1')} days a week"
        if (self.unit, self.every) in NAMES:
            return NAMES[self.unit, self.every]
        if self.unit != "time":
            return f"every {self.every} {self.unit}s"
        for size, noun in ((HOUR, "hour"), (MINUTE, "minute"), (SECOND, "second")):
            if self.every % size == 0:
                return (
                    f"every {noun}" if self.every == size else f"every {self.every // size} {noun}s"
                )
        return f"every {self.every / SECOND:g} seconds"

    @property
    def seasons(self) -> tuple[int, ...]:
        """The calendar's periods in steps, shortest first."""
        days = self.week.count("1")
        spans = {
            "time": (DAY, 7 * DAY) if self.every >= 5 * MINUTE else (HOUR, DAY),
            "day": (days, 365 if self.every == 1 and days == 7 else 52 * days),
            "month": (12,),
        }.get(self.unit, ())
        return tuple(s // self.every for s in spans if s > self.every and s % self.every == 0)

    def positions(self, instants: np.ndarray, wall: np.ndarray) -> np.ndarray:
        if self.unit == "number":
            return np.rint((instants - self.origin) / self.tick).astype(np.int64)
        if self.unit == "time":
            return instants
        if self.unit == "month":
            return _months(wall // DAY)
        if self.week == EVERY_DAY:
            return wall // DAY
        return np.busday_count(MONDAY, (wall // DAY).astype("M8[D]"), self.week)

    def times(self, positions: np.ndarray) -> np.ndarray:
        """Numbers, or microseconds: of UTC for the unit "time", and else on the wall."""
        if self.unit == "number":
            whole = self.tick == 1 and self.origin == 0
            return positions if whole else np.round(self.origin + positions * self.tick, 9)
        if self.unit == "time":
            return positions
        days = positions
        if self.unit == "month":
            days = _days_in_months(positions, self.day)
        elif self.week != EVERY_DAY:
            days = np.busday_offset(MONDAY, positions, "forward", self.week).astype(np.int64)
        return days * DAY + self.time_of_day

    def phases(self, wall: np.ndarray) -> np.ndarray:
        """How far through the day, the week and the year, for those that span several steps."""
        days = {"time": self.every / DAY, "day": self.every, "month": 30 * self.every}[self.unit]
        periods = [p for p in (1, 7, 365.2425) if 1.5 * days < p < 20_000 * days]
        return (wall[:, None] / DAY / np.array(periods) % 1).astype(np.float32)


def _months(days: np.ndarray) -> np.ndarray:
    return days.astype("M8[D]").astype("M8[M]").astype(np.int64)


def _days_in_months(months: np.ndarray, day: int) -> np.ndarray:
    first = months.astype("M8[M]").astype("M8[D]")
    last = (months + 1).astype("M8[M]").astype("M8[D]") - np.timedelta64(1, "D")
    if day == FIRST_BUSINESS_DAY:
        return np.busday_offset(first, 0, "forward").astype(np.int64)
    if day == LAST_BUSINESS_DAY:
        return np.busday_offset(last, 0, "backward").astype(np.int64)
    return np.minimum(first + np.timedelta64(day - 1, "D"), last).astype(np.int64)


def _commonest(values: np.ndarray) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def _stride(gaps: np.ndarray) -> int:
    """The gap that divides the others, unless only a stray time or two make it so short."""
    if not len(gaps):
        return 1
    divisor = int(np.gcd.reduce(pl.Series(gaps).unique().to_numpy()))
    return divisor if np.mean(gaps == divisor) >= 0.02 else _commonest(gaps)


def number_grid(times: Times, freq: Any) -> Grid:
    values, gaps = times.instants, times.gaps(times.instants)
    whole = bool((values % 1 == 0).all() and np.abs(values).max() < 2**53)
    if freq is not None:
        step = float(freq) if re.fullmatch(r"\d*\.?\d+", str(freq)) else 0.0
        if step == 0:
            raise HoldwaterError(
                f"The times are numbers, so freq is the size of a step, not {freq!r}. "
                "Give the period with season, or type the column as a date."
            )
        if whole and step % 1 == 0:
            return Grid("number", int(step), rounds=True)
        return Grid("number", tick=step, origin=float(values.min()), rounds=True)
    if whole or not len(gaps):
        return Grid("number", _stride(gaps.astype(np.int64)))
    # Times such as 1990.083 are rounded, so the step is the mean of the short gaps.
    short = gaps[gaps < 1.5 * np.quantile(gaps, 0.25)]
    return Grid("number", tick=float(short.mean()), origin=float(values.min()))


def date_grid(times: Times, freq: Any) -> Grid:
    days, within = np.divmod(times.wall, DAY)
    distinct = pl.Series(days).unique().sort().to_numpy()
    grid = _inferred(times, days, within, distinct) if freq is None else _named(freq)
    if grid.unit == "month":
        numbers = distinct - _days_in_months(_months(distinct), 1) + 1
        rules = (_commonest(numbers), 31, LAST_BUSINESS_DAY, FIRST_BUSINESS_DAY)
        hits = [np.sum(_days_in_months(_months(distinct), day) == distinct) for day in rules]
        # Yearly dates on 30 June fit two rules, of which the month's end also continues quarters.
        grid = replace(grid, day=31 if hits[1] == max(hits) else rules[int(np.argmax(hits))])
    return replace(grid, time_of_day=_commonest(within[-1_000:]))


def _inferred(times: Times, days: np.ndarray, within: np.ndarray, distinct: np.ndarray) -> Grid:
    gaps = times.gaps(times.instants)
    if not len(gaps):
        raise HoldwaterError(
            "No series has two different times, so there is no history. Check time and id."
        )
    if np.ptp(within) > 0 and (gaps.min() < 20 * HOUR or not (gaps % DAY).any()):
        return Grid("time", _stride(gaps))
    gaps = times.gaps(days)
    weekly = not (gaps % 7).any() and len(gaps) > 1
    if np.quantile(gaps, 0.1) >= 26 and not weekly:
        grid = Grid("month", _stride(times.gaps(_months(days))))
        # Every 30 days, or every 45, drifts through the months.
        if np.ptp(gaps) > 0 or len(gaps) < 4:
            return grid
    every = _stride(gaps)
    if every > 1 or np.ptp(distinct) < 14:
        closed = every == 1 and len(distinct) > 5 and np.is_busday(distinct.astype("M8[D]")).all()
        return Grid("day", every, week=BUSINESS_DAYS if closed else EVERY_DAY)
    counts = np.bincount((distinct - MONDAY.astype(np.int64)) % 7, minlength=7)
    # A weekday is closed only if the open ones come up too often for chance to have missed it.
    closed = np.median(counts[counts > 0]) >= max(2, 0.5 * np.ptp(distinct) / 7)
    return Grid("day", week="".join("1" if count or not closed else "0" for count in counts))


def _named(freq: Any) -> Grid:
    match = re.fullmatch(r"([1-9]\d{0,5})?\s*([a-z]+)(?:-[a-z]{3})?", str(freq).strip().lower())
    word = match[2] if match else ""
    word = word if word in FREQUENCIES else word.removesuffix("s")
    if not match or word not in FREQUENCIES:
        examples = ("15min", "h", "d", "business", "w", "month", "quarter", "year")
        raise HoldwaterError(f"No frequency {freq!r}. {did_you_mean(freq, examples)}")
    if match[1] and word in ("m", "ms"):
        raise HoldwaterError(
            f"freq={freq!r} could mean two things. Write '{match[1]}min' or '{match[1]}month'."
        )
    unit, size = FREQUENCIES[word]
    every = size * int(match[1] or 1)
    if unit == "business":
        return Grid("day", every, week=BUSINESS_DAYS, rounds=True)
    return Grid(unit, every, rounds=True)
