"""Finding the grid that a table's times lie on."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError, did_you_mean
from holdwater.series.data.grid import (
    BUSINESS_DAYS,
    DAY,
    EVERY_DAY,
    FIRST_BUSINESS_DAY,
    HOUR,
    LAST_BUSINESS_DAY,
    MONDAY,
    SPELLINGS,
    Grid,
    Times,
    commonest,
    days_in_months,
    months_of,
)
from holdwater.series.data.schedules import days_of_month, hidden_zone, opening_hours

FREQUENCIES = {word: step for step, words in SPELLINGS.items() for word in words.split()}


def _stride(gaps: np.ndarray) -> int:
    """The gap that divides the others, unless only a stray time or two make it so short."""
    if not len(gaps):
        return 1
    divisor = int(np.gcd.reduce(pl.Series(gaps).unique().to_numpy()))
    return divisor if np.mean(gaps == divisor) >= 0.02 else commonest(gaps)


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


def date_grid(times: Times, freq: Any, filled: bool) -> Grid:
    """If absent periods are `filled`, the hours at which a place is closed are steps too."""
    if zone := hidden_zone(times):
        times = replace(times, wall=Grid("day", zone=zone).local(times.instants, times.wall))
    days, within = np.divmod(times.wall, DAY)
    distinct = pl.Series(days).unique().sort().to_numpy()
    grid = _inferred(times, days, within, distinct) if freq is None else _named(freq)
    if grid.unit == "time":
        grid = _within_days(grid, times, filled)
    if grid.unit == "month":
        numbers = distinct - days_in_months(months_of(distinct), 1) + 1
        rules = (commonest(numbers), 31, LAST_BUSINESS_DAY, FIRST_BUSINESS_DAY)
        hits = [np.sum(days_in_months(months_of(distinct), day) == distinct) for day in rules]
        # Yearly dates on 30 June fit two rules, of which the month's end also continues quarters.
        grid = replace(grid, day=31 if hits[1] == max(hits) else rules[int(np.argmax(hits))])
    return replace(grid, time_of_day=commonest(within[-1_000:]), zone=zone)


def _within_days(grid: Grid, times: Times, filled: bool) -> Grid:
    """Steps of hours follow UTC, unless the times show that they follow the local clock."""
    on_wall, in_utc = times.gaps(times.wall), times.gaps(times.instants)
    if not len(on_wall):
        return grid
    step = grid.every if grid.rounds else _stride(on_wall)
    strays = [np.count_nonzero(gaps % step) for gaps in (on_wall, in_utc)]
    if strays[0] > strays[1]:
        return grid
    if not filled and (hours := opening_hours(times, step, grid.rounds)):
        return hours
    # Before any change of the clocks, steps that start at local midnight give it away.
    from_midnight = not (times.wall % step).any() and (times.instants % step).any()
    local = step > HOUR and (strays[0] < strays[1] or from_midnight)
    return replace(grid, unit="wall", every=step) if local else grid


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
        grid = Grid("month", _stride(times.gaps(months_of(days))))
        # Every 30 days, or every 45, drifts through the months.
        if np.ptp(gaps) > 0 or len(gaps) < 4:
            return grid
    if not weekly and (twice := days_of_month(distinct)):
        return twice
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
