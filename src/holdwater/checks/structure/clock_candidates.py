"""Columns that could order the rows in time, and how plainly they do."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from holdwater.checks.dataset import (
    Dataset,
    carry_over,
    column_values,
    explained_by,
)
from holdwater.checks.naming import vocabulary, words_of
from holdwater.checks.structure.calendar import (
    DAY,
    YEAR,
    Dates,
    date_parts,
    dates_in,
    numbered_periods,
    read_dates,
    whole_numbers,
    without_placeholders,
)
from holdwater.checks.structure.clocks import Clock, Grade, clock_of
from holdwater.checks.structure.points import some_rows

# Names only tip the balance where the values leave it open.
ABOUT_THE_SUBJECT = vocabulary(
    "birth birthday born dob bday birthdate dateofbirth built founded manufactured made model "
    "expiry expiration expires due maturity death signup signed joined registered hired since last"
)
OF_THE_ROW = vocabulary(
    "sale sold order transaction event visit created observed recorded purchase admission timestamp"
)
CLOCKS = vocabulary("time timestamp date datetime year yr period week epoch ts unix")
LENGTHS = vocabulary("age tenure duration days weeks months years hours count since ago")
FEWEST_TIMES = 6
GLANCE = 2_000


def possible_clocks(dataset: Dataset, exempt: Collection[str]) -> list[Clock]:
    """The likeliest first."""
    dataset = dataset.without(exempt)
    whole = {
        name: whole_numbers(dataset.frame[name]) for name in dataset.named("number", "category")
    }
    numbers = {name: values for name, values in whole.items() if values is not None}
    clocks = [*_calendar_clocks(dataset, numbers)]
    used = {name for clock in clocks for name in clock.columns}
    snapshots = (each.dates for each in clocks if each.grade == Grade.FEATURE)
    used |= {age for dates in snapshots if dates is not None for age in _ages_of(dataset, dates)}
    clocks += [
        Clock((name,), dataset.values(name), grade=grade)
        for name in dataset.named("number")
        if name not in used and (grade := _period_grade(dataset, name, name in numbers))
    ]
    return sorted(clocks, key=lambda clock: _merit(dataset, clock), reverse=True)


def _calendar_clocks(dataset: Dataset, numbers: dict[str, np.ndarray]) -> Iterator[Clock]:
    parts = date_parts(numbers)
    found = {
        each: Dates(dates_in([dataset.frame[name] for name in each]), len(each) == 3)
        for each in parts
    }
    for name in dataset.without([each[0] for each in parts]).kinds:
        if dates := _dates_of(dataset.frame[name]):
            found[name,] = dates
    for columns, dates in found.items():
        filled = ~np.isnan(dates.values)
        if filled.mean() >= 0.1 and np.ptp(dates.values[filled]) > 0:
            clock = replace(clock_of(dataset.frame, columns), dates=dates.values)
            yield replace(clock, grade=_calendar_grade(dataset, columns, dates))


def _dates_of(column: pl.Series) -> Dates | None:
    if column.dtype.is_temporal():
        return Dates(without_placeholders(column_values(column)), certain=True)
    values = numbered_periods(column) if column.dtype == pl.String else column_values(column)
    # A glance rules out most columns.
    if values is None or (len(values) > 5 * GLANCE and not read_dates(_glance(values))):
        return None
    return read_dates(values)


def _glance(values: np.ndarray) -> np.ndarray:
    return values[some_rows(len(values), GLANCE)]


def _calendar_grade(dataset: Dataset, columns: tuple[str, ...], dates: Dates) -> Grade:
    filled = ~np.isnan(dates.values)
    times, words = dates.values[filled], set(words_of(columns[0]))
    if any(_ages_of(dataset.without(columns), dates.values)):
        return Grade.FEATURE
    if words & ABOUT_THE_SUBJECT:
        return Grade.UNLIKELY
    # A date that is filled in according to the outcome would leave one outcome to be scored.
    if filled.mean() < 0.5 or explained_by(filled.astype(int), dataset.outputs) > 0.3:
        return Grade.UNLIKELY
    ordered, named = _in_order(times), _named_as_clock(words)
    # Dates strewn in no order over a lifetime are births, whatever they are called.
    lifelong = np.ptp(times) > 30 * YEAR and not (ordered or _is_balanced(times))
    if lifelong and not (dates.certain and (named or np.ptp(times) > 110 * YEAR)):
        return Grade.POSSIBLE if named else Grade.UNLIKELY
    if len(np.unique(times)) < FEWEST_TIMES:
        return Grade.POSSIBLE
    # Rows accrue steadily, while the dates of people's latest doings bunch at the end.
    steady = ordered or lifelong or unevenness(times) < (0.35 if dates.certain else 0.2)
    if dates.certain:
        return Grade.PLAIN if steady or named else Grade.POSSIBLE
    if named and (ordered or np.nanmedian(dataset.values(columns[0])) > 1e8):
        return Grade.PLAIN
    return Grade.LIKELY if steady else Grade.POSSIBLE


def _period_grade(dataset: Dataset, name: str, whole: bool) -> Grade | None:
    """Of a number that is no date, such as a count of weeks or of seconds."""
    named, values = _named_as_clock(set(words_of(name))), dataset.values(name)
    times = values[~np.isnan(values)]
    if len(times) < max(0.5 * len(values), 1) or not (named or unevenness(_glance(times)) < 0.2):
        return None
    levels = np.unique(times)
    if named and len(levels) >= FEWEST_TIMES and _in_order(times):
        return Grade.PLAIN
    # Months, hours, days and minutes come round again.
    cyclic = levels[0] in (0, 1) and levels[-1] in (11, 12, 23, 24, 31, 59)
    if len(levels) < FEWEST_TIMES + 2 * (not named) or cyclic or unevenness(times) > 0.15:
        return None
    balanced = _is_balanced(times)
    if named:
        return Grade.LIKELY if balanced else Grade.POSSIBLE
    if not whole:
        # Only as the time since a start.
        return Grade.UNLIKELY if 0 <= levels[0] < 0.02 * levels[-1] else None
    if not _carries_over(values, dataset.outputs):
        return None
    # Periods are counted from the start, and each has about as many rows. A measurement tails off.
    counted = levels[0] in (0, 1) and len(levels) >= 12 and unevenness(times) < 0.07
    # Or from an epoch long before, as a spreadsheet's days are.
    counted |= levels[0] > max(10_000, 2 * np.ptp(levels))
    counted &= not set(words_of(name)) & LENGTHS
    return Grade.POSSIBLE if balanced or counted else Grade.UNLIKELY


def _carries_over(values: np.ndarray, outputs: np.ndarray) -> bool:
    """Whether the target's level at one value is like that at the next, as it is not for ids."""
    known = ~np.isnan(values)
    distinct, levels = np.unique(values[known], return_inverse=True)
    return carry_over(levels, outputs[known]) > 2.5 / np.sqrt(max(len(distinct), 30))


