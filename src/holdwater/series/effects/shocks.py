"""Spikes, temporary breaks and level shifts in what the calendar and the covariates leave."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# In standard deviations of a value about the median of those before it.
SPIKE, SHIFT = 5.0, 5.0
MOST_SPIKES = 0.02
WINDOW = 7
# A new level counts once this many values have kept to it.
FEWEST_AT_A_LEVEL = 3
FEWEST_VALUES = 20
LASTING = 8 * WINDOW
# Two shifts are one temporary break if together they leave less than this share of the first.
RETURNED = 0.35


@dataclass(frozen=True)
class Shock:
    """From row `first` to row `last` of a column. `size` is in the residuals' units."""

    # "spike", "break" or "shift".
    kind: str
    column: int
    first: int
    last: int
    size: float


def find_shocks(residuals: np.ndarray, least: float, longest: int) -> list[Shock]:
    """In each column of a matrix with NaN for gaps. `least` bounds its noise from below."""
    # Each column's values are moved up to close the gaps.
    order = np.argsort(np.isnan(residuals), axis=0, kind="stable")
    counts = (~np.isnan(residuals)).sum(axis=0)
    values = np.take_along_axis(residuals, order, axis=0)[: max(counts.max(), 1)]
    padded = np.pad(values.astype("f4"), ((WINDOW, WINDOW), (0, 0)), constant_values=np.nan)
    windows = np.sort(sliding_window_view(padded, WINDOW, axis=0), axis=2)
    sizes = WINDOW - np.isnan(windows).sum(axis=2)
    medians = np.take_along_axis(windows, sizes[:, :, None] // 2, axis=2)[:, :, 0]
    medians[sizes < FEWEST_AT_A_LEVEL] = np.nan
    before, onward, after = (medians[on:][: len(values)] for on in (0, WINDOW, WINDOW + 1))
    errors = np.sort(np.abs(values - before), axis=0)
    place = np.maximum(counts - FEWEST_AT_A_LEVEL, 0) * 4 // 5
    noise = np.maximum(errors[place, np.arange(len(counts))] / 1.28, least)
    noise[counts < FEWEST_VALUES] = np.inf
    # Near the end, the next value alone shows whether the series came back.
    rise, fall = (
        values - before,
        values - np.where(np.isnan(after), padded[WINDOW + 1 :][: len(values)], after),
    )
    spikes = (np.minimum(np.abs(rise), np.abs(fall)) > SPIKE * noise) & (rise * fall > 0)
    # Where they are common they are no shocks, and a mean needs them.
    spikes &= spikes.sum(axis=0) <= 2 + MOST_SPIKES * counts
    shifts = (np.abs(onward - before) > SHIFT * noise) & (np.abs(values - onward) < np.abs(rise))
    found = []
    for column in np.flatnonzero((spikes | shifts).any(axis=0)).tolist():
        own, rows = values[: counts[column], column], order[:, column]
        for kind, first, last, size in _breaks(
            own, onward[:, column], shifts[:, column], SHIFT * noise[column], longest
        ):
            found.append(Shock(kind, column, int(rows[first]), int(rows[last]), size))
            spikes[first : last + 1, column] = False
        for row in np.flatnonzero(spikes[:, column]).tolist():
            at, size = int(rows[row]), float(rise[row, column])
            found.append(Shock("spike", column, at, at, size))
    return found


def _breaks(
    values: np.ndarray, onward: np.ndarray, flagged: np.ndarray, least: float, longest: int
) -> Iterator[tuple[str, int, int, float]]:
    """`onward` is the median of each value and those that follow it."""
    since = 0
    for row in np.flatnonzero(flagged).tolist():
        if row - since < FEWEST_AT_A_LEVEL:
            continue
        old = np.median(values[max(row - WINDOW, since) : row])
        moves = values[row : row + FEWEST_AT_A_LEVEL] - old
        abrupt = abs(values[row] - values[row - 1]) > abs(np.median(moves)) / 3
        if not abrupt or max(moves.min(), -moves.max()) < 0.6 * least:
            continue
        size = float(np.median(moves))
        left = [(each[row:][:longest] - old) / size for each in (values, onward[: len(values)])]
        if len(back := np.flatnonzero(np.maximum(*left) < RETURNED)):
            yield "break", row, row + back[0] - 1, size
            since = row + back[0]
        # A jump that only ends a slow drift the other way leaves the level where it was.
        elif (old + size - np.median(values[max(row - LASTING, since) : row])) / size > 0.6:
            yield "shift", row, row, float(np.median(values[row : row + WINDOW]) - old)
            since = row
