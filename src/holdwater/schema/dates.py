"""Dates and times in the usual spellings, with or without zones."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

import polars as pl

from holdwater.errors import HoldwaterError, counted
from holdwater.io.table import as_text
from holdwater.schema.cells import (
    FEW_ROWS,
    NO_CELLS,
    Parsed,
    positions_among,
    unread,
    without_marks,
)
from holdwater.schema.column import Column
from holdwater.schema.dateformats import DateFormat, find_format
from holdwater.schema.durations import parse_durations
from holdwater.schema.zones import (
    MINUTE,
    TIME,
    abbreviations_of,
    find_abbreviations,
    fitting_zone,
    placed,
)

_MOST_FORMATS = 100
_SERIAL_OF_1970 = 25_569
_SHORT_YEARS_END = datetime(2040, 1, 1)  # from here on, a two-digit year is of the 1900s
_RESPELLINGS = {
    r"^\w{3} (\w{3}) +(\d\d?) (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})$": "${1} ${2} ${4} ${3}",
    r"(?i)(\d)(?:st|nd|rd|th)\b": "${1}",
    r"(?i)\bsept\b": "Sep",
    r"(:\d\d),(\d)": "${1}.${2}",
    r"(?i)^(\d{4})[- ]?Q([1-4])$": "Q${2} ${1}",
    r"^Q1[- ]": "Jan ",
    r"^Q2[- ]": "Apr ",
    r"^Q3[- ]": "Jul ",
    r"^Q4[- ]": "Oct ",
    r"^(\d{4})M(\d\d)$": "${1}-${2}",
    r"(?i)( \d\d?)( ?[ap]m)$": "${1}:00${2}",
    r"([T ]\d\d)$": "${1}:00",
}


@dataclass(frozen=True)
class _Reading:
    """Cells read in one order of day and month."""

    wall: pl.Series
    offsets: pl.Series | None  # minutes east of UTC, if any cell has a zone
    ordered: DateFormat | None  # a format in which the order mattered


def local_name(name: str) -> str:
    """The typed frame's column for the wall-clock times of a zoned date column."""
    return f"{name}\x1flocal"


def local_times(frame: pl.DataFrame, name: str) -> pl.Series:
    """What the clock on the wall showed, for a date column of a typed frame."""
    local = frame.get_column(local_name(name), default=None)
    return frame.get_column(name) if local is None else local.alias(name)


def _respelled(cells: pl.Series) -> pl.Series:
    text = pl.first().str.normalize("NFKC").str.strip_chars()
    for pattern, replacement in _RESPELLINGS.items():
        text = text.str.replace(pattern, replacement)
    return cells.to_frame().select(text).to_series()


def mostly_dates(cells: list[str]) -> bool:
    """Whether a sample of filled cells makes a column worth parsing."""
    with_digits = [cell for cell in cells if sum(map(str.isdigit, cell)) > 1]
    if 2 * len(with_digits) <= len(cells):
        return False
    if 2 * sum(find_format(cell.strip()) is not None for cell in with_digits) > len(cells):
        return True
    respelled = _respelled(pl.Series(with_digits, dtype=pl.String))
    return 2 * sum(find_format(cell) is not None for cell in respelled) > len(cells)


def parse_dates(
    cells: pl.Series, column: Column, learn: bool, insist: bool = False, like: Parsed | None = None
) -> Parsed:
    """Read cells as dates. To `learn` is to take the zone from them; to `insist` is to keep the
    column's order of day and month whatever they say. `like` is how their whole file was read."""
    strays, notes, zone, is_recoded = NO_CELLS, tuple[str, ...](), None, False
    zones: Mapping[str, str] = {}
    if cells.dtype in (pl.Date, pl.Datetime, pl.Null):
        reading, zone = _read_native(cells)
    else:
        cells = without_marks(as_text(cells), column.na)
        distinct = cells.unique(maintain_order=True) if len(cells) > FEW_ROWS else cells
        zones = like.abbreviations if like else find_abbreviations(distinct, column)
        reading, column, notes = _read_in_best_order(
            distinct, like.column if like else column, insist or like is not None, zones
        )
        if is_recoded := like.is_recoded if like else not reading.wall.count():
            reading = _Reading(_read_recoded(distinct, column), None, None)
        twins = positions_among(cells, distinct)
        offsets = None if reading.offsets is None else reading.offsets.gather(twins)
        reading = _Reading(reading.wall.gather(twins).alias(cells.name), offsets, None)
        strays = unread(cells, reading.wall)
    if column.na:
        written = pl.Series(column.na)
        marks = _read(written, bool(column.day_first), {}).wall.fill_null(_read_numbers(written))
        is_mark = reading.wall.is_in(marks.drop_nulls().implode()).fill_null(False)
        reading = replace(reading, wall=reading.wall.clone().scatter(is_mark.arg_true(), None))
    if learn and column.zone is None:
        column, said = (
            (replace(column, zone=zone), ()) if zone else _with_zone(column, reading, zones)
        )
        notes += said
    elif reading.offsets is not None and not (column.zone or column.offsets):
        notes += (
            f"The times of {column.name!r} have a zone, but those in training had none, so they "
            "are read as their clock shows them. Fit with the zone's name as the column's type.",
        )
    values, local = placed(reading.wall, reading.offsets, column)
    return Parsed(column, values, strays, notes, local, is_recoded=is_recoded, abbreviations=zones)


