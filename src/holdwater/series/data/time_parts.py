"""A time that is spread over columns, such as a date and an hour, or a year and a month."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from holdwater.errors import HoldwaterError, listed
from holdwater.io.column_names import match_columns
from holdwater.io.table import Table
from holdwater.schema.schema import Schema, local_times
from holdwater.series.data.grid import DAY, MINUTE, SECOND
from holdwater.stored import Stored

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Each part's least and greatest number. Values alone cannot tell a month from a shop's number, so
# a part is found unprompted only under a name like these.
PARTS = {
    "year": (1_000, 9_999, r"y(ea)?r|yyyy|jahr|ann[eé]e|a[ñn]o"),
    "quarter": (1, 4, r"q(tr|uarter|uartal)?|trimestre"),
    "month": (1, 12, r"mo(n|nth|nat|is)?|mnth|mes"),
    "week": (1, 53, r"w(ee)?k|kw|woche|semaine|semana"),
    "day": (1, 366, r"day|doy|tag|jour|d[ií]a"),
    "hour": (0, 96, r"h(ou)?r|stunde|heure|hora"),
    "minute": (0, 59, r"min(ute)?"),
}
# Whether the rows repeat a time made of the first columns, once series are told apart without
# the second ones.
Repeats = Callable[[Sequence[str], Sequence[str]], bool]


@dataclass(frozen=True)
class TimeParts(Stored):
    # Of the column that they make.
    name: str
    # By part: one of PARTS, a "date", or a "clock" such as 09:30.
    columns: dict[str, str]
    schema: Schema
    # A day's hours may be counted from 1, or be halves or quarters of one.
    first_hour: int = 0
    hours_a_day: int = 24

    @property
    def note(self) -> str:
        counted = f" Its {self.columns.get('hour')!r} 1 starts at midnight." * self.first_hour
        return f"The time {self.name!r} is put together from {listed(self.schema.names)}.{counted}"

    def joined(self, table: Table) -> Table:
        """The table with one column of time in place of the parts, unless it has that already."""
        found = match_columns(self.schema.names, table.frame.columns, table.name)
        if len(found) < len(self.columns) and self._is_joined(table):
            return table
        typed = self.schema.apply(table).frame
        try:
            time = self._times(typed).alias(self.name)
        except pl.exceptions.ComputeError:
            raise HoldwaterError(
                f"In {table.name}, {listed(self.schema.names)} make a date that no calendar has. "
                "Correct those rows."
            ) from None
        return replace(table, frame=table.frame.drop(found.values()).with_columns(time))

    def _is_joined(self, table: Table) -> bool:
        return bool(match_columns([self.name], table.frame.columns, table.name))

    def _times(self, typed: pl.DataFrame) -> pl.Series:
        part: dict[str, Any] = {
            kind: pl.lit(_numbers(typed[n])) for kind, n in self.columns.items() if kind != "date"
        }
        if "date" in self.columns:
            days = pl.lit(local_times(typed, self.columns["date"]))
        elif "week" in part:
            # The first week of a year is the one that has the 4th of January.
            first = pl.date(part["year"], 1, 4).dt.truncate("1w")
            days = first + pl.duration(weeks=part["week"] - 1)
        elif "month" in part:
            days = pl.date(part["year"], part["month"], part.get("day", 1))
        else:
            month = 3 * part["quarter"] - 2 if "quarter" in part else 1
            days = pl.date(part["year"], month, 1) + pl.duration(days=part.get("day", 1) - 1)
        if not {"hour", "clock"} & part.keys():
            return pl.select(days.cast(pl.Date)).to_series()
        hours = part.get("hour", self.first_hour) - self.first_hour
        within = hours * (DAY // self.hours_a_day) + part.get("minute", 0) * MINUTE
        within = pl.duration(microseconds=within + part.get("clock", 0) * SECOND)
        return pl.select(days.cast(pl.Datetime("us")) + within).to_series()


def _numbers(cells: pl.Series) -> pl.Series:
    """Names of months, and labels such as Q3, as their numbers."""
    if cells.dtype != pl.String:
        return cells.cast(pl.Int64, strict=False)
    months = cells.str.to_lowercase().str.slice(0, 3)
    named = months.replace_strict(MONTHS, range(1, 13), default=None, return_dtype=pl.Int64)
    return named.fill_null(cells.str.extract(r"^\D{0,7}(\d{1,4})$").cast(pl.Int64))


def _fits(part: str, schema: Schema, cells: pl.Series) -> bool:
    column = schema[cells.name]
    if part == "date" or column.kind in ("date", "text"):
        return part == "date" and column.kind == "date"
    cells = cells.drop_nulls().unique()
    numbers = _numbers(cells)
    if not len(cells) or numbers.null_count() or (part == "clock") != bool(column.clock):
        return False
    least, most = (0, DAY // SECOND) if part == "clock" else PARTS[part][:2]
    return bool(numbers.is_between(least, most).all()) and (
        cells.dtype == pl.String or bool((cells == numbers).all())
    )


def _is_named(part: str, name: str) -> bool:
    """By its first word, as in "hour_ending", or its last, as in "FiscalYear"."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    ends = words[:1] if "of" in words else words[:1] + words[-1:]
    weekday = part == "day" and "week" in words
    return not weekday and any(re.fullmatch(PARTS[part][2], word) for word in ends)


