"""The target's level over time, which trees cannot carry past their last row.

It is taken out of the target before a learner fits, and put back into the predictions.
"""

from dataclasses import dataclass, replace

import numpy as np

from holdwater.features.anonymity import centroids
from holdwater.features.calendar import (
    DAYS_TO_SHOW_SEASON,
    MONTH_DAYS,
    has_season,
    repeats_yearly,
    restating_clock,
    training_times,
    under_a_year,
)
from holdwater.features.dates import MONTH, YEAR_DAYS
from holdwater.features.encoding import Features, encode
from holdwater.features.entities import entity_keys
from holdwater.features.inputs import Inputs
from holdwater.features.means import key_hashes
from holdwater.features.training import Training
from holdwater.stored import Stored

PERIODS = 24
FEWEST_PERIODS = 4
MOST_ROWS = 12_000
MOST_ENTITIES = 3
# As a share of the history.
SHORTEST_BEND = 1 / 6
CONTROLS = Features(
    numbers="pieces",
    clock=False,
    seasonal=True,
    most_numbers=100,
)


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
    """A line, which with `bends` also follows what lasts for most of a year, but no season."""
    if train.objective.is_classification or not train.inputs.clock or not np.ptp(train.y):
        return None
    times, levels = train.once("levels", lambda: _levels(train))
    if len(times) < FEWEST_PERIODS:
        return None
    slope = _lasting_slope(times - times[0], levels, strict=under_a_year(train))
    last = slice(-(len(times) // 3 + 1), None)
    if len(times) > PERIODS // 2 and not under_a_year(train, 3 * YEAR_DAYS):
        # A turn that has held very steadily for a year or more is the new trend.
        recent = _lasting_slope(times[last] - times[0], levels[last], strict=True)
        slope = max(slope, recent, key=abs)
    fitted = slope * (times - times[0])
    if bends and not under_a_year(train, YEAR_DAYS):
        yearly = has_season(train) or under_a_year(train, DAYS_TO_SHOW_SEASON)
        if train.inputs.has_calendar and not yearly:
            # Beside the weather, say, the level can have a season that the target itself lacks.
            months = np.arange(times[0], times[-1], MONTH_DAYS)
            yearly = repeats_yearly(np.interp(months, times, levels))
        width = max(np.ptp(times) * SHORTEST_BEND, YEAR_DAYS * yearly)
        fitted += _running_median(times, levels - fitted, width)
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


def _levels(whole: Training) -> tuple[np.ndarray, np.ndarray]:
    """Some times and the level at each, beside a linear model of the other columns.

    Plain means would mistake a change in the mix of rows, or in the weather, for a trend.
    """
    rows = whole.rule.sample(MOST_ROWS, whole.seed)
    train = whole.take(rows).reweighed(whole.additive[rows])
    train = replace(train, inputs=replace(train.inputs, words=(), titles=0))
    time = training_times(train)
    shares = np.linspace(0, 1, PERIODS + 1)
    knots = np.unique(np.quantile(np.unique(time), shares, method="nearest"))
    if len(knots) < FEWEST_PERIODS:
        return knots, np.zeros(len(knots))
    features, keys = CONTROLS, entity_keys(whole)
    if whole.inputs.has_calendar and not has_season(whole):
        # Terms for a season that has not shown itself would turn a step into a trend.
        features, month = replace(CONTROLS, seasonal=False), train.inputs.clock[0] + MONTH
        hidden = (*train.inputs.clock, month, *restating_clock(whole))
        train = replace(train, inputs=replace(train.inputs, clock=hidden))
        keys = [key for key in keys if month not in key[1]]
    controls = encode(train, features)[1]
    labels, _, spread = train.objective.standardised(train.y)
    columns = [controls - controls.mean(axis=0), _hats(time, knots), labels[:, None]]
    design = np.hstack(columns, dtype=np.float32)
    for hashes in key_hashes(train.inputs, keys[:MOST_ENTITIES]):
        design = _within(design, np.unique(hashes, return_inverse=True)[1])
    design *= np.sqrt(train.importance)[:, None]
    products, count = (design.T @ design).astype(float), controls.shape[1]
    gram = products[:-1, :-1]
    gram[:count, :count] += (1 + 1e-3 * len(time)) * np.eye(count)
    # A random walk with drift: only steps that differ from the mean step are penalised.
    steps = np.diff(np.eye(len(knots)), axis=0)
    steps -= steps.mean(axis=0)
    gram[count:, count:] += (2 + 0.02 * len(time) / PERIODS) * steps.T @ steps
    return knots, spread * np.linalg.solve(gram, products[:-1, -1])[count:]


def _within(design: np.ndarray, entity: np.ndarray) -> np.ndarray:
    """Less most of each entity's mean, after which least squares allows for random effects."""
    share = 1 - (1 + np.bincount(entity)[:, None].astype(np.float32)) ** -0.5
    return design - (share * centroids(design, entity))[entity]


def _hats(time: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The columns whose weighted sum is straight between the knots."""
    return np.column_stack([np.interp(time, knots, unit) for unit in np.eye(len(knots))])
