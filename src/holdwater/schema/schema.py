"""Column types: inferred once from the training table, then applied to every later one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, get_args

import polars as pl

from holdwater.errors import HoldwaterError, counted, did_you_mean, listed
from holdwater.io.column_names import find_column, match_columns
from holdwater.io.frames import table_from_memory
from holdwater.io.table import Table
from holdwater.schema.categories import parse_levels
from holdwater.schema.cells import NO_CELLS, Parsed
from holdwater.schema.column import Column, Kind
from holdwater.schema.dates import local_name, local_times, parse_dates
from holdwater.schema.decimals import Candidate, read_numbers
from holdwater.schema.inference import DECIMAL_TYPES, ORDER_TYPES, infer_columns
from holdwater.schema.numbers import plain_numbers, truths_as_numbers
from holdwater.stored import Stored

__all__ = ["Column", "Kind", "Schema", "Typed", "infer_schema", "local_times", "parse_value"]

_TYPES = (*get_args(Kind), *DECIMAL_TYPES, *ORDER_TYPES)
# So many cells of which none can be read are a wrong column, not a few slips.
_MANY_STRAYS = 10

Marks = str | float | Sequence[str | float] | Mapping[str, Any] | None


@dataclass(frozen=True)
class Typed:
    """Numbers as Float64, dates as naive Datetime, categories and text as String.

    A date column with a zone holds UTC instants and has a companion: see `local_times`.
    """

    frame: pl.DataFrame
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Schema(Stored):
    columns: tuple[Column, ...]

    def __post_init__(self) -> None:
        is_valid = all(isinstance(column, Column) for column in self.columns)
        if not is_valid or len(self._by_name) < len(self.columns):
            raise HoldwaterError("A schema needs columns with distinct names.")

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._by_name)

    def __getitem__(self, name: str) -> Column:
        return self._by_name.get(name) or self._by_name[find_column(name, self.names, "the table")]

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def select(self, names: Iterable[str]) -> "Schema":
        return Schema(tuple(self[name] for name in dict.fromkeys(names)))

    def apply(self, table: Table) -> Typed:
        """Type another table's cells. The frame has this schema's names, in its order."""
        raw = self._raw_columns(table)
        parsed: dict[str, Parsed] = {}
        numbers, words = [], []
        for column in self.columns:
            cells = raw[column.name]
            if column.kind == "number":
                numbers.append(Candidate(cells, column, plain_numbers(cells)))
            elif column.kind == "date":
                parsed[column.name] = parse_dates(cells, column, learn=False)
            else:
                words.append(column)
        for candidate, read in zip(numbers, read_numbers(numbers, table.separator), strict=True):
            parsed[read.column.name] = truths_as_numbers(read, candidate.cells)
        levels = parse_levels([raw[column.name] for column in words], words)
        for column, values in zip(words, levels, strict=True):
            parsed[column.name] = Parsed(column, values, NO_CELLS)
        if not parsed:
            return Typed(table.frame.drop(table.frame.columns))
        typed = _typed([parsed[name] for name in self._by_name], table)
        units = [_unit_note(c.column, parsed[c.column.name]) for c in numbers]
        return Typed(typed.frame, (*typed.notes, *filter(None, units)))

    def _raw_columns(self, table: Table) -> dict[str, pl.Series]:
        present = dict(zip(table.frame.columns, table.frame.get_columns(), strict=True))
        found = match_columns(self._by_name, present, table.name)
        if absent := [name for name in self._by_name if name not in found]:
            hint = did_you_mean(absent[0], set(present) - set(found.values()))
            advice = hint if hint.startswith("Did") else "Give every column that training used."
            noun = "column" if len(absent) == 1 else "columns"
            raise HoldwaterError(f"No {noun} {listed(absent, 10)} in {table.name}. {advice}")
        return {name: present[own] for name, own in found.items()}


def infer_schema(
    table: Table, types: Mapping[str, str] | None = None, na: Marks = None
) -> tuple[Schema, Typed]:
    """Decide every column's type from all of its cells, and type the table."""
    parsed = infer_columns(table, _named_types(types, table), _named_marks(na, table))
    return Schema(tuple(read.column for read in parsed)), _typed(parsed, table)


def parse_value(column: Column, value: object) -> float | str | datetime:
    """One value from an option, such as test="2012-01-01", as this column would hold it."""
    typed = Schema((column,)).apply(table_from_memory({column.name: [value]})).frame.item(0, 0)
    if typed is None:
        example = " such as '2012-01-31'" if column.kind == "date" else ""
        raise HoldwaterError(
            f"{value!r} is not a value of {column.name!r}. Give a {column.kind}{example}."
        )
    return typed


def _typed(parsed: list[Parsed], table: Table) -> Typed:
    values, local, notes = {}, {}, list[str]()
    for read in parsed:
        values[read.column.name] = read.values
        if read.local is not None:
            local[local_name(read.column.name)] = read.local
        notes += read.notes
        if len(read.strays):
            notes.append(_strays_note(read, table))
    return Typed(pl.DataFrame(values | local), tuple(notes))


def _strays_note(read: Parsed, table: Table) -> str:
    name, kind, count = read.column.name, read.column.kind, len(read.strays)
    shown = listed(read.strays.str.strip_chars().str.slice(0, 40).unique(maintain_order=True))
    if count >= _MANY_STRAYS and not read.values.count():
        raise HoldwaterError(
            f"{name!r} in {table.name} should hold {kind}s but has only cells such as {shown}. "
            "Check the column, or list them as missing marks with the na option."
        )
    return f"Read {counted(count, 'cell')} of {name!r} as missing, not being a {kind}: {shown}."


def _unit_note(trained: Column, found: Parsed) -> str | None:
    units = (found.column.unit, trained.unit)
    # A price may lose its sign on the way, but 12% may have become 0.12.
    if units[0] == units[1] or not (all(units) or "%" in units) or not found.values.count():
        return None
    here, there = (f"in {unit!r}" if unit else "bare" for unit in units)
    return (
        f"The numbers of {trained.name!r} are {here} here but were {there} in training. "
        "They are used as they stand."
    )


def _named_types(types: Mapping[str, str] | None, table: Table) -> dict[str, str]:
    if types is not None and not isinstance(types, Mapping):
        raise HoldwaterError("types maps column names to types, as in {'zip': 'category'}.")
    named = {}
    for name, given in (types or {}).items():
        kind = str(given).strip().lower().replace("_", "-")
        if kind not in _TYPES:
            raise HoldwaterError(f"{given!r} is not a column type. {did_you_mean(given, _TYPES)}")
        named[find_column(name, table.frame.columns, table.name)] = kind
    return named


def _named_marks(na: Marks, table: Table) -> dict[str, tuple[str, ...]]:
    def each(marks: Any) -> list[str]:
        is_many = isinstance(marks, Iterable) and not isinstance(marks, str)
        return [str(mark).strip() for mark in (marks if is_many else [marks]) if mark is not None]

    if isinstance(na, Mapping):
        pairs = [(name, mark) for name, marks in na.items() for mark in each(marks)]
    else:
        pairs = [(mark.rpartition("=")[0], mark) for mark in each(na)]
        pairs = [(name, mark[len(name) + 1 :].strip() if name else mark) for name, mark in pairs]
    names = table.frame.columns
    named: dict[str, tuple[str, ...]] = {}
    for name, mark in pairs:
        for own in names if name == "" else [find_column(name, names, table.name)]:
            named[own] = (*named.get(own, ()), mark)
    return named
