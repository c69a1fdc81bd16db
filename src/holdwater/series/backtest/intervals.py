"""Intervals and quantiles, learned from the errors of a backtest.

An error is a scale times a draw from one shape. The scale is a log-linear model of the step ahead,
the series' movement, the calendar and the level.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from holdwater.scoring.quantiles import t_quantile
from holdwater.series.backtest.conditions import Conditions, movement
from holdwater.series.backtest.counts import CountCells, CountModel
from holdwater.series.data.panel import Origins, Panel, ratio
from holdwater.stored import Stored

PROBABILITIES = np.concatenate([[0.001, 0.002], np.arange(1, 200) / 200, [0.998, 0.999]])
# Which way the errors leaned is mostly the luck of one period, so it counts for this much at most.
OWN_SIGN = 0.4
# The errors' own shape counts for half at this many independent ones, and a t's for the rest.
HALF_SHAPE, TAILS = 300, 5
# Of the scale's coefficients, in the order of `_features`: what each is before any evidence,
# and how far from that it may well be.
PRIOR = np.array([-0.3, 0.27, 0.0, 0.5, 0.3, 0.5, -0.15, 0.1])
PRIOR_SPREAD = np.array([0.15, 0.12, 0.15, 0.2, 0.15, 0.25, 0.2, 0.15])
# The steps of one forecast are worth at most this many independent errors.
INDEPENDENT_STEPS = 2
# A coefficient that the errors put this many spreads away has half escaped its prior.
LET_GO = 4
# In fitting the scale, an error counts as at most this many times it.
MOST_SIZE = 3.5
MOST_FITTED = 30_000
# Counts that are forecast below this get a count distribution.
SMALL_COUNT = 8


@dataclass(frozen=True, eq=False)
class Errors:
    """One stage of a backtest. `weight` has a row per origin and sums to its independent ones."""

    conditions: Conditions
    forecasts: np.ndarray
    truth: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True, eq=False)
class Distribution:
    """Of the values that follow some origins, around their forecasts."""

    forecasts: np.ndarray
    conditions: Conditions
    # On the conditions' scale: the unit of each error, and errors in that unit at PROBABILITIES.
    unit: np.ndarray
    shape: np.ndarray
    count_model: CountModel | None = None

    @property
    def scale(self) -> np.ndarray:
        """The unit of each error in the series' own units."""
        offset = self.conditions.offset
        return self.unit * np.where(offset > 0, np.maximum(self.forecasts, 0) + offset, 1)

    def quantiles(self, probabilities: Sequence[float]) -> list[np.ndarray]:
        given, centre = self.conditions, self.conditions.working(self.forecasts)
        shifts = np.array([np.interp(probabilities, PROBABILITIES, step) for step in self.shape.T])
        found = [np.maximum(given.natural(centre + self.unit * s), given.floor) for s in shifts.T]
        if self.count_model is None or not found:
            return found
        small, cells = _small_counts(given, self.forecasts)
        counts = self.count_model.quantiles(cells, probabilities)
        for quantile, own, probability in zip(found, counts, probabilities, strict=True):
            # A series that is often 0 may well be so again, unless far more is expected of it.
            often = (given.zeros > probability) & (self.forecasts * (1 - given.zeros) < given.level)
            quantile[often & (given.floor == 0) & (given.offset == 0)] = 0
            quantile[small] = own
            quantile *= ~given.closed
        return found

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.quantiles([(1 - level) / 2, (1 + level) / 2])
        return np.minimum(low, self.forecasts), np.maximum(high, self.forecasts)


def _small_counts(given: Conditions, forecasts: np.ndarray) -> tuple[np.ndarray, CountCells]:
    """Steady whole numbers, such as a price or a rank, vary far less than counts of events do."""
    events = (given.dispersion > 0.4) | ((given.level == 0) & (given.usual > 0))
    small = given.counts & events & (np.maximum(forecasts, given.level / 4) < SMALL_COUNT)
    dispersion = given.dispersion * given.widening**2
    each = (np.broadcast_to(each, small.shape)[small] for each in (given.usual, dispersion))
    return small, CountCells(forecasts[small], *each)


def _features(given: Conditions, forecasts: np.ndarray) -> list[np.ndarray]:
    steps, logs = np.arange(1, forecasts.shape[1] + 1)[None], given.offset > 0
    usual = ratio(given.usual_movement + 0.1 * given.movement, given.movement, 1)
    least = np.where(logs, given.offset, given.movement)
    growth = ratio(np.abs(forecasts) + least, np.abs(given.level) + least, 1)
    growth = np.log(np.clip(growth, 0.1, 10))
    departure = np.abs(given.working(forecasts) - given.working(given.repeated))
    return [
        np.ones((1, 1)),
        np.log(steps + given.unobserved),
        steps / steps.size,
        given.noise,
        # A calm spell or a wild one is likely to end.
        np.log(usual),
        # Errors grow with the forecast, though by less than in proportion.
        growth * ~logs,
        growth * logs,
        # A forecast far from the last season's values leans more on the model.
        np.log(np.minimum(1 + ratio(departure, given.movement), 10)) - 0.6,
    ]


