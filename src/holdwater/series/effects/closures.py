"""Steps at which a series that otherwise sells is reliably zero, such as a shop's closed days."""

from collections.abc import Iterator

import numpy as np

from holdwater.series.data.panel import Panel, ratio
from holdwater.series.effects.lanes import Lanes

RELIABLY = 0.95
# So many zeros in a row must be less likely than this by chance.
BY_CHANCE = 1e-4
# The least chance of a zero that is allowed for, which makes one zero alone no rule.
LEAST_CHANCE = 0.005


def closed_cells(panel: Panel, lanes: Lanes, values: np.ndarray) -> np.ndarray:
    """Where a flag, a weekday or a date has meant zero, also the last time that it came up."""
    seen, zero, closed = ~np.isnan(values), values == 0, np.zeros(lanes.shape, bool)
    if not zero.any():
        return closed
    lane, row = np.arange(lanes.shape[1]), np.arange(lanes.rows)[:, None]
    for labels in _labellings(panel, lanes):
        groups = np.broadcast_to(labels * len(lane) + lane, lanes.shape)
        size, counted = int(groups.max()) + 1, seen & ~closed
        count, zeros = (np.bincount(groups[each], None, size) for each in (counted, counted & zero))
        last = np.zeros((2, size), int)
        for latest, cells in zip(last, (counted & zero, counted & ~zero), strict=True):
            latest[groups[cells]] = np.broadcast_to(row, lanes.shape)[cells]
        owner = np.arange(size) % len(lane) // lanes.per_series
        others = [np.bincount(owner, each)[owner] - each for each in (zeros, count)]
        chance = np.maximum(ratio(others[0], others[1], 1), LEAST_CHANCE)
        rule = (zeros >= RELIABLY * count) & (last[0] > last[1]) & (chance < 0.6)
        closed |= (rule & (chance**zeros < BY_CHANCE))[groups]
    return closed


def _labellings(panel: Panel, lanes: Lanes) -> Iterator[np.ndarray]:
    for column in panel.future.T:
        values = column[lanes.slots]
        if ((values == 0) | (values == 1) | np.isnan(values)).all():
            yield np.nan_to_num(lanes.matrix(values), nan=2).round().astype(int)
    if lanes.daily and lanes.dates is not None:
        yield lanes.dates.weekday[:, None]
        if panel.holidays is not None:
            yield np.isin(lanes.dates.days, panel.holidays.around(lanes.dates.days)[0])[:, None]
        yield lanes.dates.day_of_year[:, None]
