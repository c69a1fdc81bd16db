"""A column that dates the rows makes the split by time."""

import numpy as np

from holdwater.checks.dataset import Dataset
from holdwater.checks.naming import vocabulary, words_of

ABOUT_THE_SUBJECT = vocabulary(
    "birth birthday born dob bday birthdate dateofbirth built founded manufactured expiry "
    "expiration expires due maturity death"
)
OF_THE_ROW = vocabulary(
    "sale sold order transaction event visit created observed recorded purchase admission timestamp"
)
CLOCKS = vocabulary("time timestamp date datetime year period week epoch ts unix")
FEWEST_TIMES = 6
LEAST_FILLED = 0.9
YEAR = 365.25 * 86_400e6


def find_time_column(dataset: Dataset, required: bool = False) -> str | None:
    """If `required`, because the user cut at a date, any date column will do."""
    dates = [name for name, kind in dataset.kinds.items() if kind == "date"]
    likely = [name for name in dates if _dates_rows(dataset, name)] or (dates if required else [])
    if likely:
        return max(likely, key=lambda name: _merit(dataset, name))
    numbers = (name for name, kind in dataset.kinds.items() if kind == "number")
    return next((name for name in numbers if not required and _is_clock(dataset, name)), None)


def _dates_rows(dataset: Dataset, name: str) -> bool:
    words, times = set(words_of(name)), dataset.values(name)
    filled = times[~np.isnan(times)]
    if words & ABOUT_THE_SUBJECT or len(filled) < LEAST_FILLED * len(times):
        return False
    if len(np.unique(filled)) < FEWEST_TIMES:
        return False
    # Dates strewn in no order over a lifetime are births, whatever they are called.
    lifelong = 30 * YEAR < np.ptp(filled) < 110 * YEAR and not _in_order(filled)
    return not lifelong or bool(words & OF_THE_ROW) or (words <= CLOCKS and bool(words))


def _in_order(times: np.ndarray) -> bool:
    """Also true of a table sorted by entity and then by time."""
    steps = np.diff(times)
    return max(np.mean(steps > 0), np.mean(steps < 0)) >= 0.75 * np.mean(steps != 0)


def _merit(dataset: Dataset, name: str) -> tuple[bool, bool, bool, float]:
    words, times = set(words_of(name)), dataset.values(name)
    named = bool(words & OF_THE_ROW) or (words <= CLOCKS and bool(words))
    return named, _in_order(times), not np.isnan(times).any(), float(np.nanmedian(times))


def _is_clock(dataset: Dataset, name: str) -> bool:
    words = set(words_of(name))
    if not words or not (words <= CLOCKS or "timestamp" in words):
        return False
    times = dataset.values(name)
    if np.isnan(times).any() or len(np.unique(times)) < FEWEST_TIMES:
        return False
    since_1970 = any(3e8 * unit < times.min() and times.max() < 4e9 * unit for unit in (1, 1_000))
    return since_1970 or _in_order(times)
