"""Where the actual value may lie about a prediction: its quantiles, and intervals between them.

An error is a size, which a small model predicts, times a ratio. The ratios are those of the
out-of-fold errors of like predictions, so they lean the way that the errors do.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from holdwater.errors import HoldwaterError
from holdwater.features.inputs import Inputs
from holdwater.learners.member import Member, mean_prediction
from holdwater.learners.monotone import hidden
from holdwater.stored import Stored

MOST_SAVED = 0.12
# A window holds an eighth of the ratios, or enough to place a 5% tail.
WINDOW_SHARE, FEWEST_IN_WINDOW = 8, 400
LEAST_SIZE = 0.1


@dataclass(frozen=True, eq=False)
class Conformal(Stored):
    """Predictions and quantiles are on the working scale."""

    # A model of an error's size, in units of the mean size. A tiny table has none.
    member: Member | None
    # Out-of-fold errors over their expected size, from the lowest prediction to the highest.
    ratios: np.ndarray
    # A target that was never negative gets no negative bound.
    least: float = -np.inf
    # The prediction in the middle of each window of ratios. With none, errors are symmetric.
    knots: np.ndarray = field(default_factory=lambda: np.empty(0))
    # Some predictions, and the share of zeros at each. If so, the ratios are of the other rows.
    zeros: np.ndarray | None = None
    # For the quantiles that were asked for, in order, models of the ratio's own quantile.
    levels: tuple[float, ...] = ()
    boosters: tuple[tuple[Member, ...], ...] = ()
    counts: bool = False
    # The models see neither the prediction nor a monotone column, so quantiles are monotone too.
    blind: bool = False
    narrowing: float = 1.0

    @cached_property
    def windows(self) -> np.ndarray:
        return np.sort(in_windows(self.ratios, len(self.knots)), axis=1)

    @cached_property
    def mirrored(self) -> np.ndarray:
        sizes = np.sort(np.abs(self.ratios))
        return np.concatenate([-sizes[::-1], [0], sizes])

    def supports(self, level: float) -> bool:
        return round((len(self.ratios) + 1) * level, 9) <= len(self.ratios)

    def interval(self, inputs: Inputs, predicted: np.ndarray, level: float) -> np.ndarray:
        """The low and the high end. As many rows lie above it as below, where any can lie below."""
        if not self.supports(level):
            raise self._too_few(f"{level:g} interval. Ask for a lower level")
        tail = round((1 - level) / 2, 12)
        levels = [tail, round(1 - tail, 12), *[level] * (self.zeros is not None)]
        found = self.quantiles(inputs, predicted, levels)
        if self.zeros is None:
            return found
        none_below = np.interp(predicted[:, 0], *self.zeros) >= tail
        return np.column_stack([found[:, 0], np.where(none_below, found[:, 2], found[:, 1])])

    def quantiles(
        self, inputs: Inputs, predicted: np.ndarray, levels: Sequence[float]
    ) -> np.ndarray:
        """A column for each level. They never cross."""
        if not len(predicted):
            return np.empty((0, len(levels)))
        seen, centre = error_inputs(inputs, predicted, self.blind), predicted[:, 0]
        size = floored(self.member.predict(seen)) if self.member else 1.0
        boosted = [mean_prediction(members, seen)[:, 0] for members in self.boosters]
        asked = dict(zip(self.levels, np.sort(boosted, axis=0), strict=True))
        columns = []
        for level in sorted(levels):
            ratio = asked[level] if level in asked else self._ratio(centre, level)
            for other, bound in asked.items():
                ratio = (np.maximum if other < level else np.minimum)(ratio, bound)
            columns.append(ratio)
        ratios = np.sort(np.column_stack(columns), axis=1)[:, np.argsort(np.argsort(levels))]
        values = np.maximum(predicted + self.narrowing * size * ratios, self.least)
        return values.round() if self.counts else values

    def _ratio(self, centre: np.ndarray, level: float) -> np.ndarray:
        if self.zeros is not None:
            share = np.interp(np.nan_to_num(centre), *self.zeros)
            beyond = (level - share) / np.maximum(1 - share, 1e-9)
            return np.where(beyond > 0, self._windowed(centre, beyond), -np.inf)
        if len(self.knots) and 0 <= _rank(level, self.windows.shape[1]) < self.windows.shape[1]:
            return self._windowed(centre, level)
        # A far tail needs every ratio, from both sides.
        if not 0 <= (rank := _rank(level, len(self.mirrored))) < len(self.mirrored):
            raise self._too_few(f"quantile of {level:g}. Ask for one nearer 0.5")
        return np.full(len(centre), self.mirrored[rank])

    def _windowed(self, centre: np.ndarray, level: float | np.ndarray) -> np.ndarray:
        count, width = self.windows.shape
        rank = np.clip(_rank(level, width), 0, width - 1)
        place = np.interp(np.nan_to_num(centre), self.knots, np.arange(count))
        left, right = (self.windows[at.astype(int), rank] for at in (place, np.ceil(place)))
        return left + (right - left) * (place % 1)

    def _too_few(self, what: str) -> HoldwaterError:
        return HoldwaterError(
            f"{len(self.ratios):,} validation rows cannot support a {what}, or train on more rows."
        )

    def after_refit(self, gap: float, share: float) -> "Conformal":
        """For a model whose fold models had only `share` of its rows, and so erred more.

        `gap` is the part of their squared validation error that their training error lacked. For
        a linear model half of that is due to too few rows, and falls in proportion to them.
        """
        saved = min(np.clip(gap, 0, 1) / 2 * (1 - share), MOST_SAVED)
        return replace(self, narrowing=float(np.sqrt(1 - saved)))


def _rank(level: float | np.ndarray, count: int) -> Any:
    """The place among `count` sorted values, rounded outwards so that a new value is covered."""
    place = np.round((count + 1) * np.asarray(level), 8)
    return np.where(np.asarray(level) < 0.5, np.floor(place), np.ceil(place)).astype(int) - 1


def window_count(rows: int) -> int:
    """Enough for each to overlap the next by half or more."""
    return int(np.ceil(2 * rows / _window_width(rows))) - 1


def _window_width(rows: int) -> int:
    return min(max(rows // WINDOW_SHARE, FEWEST_IN_WINDOW), rows)


def in_windows(values: np.ndarray, count: int) -> np.ndarray:
    width = len(values) if count == 1 else _window_width(len(values))
    starts = np.linspace(0, len(values) - width, count).astype(int)
    return values[starts[:, None] + np.arange(width)]


def error_inputs(inputs: Inputs, predicted: np.ndarray, blind: bool) -> Inputs:
    if blind:
        return Inputs(hidden(inputs, [at for at, _ in inputs.monotone]).numbers, inputs.codes)
    return Inputs(np.hstack([predicted, inputs.numbers]), inputs.codes)


def floored(size: np.ndarray) -> np.ndarray:
    return np.maximum(size, LEAST_SIZE)
