"""The target's level over time, which trees cannot carry past their last row.

It is taken out of the target before a learner fits, and put back into the predictions.
"""

from dataclasses import dataclass

import numpy as np

from holdwater.features.calendar import (
    DAYS_TO_SHOW_SEASON,
    MONTH_DAYS,
    has_season,
    repeats_yearly,
    training_times,
    under_a_year,
)
from holdwater.features.dates import YEAR_DAYS
from holdwater.features.inputs import Inputs
from holdwater.features.period_levels import FEWEST_PERIODS, PERIODS, period_levels
from holdwater.features.training import Training
from holdwater.stored import Stored

# As a share of the history.
SHORTEST_BEND = 1 / 6
LATEST_PERIODS = 4
# In standard deviations: how far those periods may fall short of a slope, and what is a shock.
MOST_SHORTFALL, LEAST_SHOCK = 3.0, 5.0


@dataclass(frozen=True, eq=False)
class Trend(Stored):
    """Straight between the knots. Past the last it keeps `slope`, less so the farther it goes."""

    column: int
    knots: np.ndarray
    levels: np.ndarray
    slope: float
    # The level is the log of a factor, and otherwise an amount.
    multiplies: bool

    def at(self, time: np.ndarray) -> np.ndarray:
        time, span = np.nan_to_num(time, nan=self.knots[-1]), np.ptp(self.knots)
        ahead = span * np.tanh(np.maximum(time - self.knots[-1], 0) / span)
        return np.interp(time, self.knots, self.levels) + self.slope * ahead

    def removed(self, train: Training) -> Training:
        level = self.at(training_times(train))
        return train.reweighed(train.y / np.exp(level) if self.multiplies else train.y - level)

    def added_to(self, predicted: np.ndarray, inputs: Inputs) -> np.ndarray:
        level = self.at(inputs.numbers[:, self.column])[:, None]
        return predicted * np.exp(level) if self.multiplies else predicted + level


def learn_trend(train: Training, bends: bool) -> Trend | None:
    """A line. With `bends` it also follows shocks and what lasts most of a year, but no season."""
    if train.objective.is_classification or not train.inputs.clock or not np.ptp(train.y):
        return None
    times, levels = train.once("levels", lambda: period_levels(train))
    if len(times) < FEWEST_PERIODS:
        return None
    slope = _lasting_slope(times - times[0], levels, strict=under_a_year(train))
    last = slice(-(len(times) // 3 + 1), None)
    if len(times) > PERIODS // 3 and not under_a_year(train, 3 * YEAR_DAYS):
        # A turn that has held very steadily for a year or more is the new trend.
        recent = _lasting_slope(times[last] - times[0], levels[last], strict=True)
        slope = max(slope, recent, key=abs)
    slope = _still_running(slope, times, levels)
    fitted = slope * (times - times[0])
    if bends and not under_a_year(train, YEAR_DAYS):
        yearly = has_season(train) or under_a_year(train, DAYS_TO_SHOW_SEASON)
        if train.inputs.has_calendar and not yearly:
            # Beside the weather, say, the level can have a season that the target itself lacks.
            months = np.arange(times[0], times[-1], MONTH_DAYS)
            yearly = repeats_yearly(np.interp(months, times, levels))
        width = max(np.ptp(times) * SHORTEST_BEND, YEAR_DAYS * yearly)
        fitted += _running_median(times, levels - fitted, width)
        fitted += _shocks(levels - fitted)
    return Trend(train.inputs.clock[0], times, fitted - fitted.mean(), slope, train.multiplies)


def _lasting_slope(times: np.ndarray, levels: np.ndarray, strict: bool) -> float:
    """The least of what the whole history, its later half and (loosely) its end support.

    A wandering level or half a season supports little, and a median takes no step for a pace.
    """
    if not np.ptp(levels):
        return 0.0
    steadiness = np.corrcoef(times, levels)[0, 1] ** (8 if strict else 2)
    overall = steadiness * np.polyfit(times, levels, 1)[0]
    bounds = np.array([overall, _pace(times, levels, 1 / 2), 2 * _pace(times, levels, 1 / 4)])
    return float(np.sign(overall) * max((np.sign(overall) * bounds).min(), 0))


def _still_running(slope: float, times: np.ndarray, levels: np.ndarray) -> float:
    """No steeper than the latest periods allow, given how much one period wavers."""
    wavering = _usual_size(np.diff(levels, 2)) / 6**0.5
    times, levels = times[-LATEST_PERIODS:] - times[-1], levels[-LATEST_PERIODS:]
    error = wavering / (times.std() * len(times) ** 0.5)
    most = np.sign(slope) * np.polyfit(times, levels, 1)[0] + MOST_SHORTFALL * error
    return float(np.sign(slope) * np.clip(most, 0, abs(slope)))


def _shocks(misses: np.ndarray) -> np.ndarray:
    """Misses far beyond the usual. Left in, they would be learned as a season, or averaged away."""
    least = LEAST_SHOCK * _usual_size(misses)
    # The last level rests on half a period, so it needs the one before it to agree.
    misses = np.append(misses[:-1], np.median([0, *misses[-2:]]))
    return misses - least**2 * misses / (np.maximum(np.abs(misses), least) ** 2 + 1e-300)


def _usual_size(deviations: np.ndarray) -> float:
    """A standard deviation that a few large ones do not sway."""
    return 1.48 * float(np.median(np.abs(deviations)))


def _pace(times: np.ndarray, levels: np.ndarray, share: float) -> float:
    """The median slope of short stretches in that last share of the periods."""
    count = int(share * len(times)) + 1
    times, levels, lag = times[-count:], levels[-count:], max(count // 4, 1)
    return float(np.median((levels[lag:] - levels[:-lag]) / (times[lag:] - times[:-lag])))


def _running_median(times: np.ndarray, values: np.ndarray, width: float) -> np.ndarray:
    """The window keeps its whole width at either end."""
    starts = np.clip(times - width / 2, times[0], max(times[-1] - width, times[0]))
    windows = starts[:, None] + np.linspace(0, width, PERIODS + 1)
    return np.median(np.interp(windows, times, values), axis=1)