def _read_recoded(cells: pl.Series, column: Column) -> pl.Series:
    dates = _read_numbers(cells)
    if column.source or dates.count():
        return dates
    # Format 1 took a sheet's times of day for moments on the sheet's day zero.
    seconds = parse_durations(cells.set(~cells.str.contains(":").fill_null(True), None), column)
    return (
        ((seconds.values - _SERIAL_OF_1970 * 86_400 + 86_400) * 1e6)
        .round()
        .cast(pl.Int64)
        .cast(TIME)
    )


def _read_native(cells: pl.Series) -> tuple[_Reading, str | None]:
    zone = getattr(cells.dtype, "time_zone", None)
    if zone is None:
        return _Reading(cells.cast(TIME), None, None), None
    wall = cells.dt.replace_time_zone(None).cast(TIME)
    utc = cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None).cast(TIME)
    return _Reading(wall, (wall - utc).dt.total_minutes(), None), zone


def _read(cells: pl.Series, day_first: bool, zones: Mapping[str, str]) -> _Reading:
    """Take the format of the first unread cell, read all that share it, and repeat."""
    wall, offsets, ordered = (
        pl.Series(cells.name, dtype=TIME).extend_constant(None, len(cells)),
        None,
        None,
    )
    rest, rows, tried = cells, None, set[DateFormat]()
    for is_last_pass in (False, True):
        while len(tried) < _MOST_FORMATS and (form := _next_format(rest, tried)):
            tried.add(form)
            read = _strptime(rest, form.strptime(day_first))
            ordered = form if form.has_order else ordered
            wall = read if rows is None else wall.scatter(rows, read)
            offset = form.offset
            if offset is None and form.abbreviation in zones:
                offset = abbreviations_of(zones[form.abbreviation]).get(form.abbreviation, 0)
            if offset is not None:
                if offsets is None:
                    offsets = pl.Series(dtype=pl.Int64).extend_constant(None, len(cells))
                found = read.is_not_null()
                offsets.scatter(found.arg_true() if rows is None else rows.filter(found), offset)
            if read.null_count() == rest.null_count():
                return _Reading(wall, offsets, ordered)
            rows = (wall.is_null() & cells.is_not_null()).arg_true()
            rest = cells.gather(rows)
        if not is_last_pass:
            cells = _respelled(cells)
            rest, tried = cells if rows is None else cells.gather(rows), set()
    return _Reading(wall, offsets, ordered)


def _next_format(cells: pl.Series, tried: set[DateFormat]) -> DateFormat | None:
    for cell in cells.head(1).to_list():
        if cell and (form := find_format(cell)) and form not in tried:
            return form
    # Cells of one shape share a format unless their zones differ, so a few of each will do.
    shape = pl.first().str.replace_all(r"[0-9]", "9") + pl.first().str.extract(
        r"([-+][0-9:]{2,5})$"
    ).fill_null("")
    examples = cells.drop_nulls().to_frame("cell").filter(pl.int_range(pl.len()).over(shape) < 3)
    forms = map(find_format, examples.to_series().head(5000))
    return next((form for form in forms if form and form not in tried), None)


def _strptime(cells: pl.Series, pattern: str) -> pl.Series:
    try:
        read = cells.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    except pl.exceptions.PolarsError:  # such as an hour with no minutes
        return pl.Series(cells.name, dtype=TIME).extend_constant(None, len(cells))
    read = read.dt.replace_time_zone(None) if read.dtype != TIME else read
    if "%y" in pattern:
        read = read.dt.offset_by("-100y").zip_with(read >= _SHORT_YEARS_END, read)
    # %Y takes the 12 of 1/5/12 for the year 12.
    earliest = read.to_physical().min()
    if isinstance(earliest, int) and earliest < -970 * 365 * 1440 * MINUTE:
        read = read.scatter((read < datetime(1000, 1, 1)).arg_true(), None)
    return read


