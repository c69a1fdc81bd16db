"""The columns of the regression: seasons, trading days, holidays and covariates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from holdwater.series.data.calendar import MONTH, YEAR, Dates, easters, first_days, nearest
from holdwater.series.data.panel import Panel, ratio
from holdwater.series.effects.lanes import Lanes, months_in

# Harmonics that share one prior variance end at these.
BANDS = (1, 2, 4, 7, 10)
# Where a covariate's effect may bend, in standard deviations.
KNOTS = (-0.9, -0.2, 0.5, 1.2)
MOST_BENDING = 6
# 27 December, as a day of the year.
AFTER_CHRISTMAS = 361
MOST_NAMES = 24
# Days around Easter Sunday, from and to, by the most days in a step.
EASTER_SPANS = {
    1: ((-6, -3), (-2, -2), (-1, 0), (1, 1), (2, 6)),
    8: ((-13, -7), (-6, 0), (1, 7)),
    366: ((-8, -3), (-2, 1)),
}


@dataclass(frozen=True, eq=False)
class Term:
    """Columns whose coefficients share a prior variance: [rows, lanes or 1, columns]."""

    # "season", "holidays", "covariates", or "level" for what is left to the learners.
    component: str
    columns: np.ndarray
    # The coefficients' size before any evidence, in units of the noise.
    prior: float = 0.3
    # The rows of history that a lane needs before it can tell this term from its level.
    rows_needed: float = 0


def terms_of(panel: Panel, lanes: Lanes, observed: np.ndarray) -> list[Term]:
    """`observed` says which of the lanes' slots are learned from."""
    drift = np.linspace(-1, 0, lanes.rows)[:, None, None]
    terms = [Term("level", drift, lanes.rows), *_seasons(panel, lanes)]
    if lanes.dates is not None and lanes.step is not None and lanes.step < 4 * MONTH:
        terms += _moving_days(lanes, lanes.dates, lanes.step)
        if panel.holidays is not None:
            terms += _holidays(lanes, lanes.dates, *panel.holidays.around(lanes.dates.days))
    return [*terms, *_covariates(panel, lanes, observed)]


def _harmonics(turns: np.ndarray, period: float, most: int, prior: float) -> Iterator[Term]:
    """`turns` counts cycles, of `period` rows each."""
    last = min(int(period / 2 + 1e-6), most)
    bands = [*BANDS, most] if period > 13 else [most]
    for low, high in zip([0, *bands], bands, strict=False):
        if len(orders := np.arange(low, min(high, last)) + 1):
            angles = 2 * np.pi * turns[:, None, None] * orders
            columns = np.concatenate([np.cos(angles), np.sin(angles)], axis=2)
            yield Term("season", columns, prior / (low + 1), period - 1)


def _seasons(panel: Panel, lanes: Lanes) -> Iterator[Term]:
    rows, dates, step, known = np.arange(lanes.rows), lanes.dates, lanes.step, []
    if dates is not None and step is not None:
        year = YEAR / step
        known = [year, 7 / step, 1 / step]
        if lanes.daily:
            yield Term("season", (dates.weekday[:, None, None] == np.arange(7)) - 1 / 7, 0.5, 7)
            yield Term("season", _between_the_years(dates)[:, None], 1.0)
        if step < 8:
            turns = dates.day_of_month / (dates.day_of_month + dates.days_to_month_end + 1)
            for term in _harmonics(turns, MONTH / step, 2, 0.1):
                yield Term("season", term.columns, term.prior, 4 * MONTH / step)
        if lanes.rows >= year:
            turns = rows / year if months_in(step) else dates.days / YEAR
            yield from _harmonics(turns, year, BANDS[-1], 1.0)
            if lanes.daily:
                # The week's shape may itself follow the year.
                waves = next(_harmonics(turns, year, 1, 1.0)).columns
                week = (dates.weekday[:, None, None] == np.arange(7)) - 1 / 7
                both = (waves[..., None] * week[:, :, None]).reshape(lanes.rows, 1, -1)
                yield Term("season", both, 0.1, year)
    for period in (each / lanes.per_series for each in panel.periods or panel.seasons):
        if period >= 2 and all(abs(period / each - 1) > 0.01 for each in known):
            known.append(period)
            yield from _harmonics(rows / period, period, 26, 1.0)


def _between_the_years(dates: Dates) -> np.ndarray:
    """Working days then are often more like weekends, which a date's own effect cannot say."""
    day, weekend = dates.day_of_year, dates.weekday > 4
    spans = (day >= AFTER_CHRISTMAS, (day > 0) & (day < 5))
    return np.column_stack([span & (weekend == each) for span in spans for each in (False, True)])


def _within(lanes: Lanes, dates: Dates, marks: np.ndarray, shift: int = 0) -> np.ndarray:
    """How many of the sorted days fall in each row, or in the one `shift` rows on."""
    if months := months_in(lanes.step):
        first = dates.months + shift * months
        begin, end = first_days(first), first_days(first + months)
    else:
        # A week may be named for its first day or its last, so it is taken as centred.
        begin = dates.days + (shift - 0.5) * (lanes.step or 1)
        end = begin + (lanes.step or 1)
    return np.searchsorted(marks, end) - np.searchsorted(marks, begin)


