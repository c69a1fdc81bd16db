"""Distances from a moving level: the shape of the day, and where in the calendar they are large."""

import numpy as np

from holdwater.series.data.panel import mean_where, ratio
from holdwater.series.effects.lanes import Lanes

# The slow level is that of this many days on each side.
LEVEL_DAYS = 35
# A day counts half towards the shape of the day after this many more.
SHAPE_DAYS = 28
# A place in the calendar is as noisy as the rest, as if that had been seen this often.
USUAL_COUNT = 4
# Except from Christmas Eve to New Year's Day, which few businesses pass undisturbed.
CHRISTMAS_EVE, YEAR_END_NOISE = 358, 5


def moving_mean(matrix: np.ndarray, reach: int) -> np.ndarray:
    """Down each column, over the values within `reach` rows."""
    seen, rows = ~np.isnan(matrix), np.arange(len(matrix))
    first, end = np.maximum(rows - reach, 0), np.minimum(rows + reach + 1, len(matrix))
    sums, counts = np.zeros((2, len(matrix) + 1, matrix.shape[1]))
    np.cumsum(np.where(seen, matrix, 0), axis=0, out=sums[1:])
    np.cumsum(seen, axis=0, out=counts[1:])
    return ratio(sums[end] - sums[first], counts[end] - counts[first])


def level_reach(lanes: Lanes) -> int:
    return max(round(LEVEL_DAYS / (lanes.step or 7)), 5)


def deviations_of(residuals: np.ndarray, lanes: Lanes) -> tuple[np.ndarray, np.ndarray]:
    """From a slow level that peaks do not lift, and their usual size in each lane."""
    reach, seen = level_reach(lanes), ~np.isnan(residuals)
    level = moving_mean(residuals, reach)
    size = mean_where(np.where(seen, np.abs(residuals - level), 0), seen, 0)
    for _ in range(2):
        clipped = np.clip(residuals - level, -2 * size, 2 * size)
        level = moving_mean(level + clipped, reach)
        size = mean_where(np.where(seen, np.abs(clipped), 0), seen, 0)
    return residuals - level, 1.5 * size


def daily_shape(values: np.ndarray, lanes: Lanes) -> np.ndarray:
    """For each slot, its time of day's recent distance from the mean of the day around it."""
    half, seen = max(lanes.per_series // 2, 1), np.flatnonzero(~np.isnan(values))
    level = (moving_mean(values[:, None], half) + moving_mean(values[:, None], half - 1))[:, 0] / 2
    # Each run of values that belongs to one series lacks a whole day around its two ends.
    heads, inside = (
        np.flatnonzero(np.diff(lanes.owner[seen], prepend=-1)),
        np.ones(len(values), bool),
    )
    for first, last in zip(seen[heads], seen[np.append(heads[1:], 0) - 1], strict=True):
        inside[first : first + half] = inside[max(last + 1 - half, 0) : last + 1] = False
    deviations = lanes.matrix(np.where(inside, values - level, np.nan))
    counted = ~np.isnan(deviations)
    weight = counted * 0.5 ** (np.cumsum(counted[::-1], axis=0)[::-1] / SHAPE_DAYS)
    return lanes.by_slot(mean_where(np.nan_to_num(deviations), weight, 0))


def calendar_noise(
    deviations: np.ndarray, size: np.ndarray, weight: np.ndarray, lanes: Lanes
) -> np.ndarray:
    """The logarithm of each cell's usual deviation over its series'.

    It is a product of factors for the time of day, the date, the time of year and the weekday.
    """
    usual = lanes.by_lane(lanes.by_series(np.where(size > 0, size, np.nan)))
    noise = np.log(np.where(size > 0, size / usual, 1)) + np.zeros(lanes.shape)
    if lanes.dates is None:
        return noise
    sizes = np.minimum(np.abs(ratio(deviations, size, np.nan)), 12)
    weight, sizes = weight * ~np.isnan(sizes), np.nan_to_num(sizes)
    sizes = ratio(sizes, mean_where(sizes, weight, 0))
    sums, counts = (sizes * weight).mean(axis=1), weight.mean(axis=1)
    prior, dates = USUAL_COUNT / min(lanes.shape[1], 9) ** 0.5, lanes.dates
    year_end = (np.arange(366) >= CHRISTMAS_EVE) | (np.arange(366) == 0)
    expected = np.where(year_end & lanes.daily, YEAR_END_NOISE, 1)
    tables = [(dates.day_of_year, 3, expected), (dates.day_of_year, 20, 1), (dates.weekday, 1, 1)]
    for place, reach, before in tables:
        kernel = 1 - np.abs(np.arange(-reach, reach + 1)) / reach
        totals = (np.pad(np.bincount(place, each, 366), reach, "wrap") for each in (sums, counts))
        top, bottom = (np.convolve(each, kernel, "valid") for each in totals)
        factor = ((top + prior * before) / (bottom + prior))[place]
        sums = sums / factor
        noise += np.log(factor)[:, None]
    return noise
