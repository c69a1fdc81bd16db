"""Deciding each column's type from all of its cells."""

import re
from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from holdwater.errors import with_examples
from holdwater.io.missing_marks import is_blank_value
from holdwater.io.table import Table, as_text
from holdwater.schema.categories import describe_category, is_free_text, parse_levels
from holdwater.schema.cells import Parsed, each_column, sample
from holdwater.schema.column import Column
from holdwater.schema.dates import mostly_dates, parse_dates
from holdwater.schema.decimals import Candidate, learn_numbers
from holdwater.schema.durations import are_times_of_day, mostly_durations, parse_durations
from holdwater.schema.numbers import looks_like_number, plain_numbers
from holdwater.schema.units import typical_size
from holdwater.schema.zones import is_zone

DECIMAL_TYPES = {"decimal-point": ".", "decimal-comma": ","}
ORDER_TYPES = {"day-first": True, "month-first": False}
CASE_TYPES = ("case-sensitive", "case-insensitive")
_DATE_NAME = re.compile(r"(?i)(?<!candi)(?<!up)(?<!vali)(?<!man)date$|^date(?![a-z])|^datum$")
_EVENT_NAME = re.compile(r"(?i)^(day|when|time|timestamp|month|sold|created|ordered)$|[_ ](on|at)$")


def infer_columns(
    table: Table, types: Mapping[str, str], na: Mapping[str, tuple[str, ...]]
) -> list[Parsed]:
    """`types` and `na` are keyed by the table's own names."""
    raw, rows = table.frame.get_columns(), table.frame.height
    looks = each_column(lambda c: _first_look(c, types.get(c.name), na.get(c.name, ())), raw, rows)
    given = {name: DECIMAL_TYPES[kind] for name, kind in types.items() if kind in DECIMAL_TYPES}
    candidates = [look for look in looks if isinstance(look, Candidate)]
    numbers = learn_numbers(candidates, given, table.separator)
    tried = {p.column.name: p for p in [*looks, *numbers] if isinstance(p, Parsed)}

    def decide(cells: pl.Series) -> Parsed | Column:
        kind, found = types.get(cells.name), tried.get(cells.name)
        if found is not None and kind is None:
            found = _if_convincing(cells, found)
        return found or _words_column(cells, kind, na.get(cells.name, ()))

    decided = each_column(decide, raw, rows)
    parsed = {found.column.name: found for found in decided if isinstance(found, Parsed)}
    words = [found for found in decided if isinstance(found, Column)]
    undecided = {column.name for column in words if types.get(column.name) not in CASE_TYPES}
    for found in parse_levels([table.frame[column.name] for column in words], words, undecided):
        name = found.column.name
        notes = _near_miss_notes(tried[name]) if name in tried else ()
        parsed[name] = replace(found, notes=(*notes, *found.notes))
    source = "semicolons" if table.separator == ";" else "other"
    return [_remembering(parsed[cells.name], source) for cells in raw]


def _remembering(found: Parsed, source: str) -> Parsed:
    is_number = found.column.kind == "number"
    typical = typical_size(found.values) if is_number else 0.0
    return replace(found, column=replace(found.column, source=source, typical=typical))


def _if_convincing(cells: pl.Series, found: Parsed) -> Parsed | None:
    if found.column.kind == "date" or found.column.clock:
        return found if found.strays.is_empty() or _has_few_strays(found) else None
    if found.column.censored and _is_short_scale(found):
        return None
    if _has_few_strays(found) and not _is_code(cells, found.values):
        return _as_dates_if_named_so(cells, found)
    return None


def _is_short_scale(found: Parsed) -> bool:
    """Bounds alone, or beside a few whole numbers, are levels: 1, 2, 3, '4+'."""
    values, bounds = found.values.drop_nulls(), found.column.censored
    return values.n_unique() <= 10 and (values % 1 != 0).sum() <= bounds