def _moving_days(lanes: Lanes, dates: Dates, step: float) -> Iterator[Term]:
    """What differs between one year's calendar and the next: Easter, and the trading days."""
    sundays = easters(dates.days)
    spans = next(spans for longest, spans in EASTER_SPANS.items() if step <= longest)
    shares = [
        _within(lanes, dates, (sundays[:, None] + np.arange(first, last + 1)).ravel())
        / min(last + 1 - first, step)
        for first, last in spans
    ]
    yield Term("holidays", np.column_stack(shares)[:, None], 0.5)
    if months_in(step) == 1:
        days = np.arange(dates.days[0], dates.days[-1] + 31)
        counts = np.column_stack([_within(lanes, dates, days[each::7]) for each in range(7)])
        length = counts.sum(axis=1, keepdims=True)
        yield Term("season", (counts - length / 7)[:, None], 0.2, 24)
        leap = np.where(length < 30, length - 28.25, 0)
        yield Term("season", leap[:, None], 1.0, 24)


def _holidays(lanes: Lanes, dates: Dates, marks: np.ndarray, names: np.ndarray) -> Iterator[Term]:
    """What all holidays share, and then what each name adds."""
    if not len(marks):
        return
    on, before, after = (_within(lanes, dates, marks, shift) for shift in (0, 1, -1))
    shared = [on, before, after]
    if lanes.daily:
        weekend, ahead = dates.weekday > 4, marks[nearest(dates.days, marks)] - dates.days
        bridge = before * (dates.weekday == 0) + after * (dates.weekday == 4)
        shared = [
            on * ~weekend,
            on * weekend,
            before * (1 - on),
            after * (1 - on),
            bridge * (1 - on),
        ]
        shared += [(ahead > 1) & (ahead < 5), (ahead < -1) & (ahead > -5)]
    for column in shared:
        yield Term("holidays", column[:, None, None], 1.0)
    commonest = np.argsort(-np.bincount(names), kind="stable")[:MOST_NAMES]
    for shift in (0,) if lanes.daily else (0, 1):
        own = [_within(lanes, dates, marks[names == name], shift) for name in commonest]
        yield Term("holidays", np.column_stack(own)[:, None], 0.5)


def _covariates(panel: Panel, lanes: Lanes, observed: np.ndarray) -> Iterator[Term]:
    """A flag with the rows around it, and a number as a curve with its recent means."""
    bending = MOST_BENDING
    for column in panel.future.T:
        values = column[lanes.slots].astype(float)
        seen = observed & ~np.isnan(values)
        if not seen.any() or np.ptp(values[seen]) == 0:
            continue
        low, high = values[seen].min(), values[seen].max()
        if ((values[seen] == low) | (values[seen] == high)).all():
            flags = np.nan_to_num(lanes.matrix(values - np.median(values[seen]))) / (high - low)
            yield Term("covariates", flags[:, :, None], 1.0)
            if lanes.step is not None and lanes.step < 8 and panel.future.shape[1] <= MOST_BENDING:
                around = np.pad(flags, ((1, 1), (0, 0)))
                yield Term("covariates", np.stack([around[:-2], around[2:]], axis=2), 0.2)
            continue
        scores, bending = _standardised(values, seen, lanes), bending - 1
        windows = {1} | ({lanes.per_series // 8 + 1, lanes.per_series} if bending >= 0 else {1})
        for window in sorted(windows):
            mean = np.nan_to_num(lanes.matrix(_trailing_mean(scores, window, lanes)))[:, :, None]
            yield Term("covariates", mean, 0.5 if window == 1 else 0.3)
            if bending >= 0:
                knots = np.array(KNOTS)
                yield Term("covariates", np.maximum((mean - knots) * np.sign(knots), 0), 0.2)
        if bending >= 0:
            yield Term("covariates", np.concatenate([mean[:1], mean[:-1]]), 0.1)


def _standardised(values: np.ndarray, seen: np.ndarray, lanes: Lanes) -> np.ndarray:
    """Within each series. A missing value is the mean."""
    owner, count = lanes.owner, len(lanes.series)
    sizes = np.bincount(owner[seen], None, count)
    moved = values - ratio(np.bincount(owner[seen], values[seen], count), sizes)[owner]
    spread = np.sqrt(ratio(np.bincount(owner[seen], moved[seen] ** 2, count), sizes))
    spread[spread < 1e-6 * np.abs(values[seen]).max()] = 0
    scores = np.nan_to_num(ratio(moved, spread[owner]))
    # Far beyond what was seen, a straight line is no better a guess than a flat one.
    return np.clip(scores, scores[seen].min() - 2, scores[seen].max() + 2)


def _trailing_mean(values: np.ndarray, window: int, lanes: Lanes) -> np.ndarray:
    if window == 1:
        return values
    sums, end = np.append(0, np.cumsum(values)), np.arange(len(values)) + 1
    begin = np.maximum(end - window, np.searchsorted(lanes.owner, lanes.owner))
    return (sums[end] - sums[begin]) / (end - begin)