def _named_as_clock(words: set[str]) -> bool:
    return bool(words) and (
        words <= CLOCKS or bool(words & CLOCKS and words & OF_THE_ROW) or "timestamp" in words
    )


def _ages_of(dataset: Dataset, dates: np.ndarray) -> Iterator[str]:
    """The columns that are the days, weeks, months or years from these dates to one moment."""
    some = np.flatnonzero(~np.isnan(dates))[:: max(len(dates) // 1_000, 1)]
    for name in dataset.named("number"):
        values = dataset.frame[name].gather(some).to_numpy()
        ages, when = values[~np.isnan(values)], dates[some][~np.isnan(values)]
        if (
            len(ages) > 10
            and 0 < np.ptp(ages) < 1e6
            and np.ptp(when)
            and np.corrcoef(ages, when)[0, 1] < -0.98
        ):
            units = when.std() / ages.std() / np.array([DAY, 7 * DAY, YEAR / 12, YEAR])
            if (abs(units - 1) < 0.1).any():
                yield name


def _in_order(times: np.ndarray) -> bool:
    """Also true of a table sorted by entity and then by time."""
    steps = np.diff(times)
    return max(np.mean(steps > 0), np.mean(steps < 0)) >= 0.75 * np.mean(steps != 0)


def _is_balanced(times: np.ndarray) -> bool:
    """Whether the times have more nearly the same number of rows than chance would give them."""
    sizes = np.unique(times, return_counts=True)[1]
    return bool(sizes.mean() >= 2 and sizes.var() < 0.2 * (sizes.mean() - 1))


def unevenness(times: np.ndarray) -> float:
    """The largest gap between the share of the rows and the share of the period gone by."""
    levels, sizes = np.unique(times, return_counts=True)
    step = np.median(np.diff(levels)) if len(levels) > 1 else 1
    elapsed = (levels - levels[0] + step / 2) / (np.ptp(levels) + step)
    return float(np.abs((np.cumsum(sizes) - sizes / 2) / len(times) - elapsed).max())


def _merit(dataset: Dataset, clock: Clock) -> tuple[float, ...]:
    filled = clock.times[~np.isnan(clock.times)]
    if clock.dates is None:
        tenth = np.searchsorted(np.quantile(filled, np.arange(1, 10) / 10), clock.times)
        return clock.grade, False, explained_by(tenth, dataset.outputs)
    words = set(words_of(clock.columns[0]))
    named = bool(words & OF_THE_ROW) or _named_as_clock(words)
    whole, share = len(clock.columns) == 1, round(len(filled) / len(dataset), 1)
    # A row is made after the events that it tells of.
    latest = np.nanmedian(clock.dates) // (7 * DAY)
    return clock.grade, True, whole, named, _in_order(filled), share, latest, len(np.unique(filled))
