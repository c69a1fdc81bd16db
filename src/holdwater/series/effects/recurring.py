"""Sharp effects that recur: a date, the fourth Thursday of a month, the days around a holiday.

Each is a table with an entry per place in a cycle, such as a day of the year. An entry is the mean
of what was seen there, shrunk by how well the cycles agree, so a one-off is not repeated.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from holdwater.series.data.calendar import MONTH, YEAR, Dates, Holidays, easters, nearest
from holdwater.series.data.panel import mean_where, ratio
from holdwater.series.effects.lanes import Lanes

DAYS_AROUND_A_HOLIDAY = 7
FEWEST_MONTHS = 4
# From Carnival to Corpus Christi.
DAYS_AROUND_EASTER = (-52, 61)
# From late November to Epiphany, as days of the year. Business varies most regularly then.
YEAR_END = (324, 6)
# A place's own evidence outweighs the table's once it has been seen this many times more.
HALF_TRUST = 1.5
# An entry seen once must be this many standard deviations out to be taken as more than noise.
STANDS_OUT = 2.5


@dataclass(frozen=True, eq=False)
class Table:
    """For each row, its place in the cycle, or -1 for none, and which cycle it is in."""

    component: str
    place: np.ndarray
    cycle: np.ndarray
    # The rows where something seen only once is likely to come again.
    likely: np.ndarray | bool = False
    # Whether the same goes for something seen once that stands out in many series.
    agreed: bool = False
    # How much a cycle counts beside the next.
    decay: float = 0.8

    def effect(self, residuals: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """What all lanes share, and then what each adds. `noise` is each lane's usual size."""
        rows = np.flatnonzero(self.place >= 0)
        if not len(rows):
            return np.zeros(residuals.shape)
        place, cycle = self.place[rows], self.cycle[rows] - self.cycle[rows].min()
        shape = (cycle.max() + 1, place.max() + 1, residuals.shape[1])
        cells = ((cycle * shape[1] + place)[:, None] * shape[2] + np.arange(shape[2])).ravel()
        values = ratio(residuals[rows], noise).ravel()
        seen, size = ~np.isnan(values), int(np.prod(shape))
        counts = np.bincount(cells[seen], None, size).reshape(shape)
        means = ratio(np.bincount(cells[seen], values[seen], size).reshape(shape), counts)
        weight = (counts > 0) * self.decay ** np.arange(shape[0])[::-1, None, None]
        likely = np.bincount(place, np.broadcast_to(self.likely, self.place.shape)[rows]) > 0
        entries = _entries(means, weight, likely[:, None], self.agreed)
        if shape[2] > 1:
            common = mean_where(means - entries, weight, axis=2)
            shared = _entries(common, weight.max(axis=2, keepdims=True), likely[:, None])
            entries += shared * (weight.sum(axis=(0, 1)) > 0)
        return np.vstack([entries, np.zeros(shape[2])])[self.place] * noise


def _entries(
    values: np.ndarray, weight: np.ndarray, likely: np.ndarray, agreed: bool = False
) -> np.ndarray:
    """[cycles, places, lanes] to [places, lanes]."""
    total, squared = weight.sum(axis=0), (weight**2).sum(axis=0)
    count = ratio(total**2, squared)
    mean = ratio((weight * values).sum(axis=0), total)
    scatter = ratio((weight * (values - mean) ** 2).sum(axis=0), total - ratio(squared, total))
    repeats = np.maximum(count - 1, 0) * (count > 1.05)
    scatter *= repeats > 0
    # The mean product of different cycles' values, to which a one-off adds nothing.
    agreement = mean**2 - ratio(scatter, count)
    power = mean_where(np.minimum(mean**2 + scatter * ratio(repeats, count), 9), count > 0, 0)
    share = ratio(
        mean_where(np.clip(agreement, -6, 6), repeats, 0),
        mean_where(np.minimum(agreement + scatter, 9), repeats, 0),
    )
    pairs = (repeats * count / 2).sum(axis=0, keepdims=True)
    share = np.clip(share - 1 / np.sqrt(pairs + 1), 0, 0.95)
    noise, signal = power * (1 - share), power * share
    beyond = np.maximum(mean**2 - STANDS_OUT**2 * ratio(noise, count), 0)
    together = agreed and values.shape[2] > 2 and np.mean(beyond > 0, axis=1, keepdims=True) > 0.15
    trust = repeats / (repeats + HALF_TRUST)
    # A one-off's product with another cycle's noise is large too, by about this much.
    chance = ratio(np.sqrt(noise * scatter) * STANDS_OUT**2 + noise * STANDS_OUT**2 / 2, count)
    lone = beyond * (repeats == 0)
    signal = signal + trust * np.maximum(agreement - chance, 0) + lone * (likely | together)
    noise = np.maximum(
        noise + trust * np.maximum(scatter - noise, 0), scatter - 30 * noise
    ) + lone * ~(likely | together)
    return mean * ratio(signal, signal + ratio(noise, count))


def tables_of(lanes: Lanes, holidays: Holidays | None) -> Iterator[Table]:
    dates, step = lanes.dates, lanes.step
    if dates is None or step is None or step > 16:
        return
    year_end = (dates.day_of_year >= YEAR_END[0]) | (dates.day_of_year < YEAR_END[1])
    if not lanes.daily:
        places = round(YEAR / step)
        # Counted from the last row, so that the rows to forecast match last year's best.
        turns = np.rint((dates.days - dates.days[-1]) / YEAR * places).astype(int)
        yield Table("season", turns % places, turns // places, year_end, agreed=True)
        return
    if holidays is not None and len((named := holidays.around(dates.days))[0]):
        at = nearest(dates.days, named[0])
        offset = dates.days - named[0][at]
        place = named[1][at] * (2 * DAYS_AROUND_A_HOLIDAY + 1) + offset + DAYS_AROUND_A_HOLIDAY
        place[np.abs(offset) > DAYS_AROUND_A_HOLIDAY] = -1
        yield Table("holidays", place, Dates(named[0][at]).year, np.abs(offset) < 2)
    if lanes.rows > YEAR:
        yield Table("season", dates.day_of_year, dates.year, year_end)
        # What is too faint to show on single dates may show over several.
        yield Table("season", dates.day_of_year // 6, dates.year)
        week = dates.months % 12 * 5 + dates.day_of_month // 7
        yield Table("season", week * 7 + dates.weekday, dates.year)
        sundays = easters(dates.days)
        offset = dates.days - sundays[nearest(dates.days, sundays)]
        inside = (offset >= DAYS_AROUND_EASTER[0]) & (offset <= DAYS_AROUND_EASTER[1])
        yield Table("holidays", np.where(inside, offset - DAYS_AROUND_EASTER[0], -1), dates.year)
    # The regression's week is that of years, and this is how the last months' have differed.
    yield Table("season", dates.weekday, (dates.days + 3) // 7, decay=0.93)
    # The last days of a month are counted from its end.
    left = dates.days_to_month_end
    place = np.where(left < 2, 30 - left, np.minimum(dates.day_of_month, 28))
    if lanes.rows > FEWEST_MONTHS * MONTH:
        yield Table("season", place, dates.months, decay=0.97)
