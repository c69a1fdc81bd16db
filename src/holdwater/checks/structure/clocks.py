"""Columns that could order the rows in time, and how plainly they do."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
import polars as pl

from holdwater.checks.dataset import (
    Dataset,
    carry_over,
    column_values,
    explained_by,
    ranks,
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
from holdwater.checks.structure.points import some_rows
from holdwater.checks.structure.trials import FEWEST_ROWS, NOTABLE, Trials
from holdwater.errors import HoldwaterError, listed
from holdwater.findings import SplitTrial

# As `time`, it says that the rows are in the order in which they happened.
FILE_ORDER = "file-order"
# Names only tip the balance where the values leave it open.
ABOUT_THE_SUBJECT = vocabulary(
    "birth birthday born dob bday birthdate dateofbirth built founded manufactured made model "
    "expiry expiration expires due maturity death signup signed joined registered hired since last"
)
OF_THE_ROW = vocabulary(
    "sale sold order transaction event visit created observed recorded purchase admission timestamp"
)
CLOCKS = vocabulary("time timestamp date datetime year yr period week epoch ts unix")
FEWEST_TIMES = 6
GLANCE = 2_000
# The share of the errors' variance that comes with the time, above which it is more than a trait.
SHOCKS = 0.03
MOST_CONSIDERED, MOST_TRIED = 8, 2


class Grade(IntEnum):
    """What it takes for the split to follow a clock."""

    # Never: another column counts the time since it, so all rows describe one moment.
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


def possible_clocks(dataset: Dataset, exempt: Collection[str]) -> list[Clock]:
    """The likeliest first."""
    dataset = dataset.without(exempt)
    whole = {
        name: whole_numbers(dataset.frame[name]) for name in dataset.named("number", "category")
    }
    numbers = {name: values for name, values in whole.items() if values is not None}
    clocks = [*_calendar_clocks(dataset, numbers)]
    used = {name for clock in clocks for name in clock.columns}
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
    if _is_counted_from(dataset.without(columns), dates.values):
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


def _is_counted_from(dataset: Dataset, dates: np.ndarray) -> bool:
    """Whether a column is the days, weeks, months or years from these dates to one moment."""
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
                return True
    return False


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


@dataclass(frozen=True, eq=False)
class TriedClock:
    clock: Clock
    trial: SplitTrial | None
    # Whether the split should follow it, and if not, whether that leaves a doubt.
    followed: bool
    doubtful: bool = False


def try_clocks(clocks: Sequence[Clock], trials: Trials) -> list[TriedClock]:
    """The likeliest of the clocks, up to the first that is to be followed."""
    tried = []
    for clock in clocks[:MOST_CONSIDERED]:
        if clock.grade == Grade.UNLIKELY and not _might_have_shocks(clock, trials):
            continue
        if clock.grade in (Grade.PLAIN, Grade.FEATURE):
            tried.append(TriedClock(clock, None, clock.grade == Grade.PLAIN))
        else:
            trial = trials.forward(f"later rows by {clock.name}", clock.columns, clock.times)
            worse = trial is not None and trial.loss_ratio > NOTABLE
            if worse and clock.grade == Grade.UNLIKELY:
                blind = trials.without(*clock.columns).random
                times = clock.times[trials.rows]
                worse = blind is not None and _shocks(times[blind.rows], blind.residuals) > SHOCKS
            followed = worse and clock.grade == Grade.LIKELY
            tried.append(TriedClock(clock, trial, followed, worse and not followed))
        if tried[-1].followed or sum(bool(each.trial) for each in tried) == MOST_TRIED:
            break
    return tried


def _might_have_shocks(clock: Clock, trials: Trials) -> bool:
    """A test that needs no further model."""
    times = clock.times[trials.rows]
    if _shocks(times, trials.sample.outputs) > 0:
        return True
    return (
        trials.random is not None
        and _shocks(times[trials.random.rows], trials.random.residuals) > 0
    )


def _shocks(times: np.ndarray, values: np.ndarray) -> float:
    """The share of variance between short stretches of time, beyond a smooth curve.

    An age or a size acts smoothly, while each day or year brings something of its own.
    """
    known = ~np.isnan(times)
    if known.sum() < FEWEST_ROWS:
        return 0.0
    ranked, values = ranks(times[known]) * 0.999, values[known]
    shares = []
    for quarter in range(4):
        at = np.flatnonzero((ranked * 4).astype(int) == quarter)
        stretches = np.unique((ranked[at] * 100).astype(int), return_inverse=True)[1]
        if count := len(np.unique(stretches)):
            curves = np.vander(ranked[at] - quarter / 4, min(3, count // 3 + 1))
            share = explained_by(
                stretches, values[at] - curves @ np.linalg.lstsq(curves, values[at])[0]
            )
            shares.append(share if share > 1.5 * np.sqrt(2 * count) / len(at) else 0.0)
    # A step, such as at retirement, upsets only one quarter.
    return float(np.median(shares))
