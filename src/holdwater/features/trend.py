"""The target's level over time, which trees cannot carry past their last row.

It is taken out of the target before a learner fits, and put back into the predictions.
"""

from dataclasses import dataclass, replace

import numpy as np

from holdwater.features.anonymity import centroids
from holdwater.features.calendar import restating_clock, training_times, under_a_year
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
MOST_BENDS, BENDS_WITHOUT_DATES = 8, 6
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
    """One line, or with `bends` a line a year: never so fine that it could follow a season."""
    if train.objective.is_classification or not train.inputs.clock or not np.ptp(train.y):
        return None
    times, levels = train.once("levels", lambda: _levels(train))
    if len(times) < FEWEST_PERIODS or not np.ptp(levels):
        return None
    span, elapsed = np.ptp(times), (times - times[0]) / np.ptp(times)
    # A rise is believed as far as it was steady: a wandering level or half a season earns little.
    steadiness = np.corrcoef(elapsed, levels)[0, 1] ** (8 if under_a_year(train) else 4)
    rise = steadiness * np.polyfit(elapsed, levels, 1)[0]
    knots, fitted = np.array([0.0, 1.0]), np.array([0.0, rise])
    if bends and not under_a_year(train, YEAR_DAYS):
        dated = train.inputs.has_calendar
        pieces = min(int(span / YEAR_DAYS), MOST_BENDS) if dated else BENDS_WITHOUT_DATES
        knots, grid = np.linspace(0, 1, pieces + 1), np.linspace(0, 1, 100)
        fitted = np.linalg.lstsq(_hats(grid, knots), np.interp(grid, elapsed, levels))[0]
    return Trend(
        train.inputs.clock[0],
        times[0] + span * knots,
        fitted - fitted.mean(),
        float(rise / span),
        train.multiplies,
    )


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
    features = CONTROLS
    if under_a_year(train, 1.5 * YEAR_DAYS):
        # The season and the level cannot be told apart yet.
        features = replace(CONTROLS, seasonal=False)
        hidden = (*train.inputs.clock, train.inputs.clock[0] + MONTH, *restating_clock(whole))
        train = replace(train, inputs=replace(train.inputs, clock=hidden))
    controls = encode(train, features)[1]
    labels, _, spread = train.objective.standardised(train.y)
    columns = [controls - controls.mean(axis=0), _hats(time, knots), labels[:, None]]
    design = np.hstack(columns, dtype=np.float32)
    for hashes in key_hashes(train.inputs, entity_keys(whole)[:MOST_ENTITIES]):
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