@dataclass(frozen=True, eq=False)
class IntervalModel(Stored):
    coefficients: np.ndarray
    shape: np.ndarray
    count_model: CountModel
    # Whether the forecasts make use of the panel's effects.
    adjusted: bool

    @classmethod
    def fit(cls, stages: Sequence[Errors]) -> "IntervalModel":
        columns = [np.concatenate(each) for each in zip(*map(_cells, stages), strict=True)]
        errors, weight, features, *counts, truth = columns
        count_model = CountModel.fit(CountCells(*counts), truth)
        adjusted = stages[0].conditions.adjusted
        if not errors.any():
            return cls(PRIOR, np.zeros(len(PROBABILITIES)), count_model, adjusted)
        coefficients = _fit_scale(np.abs(errors), weight, features)
        shape = _fit_shape(errors / np.exp(features @ coefficients), weight)
        return cls(coefficients, shape, count_model, adjusted)

    def at(self, panel: Panel, origins: Origins, forecasts: np.ndarray) -> Distribution:
        return self.under(Conditions.of(panel, origins, self.adjusted), forecasts)

    def under(self, given: Conditions, forecasts: np.ndarray) -> Distribution:
        terms = zip(self.coefficients, _features(given, forecasts), strict=True)
        unit = given.movement * given.widening * np.exp(sum(a * b for a, b in terms))
        return Distribution(forecasts, given, unit, self.shape[:, None], self.count_model)


def _cells(stage: Errors) -> list[np.ndarray]:
    """Errors over the movement, their weights and features; then small counts and their truth."""
    given, forecasts = stage.conditions, stage.forecasts
    seen = ~np.isnan(stage.truth) & ~given.closed
    small, cells = _small_counts(given, forecasts)
    errors = given.working(stage.truth) - given.working(forecasts)
    usable = seen & (given.movement > 0)
    # Small counts have their own model, and speak for the rest only if there is little else.
    usable = np.flatnonzero(usable & ~small if (usable & ~small).sum() > 100 else usable)
    some = np.unravel_index(np.random.default_rng(0).permutation(usable)[:MOST_FITTED], seen.shape)

    def taken(matrix: np.ndarray) -> np.ndarray:
        return np.broadcast_to(matrix, seen.shape)[some]

    weight = taken(stage.weight[:, None])
    worth = stage.weight.sum() * min(seen.shape[1], INDEPENDENT_STEPS) * len(usable) / seen.size
    return [
        taken(errors) / taken(given.movement * given.widening),
        weight * ratio(worth, weight.sum()),
        np.column_stack([taken(each) for each in _features(given, forecasts)]),
        *(each[seen[small]] for each in (cells.forecast, cells.usual, cells.dispersion)),
        stage.truth[small & seen],
    ]


def _fit_scale(sizes: np.ndarray, weight: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Fisher scoring for a Laplace distribution's scale, with the largest errors tempered."""
    coefficients, information = PRIOR.copy(), (features.T * weight) @ features
    coefficients[0] += np.log(np.average(sizes / np.exp(features @ PRIOR), weights=weight))
    for _ in range(12):
        # The prior has heavy tails: it lets go of a coefficient that the errors put far away.
        precision = 1 / (PRIOR_SPREAD**2 + ((coefficients - PRIOR) / LET_GO) ** 2)
        excess = np.minimum(sizes / np.exp(features @ coefficients), MOST_SIZE) - 1
        gradient = (excess * weight) @ features - precision * (coefficients - PRIOR)
        coefficients += np.linalg.solve(information + np.diag(precision), gradient)
    return coefficients


def _fit_shape(errors: np.ndarray, weight: np.ndarray) -> np.ndarray:
    order, total = np.argsort(errors), weight.sum()
    positions = (np.cumsum(weight[order]) - weight[order] / 2) / total
    own = np.interp(PROBABILITIES, positions, errors[order])
    own = OWN_SIGN * own + (1 - OWN_SIGN) * (own - own[::-1]) / 2
    trust = total / (total + HALF_SHAPE)
    return trust * own + (1 - trust) * t_quantile(TAILS, PROBABILITIES)


@dataclass(frozen=True, eq=False)
class ErrorQuantiles(Stored):
    """What a format 1 model holds: errors in units of movement, by probability and step."""

    errors: np.ndarray

    def at(self, panel: Panel, origins: Origins, forecasts: np.ndarray) -> Distribution:
        given = Conditions.of(panel, origins, adjusted=False)
        return Distribution(
            forecasts, given, movement(panel, origins, gaps_count=True), self.errors
        )


Spread = IntervalModel | ErrorQuantiles
