"""The time grid: which times a series has steps at, and how they continue."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from holdwater.stored import Stored

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3_600 * SECOND, 86_400 * SECOND
WEEK = 7 * DAY
MONDAY = np.datetime64("1970-01-05")
MONDAY_MORNING = 4 * DAY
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

    By `unit`, a position is a "number" of size `tick`, a microsecond of UTC "time" or on the
    "wall", a "day" among those that `week` marks, or a "month". It may also be one of the `slots`
    in turn: of a week for "open" hours, which are `tick` apart, or the "dates" of a month.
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
    # Microseconds since Monday began, or days of the month.
    slots: tuple[int, ...] = ()
    # Where a day of the month goes if it falls on a weekend: "backward", "forward" or nowhere.
    roll: str = ""
    # The zone whose clock the steps follow, where the times are stored in UTC.
    zone: str | None = None

    @property
    def dated(self) -> bool:
        return self.unit != "number"

    @property
    def within_days(self) -> bool:
        return self.unit in ("time", "wall", "open")

    @property
    def name(self) -> str:
        if self.unit == "open":
            step = Grid("time", int(self.tick)).name
            return f"{step} in opening hours, {len(self.slots):,} steps a week"
        if self.unit == "wall":
            return f"{Grid('time', self.every).name} of local time"
        if self.unit == "dates":
            return "twice a month" if len(self.slots) == 2 else f"{len(self.slots)} times a month"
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
        if self.unit == "dates":
            return len(self.slots), 12 * len(self.slots)
        if self.unit == "open":
            days_open, hours = np.unique(np.array(self.slots) // DAY), len(self.slots)
            alike = len({slot % DAY for slot in self.slots}) * len(days_open) == hours
            periods = {hours // len(days_open) if alike else hours, hours}
            return tuple(sorted(periods - {1}))
        days = self.week.count("1")
        spans = {
            "time": (DAY, 7 * DAY) if self.every >= 5 * MINUTE else (HOUR, DAY),
            "day": (days, 365 if self.every == 1 and days == 7 else 52 * days),
            "month": (12,),
        }.get("time" if self.within_days else self.unit, ())
        return tuple(s // self.every for s in spans if s > self.every and s % self.every == 0)

    def local(self, instants: np.ndarray, wall: np.ndarray) -> np.ndarray:
        return on_clock(instants, self.zone) if self.zone else wall

    def closed_at(self, times: Times) -> np.ndarray:
        """Which times fall on a day of the week, or at an hour, that has no step."""
        if self.unit != "open" and self.week == EVERY_DAY:
            return np.zeros(len(times.wall), bool)
        wall = self.local(times.instants, times.wall)
        steps = self.times(self.positions(times.instants, times.wall))
        if self.unit == "open":
            return np.abs(steps - wall) > self.rounds * self.tick / 2
        return steps // DAY != wall // DAY

    def positions(self, instants: np.ndarray, wall: np.ndarray) -> np.ndarray:
        if self.unit == "number":
            return np.rint((instants - self.origin) / self.tick).astype(np.int64)
        if self.unit == "time":
            return instants
        wall = self.local(instants, wall)
        if self.unit == "wall":
            return wall
        if self.unit == "open":
            early = int(self.tick // 2) * self.rounds
            weeks, within = np.divmod(wall - MONDAY_MORNING + early, WEEK)
            return weeks * len(self.slots) + np.searchsorted(self.slots, within, "right") - 1
        if self.unit == "dates":
            first, last = months_of(np.array([wall.min(), wall.max()]) // DAY)
            near = np.arange((first - 1) * len(self.slots), (last + 2) * len(self.slots))
            return near[np.searchsorted(self.times(near) // DAY, wall // DAY, "right") - 1]
        if self.unit == "month":
            return months_of(wall // DAY)
        if self.week == EVERY_DAY:
            return wall // DAY
        return np.busday_count(MONDAY, (wall // DAY).astype("M8[D]"), self.week)

    def times(self, positions: np.ndarray) -> np.ndarray:
        """Numbers, or microseconds: of UTC for the unit "time", and else on the wall."""
        if self.unit == "number":
            whole = self.tick == 1 and self.origin == 0
            return positions if whole else np.round(self.origin + positions * self.tick, 9)
        if self.unit in ("time", "wall"):
            return positions
        days = positions
        if self.unit == "open":
            weeks, slot = np.divmod(positions, len(self.slots))
            return MONDAY_MORNING + weeks * WEEK + np.array(self.slots)[slot]
        if self.unit == "dates":
            months, slot = np.divmod(positions, len(self.slots))
            each = [days_in_months(months, day, self.roll) for day in self.slots]
            days = np.choose(slot, each)
        elif self.unit == "month":
            days = days_in_months(positions, self.day)
        elif self.week != EVERY_DAY:
            days = np.busday_offset(MONDAY, positions, "forward", self.week).astype(np.int64)
        return days * DAY + self.time_of_day

    def phases(self, wall: np.ndarray) -> np.ndarray:
        """How far through the day, the week and the year, for those that span several steps."""
        sizes = {"open": self.tick / DAY, "day": 1, "dates": 15, "month": 30}
        days = self.every * sizes.get(self.unit, 1 / DAY)
        periods = [p for p in (1, 7, 365.2425) if 1.5 * days < p < 20_000 * days]
        return (wall[:, None] / DAY / np.array(periods) % 1).astype(np.float32)


def months_of(days: np.ndarray) -> np.ndarray:
    return days.astype("M8[D]").astype("M8[M]").astype(np.int64)


def days_in_months(months: np.ndarray, day: int, roll: Any = "") -> np.ndarray:
    first = months.astype("M8[M]").astype("M8[D]")
    last = (months + 1).astype("M8[M]").astype("M8[D]") - np.timedelta64(1, "D")
    if day == FIRST_BUSINESS_DAY:
        return np.busday_offset(first, 0, "forward").astype(np.int64)
    if day == LAST_BUSINESS_DAY:
        return np.busday_offset(last, 0, "backward").astype(np.int64)
    days = np.minimum(first + np.timedelta64(day - 1, "D"), last)
    return (np.busday_offset(days, 0, roll) if roll else days).astype(np.int64)


def commonest(values: np.ndarray) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def on_clock(instants: np.ndarray, zone: str) -> np.ndarray:
    """Microseconds of UTC as those on the zone's wall."""
    utc = pl.Series(instants).cast(pl.Datetime("us", "UTC"))
    return utc.dt.convert_time_zone(zone).dt.replace_time_zone(None).to_physical().to_numpy()
