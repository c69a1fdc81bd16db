"""The target's level in each period of a dated table, apart from what other columns explain."""

from dataclasses import replace

import numpy as np

from holdwater.features.anonymity import centroids
from holdwater.features.calendar import (
    has_season,
    restating_clock,
    training_times,
    under_a_year,
)
from holdwater.features.dates import MONTH
from holdwater.features.encoding import Features, encode
from holdwater.features.entities import entity_keys
from holdwater.features.means import key_hashes
from holdwater.features.numbers import correlations
from holdwater.features.training import ZERO_OFFSET, Training

PERIODS, FEWEST_PERIODS = 36, 4
MOST_ROWS = 12_000
MOST_ENTITIES = 3
# A number's correlation with time, beyond which it is no control.
MOST_DRIFT = 0.9
CONTROLS = Features(
    numbers="pieces",
    clock=False,
    seasonal=True,
    most_numbers=100,
)


def period_levels(whole: Training) -> tuple[np.ndarray, np.ndarray]:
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
    if not under_a_year(whole):
        # A learner cannot follow such a number past its last value, so it counts as trend.
        drifting = correlations(train.inputs.numbers, time[:, None]) > MOST_DRIFT
        drifting[train.inputs.clock[0]] = False
        numbers = np.where(drifting, 0, train.inputs.numbers)
        train = replace(train, inputs=replace(train.inputs, numbers=numbers))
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
    levels = spread * np.linalg.solve(gram, products[:-1, -1])[count:]
    if not whole.multiplies:
        return knots, levels
    # The offset that keeps zeros from the logarithm would flatten every change of level. It is
    # taken back only as far as the rows are not zeros, or rare events' luck would be magnified.
    offset = ZERO_OFFSET * whole.y.mean() * np.mean(whole.y > 0)
    typical = np.exp(levels - np.interp(time, knots, levels).mean() + train.y.mean())
    return knots, np.log(np.maximum(typical - offset, 0.1 * offset))


def _within(design: np.ndarray, entity: np.ndarray) -> np.ndarray:
    """Less most of each entity's mean, after which least squares allows for random effects."""
    share = 1 - (1 + np.bincount(entity)[:, None].astype(np.float32)) ** -0.5
    return design - (share * centroids(design, entity))[entity]


def _hats(time: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The columns whose weighted sum is straight between the knots."""
    return np.column_stack([np.interp(time, knots, unit) for unit in np.eye(len(knots))])