def named_parts(schema: Schema, frame: pl.DataFrame, names: Sequence[str]) -> TimeParts:
    """The columns that the user listed. Those that no name explains go from coarse to fine."""
    columns: dict[str, str] = {}
    unexplained = []
    for name in names:
        plain = ["date", "clock", *(part for part in PARTS if _is_named(part, name))]
        part = next((p for p in plain if p not in columns and _fits(p, schema, frame[name])), None)
        if part:
            columns[part] = name
        else:
            unexplained.append(name)
    for name in unexplained:
        if "date" in columns or "day" in columns:
            possible = ["hour", "minute"]
        elif "month" in columns:
            possible = ["year", "day"]
        else:
            possible = ["year", "quarter", "month", "week", "day"]
        fitting = (p for p in possible if p not in columns and _fits(p, schema, frame[name]))
        columns[next(fitting, "")] = name
    days = columns.keys() - {"hour", "minute", "clock"}
    dated = days in ({"date"}, {"year", "day"}, {"year", "month", "day"})
    coarse = len(columns) == 2 and any(days == {"year", p} for p in ("quarter", "month", "week"))
    if not (dated or coarse) or ("minute" in columns and "hour" not in columns):
        raise HoldwaterError(
            f"{listed(names)} do not make a time. Give a date and an hour or a time of day; or a "
            "year and a quarter, a month, a week, or a month and a day."
        )
    return _parts(schema, frame, columns)


def find_parts(
    schema: Schema, frame: pl.DataFrame, given: str | None, repeats: Repeats
) -> TimeParts | None:
    """A date or a year, with finer parts for as long as its times repeat without them."""

    def column(part: str) -> str | None:
        names = [n for n in schema.names if part not in PARTS or _is_named(part, n)]
        found = [name for name in names if _fits(part, schema, frame[name])]
        found = [given] if given in found else found
        return found[0] if len(found) == 1 else None

    columns: dict[str, str] = {}
    if date := column("date"):
        finer = ["clock"] if column("clock") else ["hour", "minute"]
        columns["date"] = date
    elif year := column("year"):
        periods = [part for part in ("week", "month", "quarter") if column(part)]
        finer = ["month", "day"] if column("month") and column("day") else periods[:1] or ["day"]
        finer += (["clock"] if column("clock") else ["hour", "minute"]) * ("day" in finer)
        columns["year"] = year
    if not columns or given not in (None, *columns.values()):
        return None
    found = {part: name for part in finer if (name := column(part))}
    for part in finer:
        if part not in found or not repeats([*columns.values()], [*found.values()]):
            break
        columns[part] = found[part]
    return _parts(schema, frame, columns) if len(columns) > 1 else None


def _parts(schema: Schema, frame: pl.DataFrame, columns: dict[str, str]) -> TimeParts:
    name = columns.get("date", "time" if {"hour", "clock"} & columns.keys() else "date")
    while name in frame.columns and name not in columns.values():
        name += "_"
    parts = TimeParts(name, columns, schema.select(columns.values()))
    if "hour" not in columns:
        return parts
    hours = _numbers(frame[columns["hour"]]).drop_nulls().to_numpy()
    count = next(each for each in (24, 48, 96) if hours.max() <= each)
    return replace(
        parts, first_hour=int(hours.min() > 0 and hours.max() == count), hours_a_day=count
    )
