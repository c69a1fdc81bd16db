"""Splitting a block of lanes into effects, shocks and what is left for the learners."""

from dataclasses import dataclass

import numpy as np

from holdwater.series.data.calendar import YEAR
from holdwater.series.data.panel import Panel
from holdwater.series.effects.deviations import calendar_noise, deviations_of, level_reach
from holdwater.series.effects.lanes import Lanes
from holdwater.series.effects.recurring import tables_of
from holdwater.series.effects.regression import ErrorModel, Regression
from holdwater.series.effects.shocks import Shock, find_shocks
from holdwater.series.effects.terms import terms_of

COMPONENTS = ("season", "holidays", "covariates")
# A row counts half as much after this many years, or this many rows if that is more.
HALF_LIFE_YEARS, HALF_LIFE_ROWS = 2.5, 60
LONGEST_BREAK_YEARS = 1.5
# However smooth a series is, a move of under five times this share of its level is no shock.
LEAST_NOISE = 0.005


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Matrices of the lanes' shape. A shock's column is a position in the lanes' series."""

    parts: dict[str, np.ndarray]
    shocks: list[Shock]
    noise: np.ndarray


def decompose(
    panel: Panel, lanes: Lanes, target: np.ndarray, observed: np.ndarray, zero: np.ndarray
) -> Decomposition:
    """A first fit finds the shocks and the sharp effects, and a second is made without them.

    `zero` is what a value of 0 is in each lane of `target`.
    """
    seen = ~np.isnan(target)
    last = lanes.rows - 1 - seen[::-1].argmax(axis=0)
    spans = (last + 1 - seen.argmax(axis=0)) * seen.any(axis=0)
    year = YEAR / lanes.step if lanes.step else max(*panel.seasons, 12)
    age = np.maximum(last - np.arange(lanes.rows)[:, None], 0)
    weight = 0.5 ** (age / max(HALF_LIFE_YEARS * year, HALF_LIFE_ROWS))

    at_bottom = lanes.by_series(np.isclose(target, zero) * 1.0) > 0.5

    def shocks_in(remainder: np.ndarray) -> list[Shock]:
        longest = round(LONGEST_BREAK_YEARS * year)
        found = find_shocks(lanes.by_series(remainder), LEAST_NOISE, longest)
        # A run of zeros that has not ended may be a stock-out, which the learners can weigh.
        return [s for s in found if s.kind != "shift" or not at_bottom[s.first, s.column]]

    regression = Regression(terms_of(panel, lanes, observed), spans)
    regression.fit(target, weight, ErrorModel.usual(len(spans)), rounds=3)
    residuals = target - regression.effect("level", *COMPONENTS)
    sharp = sum(_sharp_effects(panel, lanes, deviations_of(residuals, lanes)).values())
    shocks = shocks_in(residuals - sharp)
    spoilt, realigned = cleaning(shocks, lanes)
    correction = np.where(spoilt, np.nan, realigned) - sharp
    regression.fit(target + correction, weight, ErrorModel.of(residuals + correction), rounds=2)
    residuals = target - regression.effect("level", *COMPONENTS)
    # What looked like a brief shock may be a peak that recurs, and the tables can tell.
    spoilt, _ = cleaning([s for s in shocks if s.last - s.first > level_reach(lanes)], lanes)
    deviations = deviations_of(np.where(spoilt, np.nan, residuals + realigned), lanes)
    found = _sharp_effects(panel, lanes, deviations)
    return Decomposition(
        {name: regression.effect(name) + found.get(name, 0) for name in COMPONENTS},
        shocks_in(residuals - sum(found.values())),
        calendar_noise(*deviations, weight, lanes),
    )


def _sharp_effects(
    panel: Panel, lanes: Lanes, deviations: tuple[np.ndarray, np.ndarray]
) -> dict[str, np.ndarray]:
    found: dict[str, np.ndarray] = {}
    left, size = deviations
    for table in tables_of(lanes, panel.holidays):
        effect = table.effect(left, size)
        found[table.component], left = found.get(table.component, 0) + effect, left - effect
    return found


def cleaning(shocks: list[Shock], lanes: Lanes) -> tuple[np.ndarray, np.ndarray]:
    """The cells to leave out, and what brings the others to the latest level."""
    shape = lanes.rows, len(lanes.series)
    spoilt, realigned = np.zeros(shape, bool), np.zeros(shape)
    for shock in shocks:
        if shock.kind == "shift":
            realigned[: shock.first, shock.column] += shock.size
        else:
            spoilt[shock.first : shock.last + 1, shock.column] = True
    return lanes.by_lane(spoilt), lanes.by_lane(realigned)