def _first_look(
    cells: pl.Series, kind: str | None, na: tuple[str, ...]
) -> Parsed | Candidate | None:
    """Dates are read here; numbers wait for the table's decimal mark; None is for words."""
    number, date = Column(cells.name, "number", na), Column(cells.name, "date", na)
    if kind in (None, "number") and (
        cells.dtype in (pl.Duration, pl.Time) or are_times_of_day(cells)
    ):
        return parse_durations(cells, number)
    if (
        kind == "number"
        and cells.dtype == pl.String
        and mostly_durations(_filled_sample(cells, na))
    ):
        return parse_durations(cells, number)
    if kind is not None and is_zone(kind):
        return parse_dates(cells, replace(date, zone=kind), learn=True)
    if kind == "number" or kind in DECIMAL_TYPES:
        return Candidate(cells, number, plain_numbers(cells))
    if (
        kind == "date"
        or kind in ORDER_TYPES
        or (not kind and cells.dtype in (pl.Date, pl.Datetime))
    ):
        date = replace(date, day_first=ORDER_TYPES.get(kind or ""))
        return parse_dates(cells, date, learn=True, insist=kind in ORDER_TYPES)
    if kind is None and cells.dtype.is_numeric():
        return Candidate(cells, number, plain_numbers(cells))
    if kind is not None or cells.dtype != pl.String:
        return None
    # A sample can only rule a type out. Whatever it lets through is judged on every cell.
    if cells.head(8).cast(pl.Float64, strict=False).count() == 8:
        return Candidate(cells, number, plain_numbers(cells))
    some = _filled_sample(cells, na)
    if mostly_durations(some):
        return parse_durations(cells, number)
    if mostly_dates(some):
        return parse_dates(cells, date, learn=True)
    if 2 * sum(map(looks_like_number, some)) > len(some):
        return Candidate(cells, number, plain_numbers(cells))
    return None


def _filled_sample(cells: pl.Series, na: tuple[str, ...]) -> list[str]:
    def filled(texts: list[str]) -> list[str]:
        return [text for text in texts if not is_blank_value(text) and text.strip() not in na]

    some = filled(sample(cells))
    return some if len(some) >= 16 else filled(sample(cells.unique(maintain_order=True)))


def _has_few_strays(parsed: Parsed) -> bool:
    read, strays = parsed.values.count(), len(parsed.strays)
    if strays <= 2:
        return read > 0 and read >= 3 * strays
    # Beside a handful of numbers, a word that recurs is a level: 1, 2, 3, 'more'.
    values, words = parsed.values.n_unique(), parsed.strays.n_unique()
    if parsed.values.drop_nulls().n_unique() == 1:
        return False  # the words are all that the column has to say: 0, 'a', 'b'
    if values <= 10 and words < strays / 2:
        return strays <= read * 0.005
    # Beside many, it is someone's own missing mark, such as 'not measured'.
    return strays <= read * (1 if words <= 3 and values > 20 else 0.05)


def _near_miss_notes(parsed: Parsed) -> tuple[str, ...]:
    name, kind, strays = parsed.column.name, parsed.column.kind, parsed.strays
    if not 0 < 4 * len(strays) <= parsed.values.count() or parsed.values.n_unique() <= 10:
        return ()
    note = (
        f"Read {name!r} as words, because {len(strays):,} of its cells are not {kind}s. "
        f"The type {kind!r} would make those missing."
    )
    return (with_examples(note, strays.unique(maintain_order=True).head(3)),)


def _is_code(cells: pl.Series, values: pl.Series) -> bool:
    """Digits that are names: with leading zeros, or too long for a float to tell apart."""
    low, high = values.min(), values.max()
    assert isinstance(low, float) and isinstance(high, float)
    if cells.dtype != pl.String:
        return cells.dtype.is_integer() and max(-low, high) > 2**53 - 1
    some = [cell for cell in cells.head(8).to_list() if cell]
    if any("." in cell.removesuffix(".0") for cell in some):
        return False
    if max(-low, high) > 2**53 - 1 and cells.str.contains(r"^\s*-?[0-9]{16,}\s*$").any():
        return True
    bare = cells if some and some[0] == some[0].strip() else cells.str.strip_chars()
    zeros = bare.filter((bare < "1") & (values >= 1))
    return len(zeros) > 0 and zeros.str.contains(r"^0[0-9]+\s*$").any() and (values % 1 == 0).all()


def _as_dates_if_named_so(cells: pl.Series, numbers: Parsed) -> Parsed:
    """20240131 and a spreadsheet's 45322 are dates only on the word of the column's name."""
    values = numbers.values
    # A vaguer name will do if every value is a day between 2000 and 2040.
    hinted = _EVENT_NAME.search(cells.name) and values.is_between(36_526, 51_136).all()
    if not (hinted or _DATE_NAME.search(cells.name)):
        return numbers
    is_serial = values.is_between(20_000, 60_000).all()
    if not (is_serial or values.is_between(18_000_101, 22_001_231).all()):
        return numbers
    dates = parse_dates(values, replace(numbers.column, kind="date"), learn=True)
    if dates.values.count() < values.count():
        return numbers
    note = f"Read {cells.name!r} as a spreadsheet's day numbers; the type 'number' says otherwise."
    return replace(dates, strays=numbers.strays, notes=(note,) if is_serial else ())


def _words_column(cells: pl.Series, kind: str | None, na: tuple[str, ...]) -> Column:
    if kind == "text" or (not kind and cells.dtype == pl.String and is_free_text(cells)):
        return Column(cells.name, "text", na)
    column = Column(cells.name, "category", na, case_sensitive=kind == "case-sensitive")
    return describe_category(as_text(cells), column)
