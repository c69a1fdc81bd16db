"""Where a dated row lies in time, with the season apart from the clock."""

from dataclasses import dataclass

import numpy as np

from holdwater.features.dates import DAY_OF_MONTH, DAY_OF_YEAR, MONTH, YEAR, YEAR_DAYS
from holdwater.features.inputs import Inputs
from holdwater.features.numbers import thinned
from holdwater.features.training import Training
from holdwater.stored import Stored

# New rows take the level of this last share of the rows, not that of a freak last day.
LATEST_SHARE = 0.015
# With less history, hardly a day of the year comes twice.
DAYS_TO_REPEAT = 400
MONTH_DAYS = YEAR_DAYS / 12
MIDWINTER = 15
DAYS_TO_SHOW_SEASON, DAYS_TO_ASSUME_SEASON = 1.5 * YEAR_DAYS, 4 * YEAR_DAYS
LEAST_REPEAT = 0.2


@dataclass(frozen=True, eq=False)
class Calendar(Stored):
    """The clock, stopped at `latest` or left out, and the time of year."""

    column: int
    latest: float | None
    # "days" gives the day of the year as a point on a circle, and "months" suits a short history.
    season: str | None
    # For "months": the day on which the year is cut open, far from every training row.
    new_year: float = 0.0

    def transform(self, inputs: Inputs) -> np.ndarray:
        time, columns = inputs.numbers[:, self.column], [np.empty((len(inputs), 0))]
        if self.latest is not None:
            columns.append(np.fmin(time, self.latest))
        if self.season == "days":
            columns += [np.sin(_angle(time)), np.cos(_angle(time))]
        if self.season == "months":
            # A month never seen then resembles its neighbour, or its mirror image about midwinter.
            months = np.round((time - MIDWINTER) / MONTH_DAYS)
            columns.append(np.abs((months + 6) % 12 - 6))
            columns.append((time - self.new_year) % YEAR_DAYS // MONTH_DAYS)
        return np.column_stack(columns)


def _angle(days: np.ndarray) -> np.ndarray:
    return 2 * np.pi * days / YEAR_DAYS


def training_times(train: Training) -> np.ndarray:
    """The clock, with a row that has no time counted among the oldest."""
    time = train.inputs.numbers[:, train.inputs.clock[0]]
    return np.nan_to_num(time, nan=np.nan_to_num(np.fmin.reduce(time)))


def under_a_year(train: Training, days: float = DAYS_TO_REPEAT) -> bool:
    return train.inputs.has_calendar and np.ptp(training_times(train)) < days


def has_season(train: Training) -> bool:
    """Whether the target's changes repeat a year later. Many years need no such proof."""
    if not train.inputs.has_calendar or under_a_year(train, DAYS_TO_SHOW_SEASON):
        return False
    if not under_a_year(train, DAYS_TO_ASSUME_SEASON):
        return True
    time = training_times(train)
    months = ((time - time.min() + 3) // MONTH_DAYS).astype(int)
    sums, sizes = np.bincount(months, train.additive), np.bincount(months)
    seen = np.flatnonzero(sizes)
    return repeats_yearly(np.interp(np.arange(len(sizes)), seen, sums[seen] / sizes[seen]))


def repeats_yearly(monthly: np.ndarray) -> bool:
    # A holiday shows from month to month, and a gentle season only from quarter to quarter.
    return any(_repeats(monthly[lag:] - monthly[:-lag]) for lag in (1, 3))


def _repeats(changes: np.ndarray) -> bool:
    earlier, later = changes[:-12] - changes[:-12].mean(), changes[12:] - changes[12:].mean()
    # Against the larger of the two, so that a jump in one year is not echoed by noise in the next.
    return bool(earlier @ later > LEAST_REPEAT * max(earlier @ earlier, later @ later))


def lacks_season(train: Training) -> bool:
    """A learner with a clock then gets no time of year, which it would only confuse with it."""
    shown = train.inputs.has_calendar and not under_a_year(train, DAYS_TO_SHOW_SEASON)
    return shown and not has_season(train.origin)


def learn_calendar(train: Training, clock: bool, smooth: bool) -> Calendar:
    """A `smooth` learner cannot single out a day, so it always gets the exact time of year."""
    time, season = training_times(train), None
    latest = float(np.quantile(time, 1 - LATEST_SHARE)) if clock else None
    if train.inputs.has_calendar and not (clock and lacks_season(train)):
        season = "months" if under_a_year(train) and not smooth else "days"
    return Calendar(
        train.inputs.clock[0], latest, season, (time.min() + time.max() + YEAR_DAYS) / 2
    )


def replaced_columns(train: Training, clock: bool) -> list[int]:
    """The numbers that a Calendar stands in for, and without a `clock` those that restate it."""
    first = train.inputs.clock[0]
    days = (
        [first + part for part in (DAY_OF_YEAR, MONTH, DAY_OF_MONTH)] if under_a_year(train) else []
    )
    year = [first + YEAR] if train.inputs.has_calendar else []
    return [first, *year, *days, *([] if clock else restating_clock(train))]


def restating_clock(train: Training) -> list[int]:
    """The numbers that only rise or only fall with time, such as a year or a running total."""

    def find() -> list[int]:
        order = thinned(np.argsort(training_times(train), kind="stable"))
        steps = np.diff(train.inputs.numbers[order], axis=0)
        return np.flatnonzero((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)).tolist()

    return train.once("restating the clock", find)
