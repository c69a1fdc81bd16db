"""Times as people keep them: opening hours, paydays, and local steps that are stored in UTC."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from holdwater.schema.zones import fitting_zone, zone_names
from holdwater.series.data.grid import (
    DAY,
    HOUR,
    MINUTE,
    MONDAY_MORNING,
    WEEK,
    Grid,
    Times,
    commonest,
    days_in_months,
    months_of,
    on_clock,
)
from holdwater.series.data.panel import Origins, Panel, counting_within, ratio

# An hour that has a row in no more than this share of weeks is an exception, not an opening hour.
RARE = 0.15
MOST_DAYS_OF_MONTH = 3
MOST_SLOTS = WEEK // MINUTE
LATEST_WEEKS = 4


def _distinct(values: np.ndarray) -> np.ndarray:
    return pl.Series(values).unique().sort().to_numpy()


def opening_hours(times: Times, step: int, rounds: bool) -> Grid | None:
    """The times of the week that have rows, if the others lack them too regularly for chance."""
    wall = (times.wall + step // 2) // step * step if rounds else times.wall
    wall = _distinct(wall) - MONDAY_MORNING
    slots = _kept_hours(wall, WEEK)
    if slots is None and (daily := _kept_hours(wall, DAY)) is not None:
        days = np.unique(wall // DAY % 7) if np.ptp(wall) > WEEK else np.arange(7)
        slots = (days[:, None] * DAY + daily).ravel()
    if slots is None or len(slots) > MOST_SLOTS:
        return None
    apart = np.diff(slots, append=slots[0] + WEEK)
    grid = Grid("open", tick=float(step), slots=tuple(slots.tolist()), rounds=rounds)
    # Series that each keep their own minute of the hour also leave uneven gaps between them.
    in_turn = commonest(np.append(times.gaps(grid.positions(times.wall, times.wall)), 0)) == 1
    return grid if np.ptp(apart) > 0 and apart.max() > step and in_turn else None


def _kept_hours(wall: np.ndarray, period: int) -> np.ndarray | None:
    """None if there are too few periods, or too many gaps, to tell closed from missing."""
    slots, counts = np.unique(wall % period, return_counts=True)
    periods = np.ptp(wall) / period if period == WEEK else len(np.unique(wall // DAY))
    lately = np.isin(slots, wall[wall > wall[-1] - period] % period)
    lately &= np.isin(slots, wall[(wall[-1] - wall) // period == 1] % period)
    usual = (counts > RARE * periods) | lately
    if periods < 2 or not usual.any():
        return None
    absent = 1 - np.minimum(counts[usual] / periods, 1).mean()
    return slots[usual] if absent < 0.5 and usual.sum() * absent**periods < 0.05 else None


def days_of_month(days: np.ndarray) -> Grid | None:
    """Such as the 1st and the 15th, or the last working day up to the 15th and the month's end."""
    if len(days) < 6 or np.diff(days).min() < 5 or np.ptp(np.diff(days)) == 0:
        return None
    months = np.arange(months_of(days[:1])[0] - 1, months_of(days[-1:])[0] + 2)
    for roll in ("", "backward", "forward"):
        # From the 31st down, so that a month's end is preferred to a 30th that fits as well.
        hits = {day: np.isin(days, days_in_months(months, day, roll)) for day in range(31, 0, -1)}
        left, chosen = np.ones(len(days), bool), list[int]()
        while left.any() and len(chosen) < MOST_DAYS_OF_MONTH:
            counts = {day: (each & left).sum() for day, each in hits.items()}
            day = max(counts, key=counts.__getitem__)
            if counts[day] < (len(months) - 2) / 2:
                break
            chosen.append(day)
            left &= ~hits[day]
        if not left.any() and len(chosen) > 1:
            return Grid("dates", slots=tuple(sorted(chosen)), roll=roll)
    return None


def hidden_zone(times: Times) -> str | None:
    """The zone on whose clock these times are regular, if in UTC they move with summer time."""
    if not np.array_equal(times.wall, times.instants):
        return None
    instants = _distinct(times.instants)
    if len(instants) < 3:
        return None
    gaps = np.diff(instants)
    # Hourly steps look alike on every clock, but the hour at which each day opens does not.
    marks = instants if commonest(gaps) > HOUR else instants[1:][gaps > 4 * HOUR]
    hours = np.unique(marks % DAY)
    if len(hours) > 24 or not np.isin((hours + HOUR) % DAY, hours).any():
        return None
    year = datetime.fromisoformat(str(instants[-1].astype("M8[us]"))).year

    def has_summer_time(zone: str) -> bool:
        return len({ZoneInfo(zone).utcoffset(datetime(year, month, 1)) for month in (1, 7)}) > 1

    def irregularity(wall: np.ndarray) -> tuple[int, bool]:
        """Of zones that fit alike, one where a step falls on midnight is the likeliest."""
        return len(np.unique(wall % DAY)), bool((wall % DAY).all())

    marks = marks[-2_000:]
    walls = (on_clock(marks, zone) for zone in zone_names() if has_summer_time(zone))
    best = min(walls, key=irregularity, default=marks)
    if irregularity(best)[0] > len(hours) * 0.7:
        return None
    offsets = pl.Series((best - marks) // MINUTE)
    return fitting_zone(pl.Series(best).cast(pl.Datetime("us")), offsets, ())[0]


def closed_steps(panel: Panel) -> np.ndarray:
    """Which steps ahead fall at a time of the week when their series never has a value."""
    closed = np.zeros((len(panel), panel.horizon), bool)
    counts = np.add.reduceat(~np.isnan(panel.values), panel.starts, dtype=np.int64)
    gappy = np.flatnonzero(counts < panel.lengths)
    if panel.wall is None or not len(gappy):
        return closed
    sizes = panel.lengths[gappy]
    series = np.repeat(np.arange(len(gappy)), sizes)
    slots = panel.starts[gappy][series] + counting_within(sizes)
    wall, seen = panel.wall[slots], ~np.isnan(panel.values[slots])
    ahead = panel.wall[panel.slots(Origins(gappy, sizes), 0, panel.horizon)] % WEEK
    hours = _distinct(np.append(wall % WEEK, ahead))
    if len(gappy) * len(hours) > len(slots):
        return closed
    last = wall[np.maximum.reduceat(np.arange(len(seen)) * seen, np.cumsum(sizes) - sizes)]
    age, cell = last[series] - wall, series * len(hours) + np.searchsorted(hours, wall % WEEK)

    def tally(weeks: int) -> list[np.ndarray]:
        within = (age >= 0) & (age < weeks * WEEK)
        return [
            np.bincount(cell[rows], minlength=len(gappy) * len(hours)).reshape(len(gappy), -1)
            for rows in (within & seen, within)
        ]

    # A Sunday in each week of Advent is no new opening day, and one more week of it would be.
    (lately, chances), longer, year = tally(LATEST_WEEKS), tally(LATEST_WEEKS + 1), tally(52)
    seldom = (ratio(year[0], year[1], 1) <= RARE) & (longer[0] < longer[1])
    shut = (chances >= LATEST_WEEKS) & ((lately == 0) | seldom)
    regular = (lately * ~shut).sum(axis=1) >= 0.9 * (chances * ~shut).sum(axis=1)
    shut &= (regular & ~shut.all(axis=1))[:, None]
    closed[gappy] = np.take_along_axis(shut, np.searchsorted(hours, ahead), axis=1)
    return closed