def _read_numbers(cells: pl.Series) -> pl.Series:
    """Years, 202401, 20240131, spreadsheet serials and Unix times, told apart by their size."""
    number = pl.first().str.strip_chars().cast(pl.Float64, strict=False)
    digits = pl.first().str.strip_chars().str.strip_suffix(".0")

    def spelled(padding: str) -> pl.Expr:
        return (digits + padding).str.to_datetime("%Y%m%d", time_unit="us", strict=False)

    def since_1970(seconds: pl.Expr) -> pl.Expr:
        return ((seconds * 1000).round().cast(pl.Int64, strict=False) * 1000).cast(TIME)

    read = (
        pl.when(number.is_between(1000, 2999))
        .then(spelled("0101"))
        .when(number.is_between(1e4, 1e5))
        .then(since_1970(((number - _SERIAL_OF_1970) * 86_400).round()))
        .when(number.is_between(100_001, 299_912))
        .then(spelled("01"))
        .when(number.is_between(1e7, 3e7))
        .then(spelled(""))
        .when(number.is_between(1e8, 1e10))
        .then(since_1970(number))
        .when(number.is_between(1e11, 1e13))
        .then(since_1970(number / 1000))
    )
    return cells.to_frame().select(read).to_series().alias(cells.name)


def _read_in_best_order(
    cells: pl.Series, column: Column, insist: bool, zones: Mapping[str, str]
) -> tuple[_Reading, Column, tuple[str, ...]]:
    usual = bool(column.day_first)
    first = _read(cells, usual, zones)
    if first.ordered is None:
        return first, column, ()
    separator = first.ordered.pattern.partition("{first}")[2][0]
    known = column.day_first if insist or separator == column.date_separator else None
    found = replace(column, date_separator=separator)
    if insist or (known is not None and first.wall.null_count() == cells.null_count()):
        return first, found, ()
    readings = {usual: first, not usual: _read(cells, not usual, zones)}
    by_day, by_month = readings[True].wall, readings[False].wall
    day_first = _order_shown(cells, column.name, by_day, by_month)
    if day_first is None:
        day_first = _likely_order(by_day, by_month, separator) if known is None else known
    if day_first is None and not by_day.equals(by_month):
        raise HoldwaterError(
            f"Dates in {column.name!r} such as {cells.filter(by_day != by_month)[0]!r} could have "
            "the day or the month first. Write them year first (2024-01-31) or, when fitting, set "
            f"the type of {column.name!r} to 'day-first' or 'month-first' with the types option."
        )
    if day_first and "%y" in first.ordered.pattern:
        _check_year_is_last(cells, column.name, by_day)
    order = "day" if day_first else "month"
    note = f"Dates in {column.name!r} have the {order} first, unlike those in training."
    notes = () if known in (None, day_first) else (note,)
    return readings[bool(day_first)], replace(found, day_first=day_first), notes


def _check_year_is_last(cells: pl.Series, name: str, dates: pl.Series) -> None:
    """24-01-31 reads as a day in 2031, but a column of such dates has too few days for that."""
    years, days = dates.dt.year().drop_nulls(), dates.dt.day().drop_nulls()
    if (
        years.is_between(2001, 2031).all()
        and years.n_unique() > 2 * days.n_unique()
        and days.is_between(2, 27).all()
    ):
        raise HoldwaterError(
            f"Dates in {name!r} such as {cells.drop_nulls()[0]!r} could have the year first or "
            "last. Write the year in four digits, or set the type to 'day-first'."
        )


def _order_shown(
    cells: pl.Series, name: str, by_day: pl.Series, by_month: pl.Series
) -> bool | None:
    only_day = cells.filter(by_day.is_not_null() & by_month.is_null())
    only_month = cells.filter(by_month.is_not_null() & by_day.is_null())
    fewer, more = sorted([len(only_day), len(only_month)])
    if fewer > more / 20:
        raise HoldwaterError(
            f"{name!r} has dates with the day first ({only_day[0]!r}) and with the month "
            f"first ({only_month[0]!r}). Write them all one way, best year first (2024-01-31)."
        )
    return len(only_day) == more if more else None


def _likely_order(by_day: pl.Series, by_month: pl.Series, separator: str) -> bool | None:
    if separator == ".":
        return True  # nobody writes the month first between points
    # The first of every month for years is likelier than early January and nothing else.
    for day_first, dates in ((True, by_day.drop_nulls()), (False, by_month.drop_nulls())):
        months = dates.dt.month().n_unique()
        if (dates.dt.day() == 1).all() and months >= 4 and dates.dt.year().n_unique() > 1:
            return day_first
    return None


def _with_zone(
    column: Column, reading: _Reading, abbreviations: Mapping[str, str]
) -> tuple[Column, tuple[str, ...]]:
    if reading.offsets is None or not reading.offsets.count():
        return column, ()
    zone, misfits = fitting_zone(reading.wall, reading.offsets, abbreviations.values())
    fit = f"all but {counted(misfits, 'row')}" if misfits else "them"
    note = (
        f"Hours and days of {column.name!r} are those of the zone {zone}, whose offsets fit {fit}. "
        "A zone's name as the column's type sets another."
    )
    return replace(column, zone=zone), () if zone == "UTC" and not misfits else (note,)
