"""Durations and times of day, as seconds."""

from dataclasses import replace
from datetime import datetime

import polars as pl

from holdwater.io.table import as_text
from holdwater.schema.cells import NO_CELLS, Parsed, unread, without_marks
from holdwater.schema.column import Column

_DAY = 86_400
_NUMBER = r"[0-9]+(?:[.,][0-9]+)?"
# 1:23:45, 9:30 PM, and with days as pandas, Python and .NET write them.
_CLOCK = (
    r"(?i)^(?:(?P<days>-?[0-9]+)(?: days?,? \+?|d |\.))?(?P<sign>-)?"
    r"(?P<first>[0-9]{1,6}):(?P<second>[0-5][0-9])(?::(?P<third>[0-5][0-9]))?"
    r"(?P<fraction>[.,][0-9]+)? ?(?:(?P<half>[ap])\.?m\.?)?$"
)
_UNITS = {
    "weeks": (7 * _DAY, "w|wks?|weeks?"),
    "days": (_DAY, "d|days?"),
    "hours": (3600, "h|hrs?|hours?"),
    "minutes": (60, "m|mins?|minutes?"),
    "seconds": (1, "s|secs?|seconds?"),
    "milliseconds": (0.001, "ms"),
}
# 1h 30m, 2 hours 5 minutes and ISO 8601's PT1H30M, but not its P3M, which is months.
_WORDED = (
    "(?i)^(?P<sign>-)?P?"
    + "".join(
        rf"T?(?:(?P<{name}>{_NUMBER}) ?(?:{words})\.?,? ?)?" for name, (_, words) in _UNITS.items()
    )
    + "$"
)
# The days on which spreadsheets and strptime put a time that has no date.
_NO_DATE = (datetime(1899, 12, 30), datetime(1900, 1, 2))
_NO_DATE_TEXT = r"^(?:1899-12-3[01]|1900-01-01)[ T]"


def _number(name: str) -> pl.Expr:
    return pl.col(name).str.replace(",", ".").cast(pl.Float64)


def _parts(cells: pl.Series, pattern: str) -> pl.DataFrame:
    tidy = cells.str.normalize("NFKC").str.strip_chars().str.replace(_NO_DATE_TEXT, "")
    tidy = tidy.str.replace(r"(?i)^(\d\d?) ?([ap]\.?m\.?)$", "${1}:00 ${2}")
    return tidy.str.replace(r"^P\d+M$", "").str.extract_groups(pattern).struct.unnest()


def _from_clock(cells: pl.Series, clock: str) -> pl.Series:
    first, second, half = _number("first"), _number("second"), pl.col("half").str.to_lowercase()
    hours = pl.when(half.is_null()).then(first).otherwise(first % 12 + 12 * (half == "p"))
    is_minutes = pl.col("third").is_null() & half.is_null() & pl.col("days").is_null()
    is_minutes &= pl.col("fraction").is_not_null() | (clock == "m:ss")
    seconds = (
        pl.when(is_minutes)
        .then(60 * first + second)
        .otherwise(3600 * hours + 60 * second + _number("third").fill_null(0))
    ) + _number("fraction").fill_null(0)
    total = _signed(seconds) + _DAY * _number("days").fill_null(0)
    return _parts(cells, _CLOCK).select(total).to_series()


def _from_words(cells: pl.Series) -> pl.Series:
    terms = [size * _number(name) for name, (size, _) in _UNITS.items()]
    total = pl.when(pl.coalesce(terms).is_not_null()).then(_signed(pl.sum_horizontal(terms)))
    return _parts(cells, _WORDED).select(total).to_series()


def _signed(seconds: pl.Expr) -> pl.Expr:
    return pl.when(pl.col("sign").is_null()).then(seconds).otherwise(-seconds)


def mostly_durations(some: list[str]) -> bool:
    """Whether a sample of filled cells makes a column worth parsing."""
    if 2 * sum(any(map(str.isdigit, cell[:5])) and len(cell) < 50 for cell in some) <= len(some):
        return False
    cells = pl.Series(some, dtype=pl.String)
    # Among real dates, or at midnight alone, 1900-01-01 is a database's mark for none.
    dated = cells.filter(cells.str.contains(r"^\d{4}-\d\d-"))
    if len(dated) and (dated.n_unique() < 2 or not dated.str.contains(_NO_DATE_TEXT).all()):
        return False
    on_clock, worded = _from_clock(cells, "").count(), _from_words(cells).count()
    if 2 * (on_clock + worded) <= len(some):
        return False
    # '90 min' throughout is a number with a unit, and '5m' alone may be metres or millions.
    used = _parts(cells, _WORDED).select(pl.col(*_UNITS).is_not_null().any()).row(0)
    is_glued = cells.str.contains(r"^\s*PT|[0-9](?:min|sec|hr|hour|day)").any()
    return bool(on_clock) or sum(used) > 1 or is_glued


def _likely_clock(cells: pl.Series) -> str:
    """What 12:30 means, in a column that may also hold 1:02:03."""
    parts = _parts(cells, _CLOCK).filter(pl.col("half").is_null(), pl.col("days").is_null())
    first = parts["first"].cast(pl.Int64)
    short, long = (first.filter(parts["third"].is_null() == is_short) for is_short in (True, False))
    if short.is_empty() or (short >= 60).any() or (long == 0).any():
        return "h:mm"
    # A stopwatch shows the hours only once there is one.
    is_stopwatch = len(long) and (long < 10).all() and not parts["first"].str.starts_with("0").any()
    return "m:ss" if is_stopwatch or parts["fraction"].count() or (short > 24).any() else "h:mm"


def parse_durations(cells: pl.Series, column: Column) -> Parsed:
    """Read cells as seconds. A column with no `clock` yet takes it from them."""
    found = replace(column, clock=column.clock or "h:mm")
    if cells.dtype == pl.Duration:
        return Parsed(found, cells.dt.total_microseconds() / 1e6, NO_CELLS)
    if cells.dtype == pl.Time:
        return Parsed(found, (cells.to_physical() // 1000) / 1e6, NO_CELLS)
    cells = without_marks(as_text(cells), column.na)
    distinct = cells.drop_nulls().unique()
    found = replace(column, clock=column.clock or _likely_clock(distinct))
    seconds = _from_clock(distinct, found.clock).fill_null(_from_words(distinct))
    # A bare number is seconds, which is how `split` gives them back.
    bare = distinct.str.strip_chars().cast(pl.Float64, strict=False)
    seconds = seconds.fill_null(bare.set(~bare.is_finite().fill_null(True), None))
    values = cells.replace_strict(distinct, seconds, default=None, return_dtype=pl.Float64)
    return Parsed(found, values.cast(pl.Float64), unread(cells, values))


def are_times_of_day(cells: pl.Series) -> bool:
    """Whether native moments all lie on a day that stands for no date."""
    if cells.dtype != pl.Datetime(getattr(cells.dtype, "time_unit", "us")) or not cells.count():
        return False
    return cells.is_between(*_NO_DATE, closed="left").all() and cells.dt.time().n_unique() > 1
