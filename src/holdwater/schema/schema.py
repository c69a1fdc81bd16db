"""Column types: inferred once from the training table, then applied to every later one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, get_args

import polars as pl

from holdwater.errors import HoldwaterError, did_you_mean, listed
from holdwater.io.column_names import find_column, match_columns
from holdwater.io.frames import table_from_memory
from holdwater.io.table import Table
from holdwater.schema.categories import parse_levels
from holdwater.schema.cells import Parsed
from holdwater.schema.column import Column, Kind
from holdwater.schema.dates import local_name, local_times, parse_dates
from holdwater.schema.decimals import Candidate, read_numbers
from holdwater.schema.durations import parse_durations
from holdwater.schema.inference import CASE_TYPES, DECIMAL_TYPES, ORDER_TYPES, infer_columns
from holdwater.schema.numbers import parse_numbers, plain_numbers, truths_as_numbers
from holdwater.schema.remarks import Remarks
from holdwater.schema.units import in_training_units, scaled
from holdwater.schema.zones import is_zone
from holdwater.stored import Stored

__all__ = ["Column", "Kind", "Schema", "Typed", "infer_schema", "local_times", "parse_value"]

_TYPES = (*get_args(Kind), *DECIMAL_TYPES, *ORDER_TYPES, *CASE_TYPES)
# So many cells of which none can be read are a wrong column, not a few slips.
_MANY_STRAYS = 10

Marks = str | float | Sequence[str | float] | Mapping[str, Any] | None


@dataclass(frozen=True)
class Typed:
    """Numbers as Float64, dates as naive Datetime, categories and text as String.

    A date column with a zone holds UTC instants and has a companion: see `local_times`.
    """

    frame: pl.DataFrame
    remarks: Remarks = field(default_factory=Remarks)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.remarks.notes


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
        raw = self.raw_columns(table)
        if not raw:
            return Typed(table.frame.drop(table.frame.columns))
        valued = [column for column in self.columns if column.kind in ("number", "date")]
        shown = {c.name: (table.evidence or {}).get(c.name, raw[c.name]) for c in valued}
        parsed = _read_values(valued, shown, table)
        _check_is_readable(parsed.values(), table)
        if table.evidence is not None:
            parsed = {c.name: _read_like(raw[c.name], c, parsed[c.name]) for c in valued}
        words = [column for column in self.columns if column.name not in parsed]
        for found in parse_levels([raw[column.name] for column in words], words):
            # Which spelling is the commonest here does not matter: levels are matched by key.
            parsed[found.column.name] = replace(found, notes=())
        return _typed([parsed[name] for name in self._by_name])

    def raw_columns(self, table: Table) -> dict[str, pl.Series]:
        present = dict(zip(table.frame.columns, table.frame.get_columns(), strict=True))
        found = match_columns(self._by_name, present, table.name)
        if len(found) < len(self.columns) and table.index is not None:
            present = table.index().to_dict() | present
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
    _check_is_readable(parsed, table)
    return Schema(tuple(read.column for read in parsed)), _typed(parsed)


def parse_value(column: Column, value: object) -> float | str | datetime:
    """One value from an option, such as test="2012-01-01", as this column would hold it."""
    typed = Schema((column,)).apply(table_from_memory({column.name: [value]})).frame.item(0, 0)
    if typed is None:
        example = " such as '2012-01-31'" if column.kind == "date" else ""
        raise HoldwaterError(
            f"{value!r} is not a value of {column.name!r}. Give a {column.kind}{example}."
        )
    return typed


def _read_values(
    columns: list[Column], raw: Mapping[str, pl.Series], table: Table
) -> dict[str, Parsed]:
    """Numbers and dates, in the style that their cells show, or else in that of training."""
    parsed, numbers = {}, []
    for column in columns:
        cells = raw[column.name]
        if column.kind == "date":
            parsed[column.name] = parse_dates(cells, column, learn=False)
        elif column.clock:
            parsed[column.name] = parse_durations(cells, column)
        else:
            numbers.append(Candidate(cells, column, plain_numbers(cells)))
    for candidate, read in zip(numbers, read_numbers(numbers, table.separator), strict=True):
        if len(read.strays) and not read.values.count():
            read = truths_as_numbers(read, candidate.cells)
        parsed[read.column.name] = in_training_units(read, candidate.column, table.is_sheet)
    return parsed


def _read_like(cells: pl.Series, column: Column, whole: Parsed) -> Parsed:
    """One batch of a column, with nothing left for its own cells to decide."""
    if column.kind == "date":
        read = parse_dates(cells, column, learn=False, like=whole)
    elif column.clock:
        read = parse_durations(cells, column)
    else:
        read = parse_numbers(cells, whole.column, plain_numbers(cells), insist=True)
        read = scaled(truths_as_numbers(read, cells) if whole.is_recoded else read, whole.scale)
    return replace(read, notes=whole.notes)


def _check_is_readable(parsed: Iterable[Parsed], table: Table) -> None:
    for read in parsed:
        if len(read.strays) >= _MANY_STRAYS and not read.values.count():
            shown = read.strays.str.strip_chars().str.slice(0, 40).unique(maintain_order=True)
            raise HoldwaterError(
                f"{read.column.name!r} in {table.name} should hold {read.column.kind}s but has "
                f"only cells such as {listed(shown)}. Check the column, or list them as missing "
                "marks with the na option."
            )


def _typed(parsed: list[Parsed]) -> Typed:
    values = {read.column.name: read.values for read in parsed}
    local = {local_name(read.column.name): read.local for read in parsed if read.local is not None}
    return Typed(pl.DataFrame(values | local), Remarks.of(parsed))


def _named_types(types: Mapping[str, str] | None, table: Table) -> dict[str, str]:
    if types is not None and not isinstance(types, Mapping):
        raise HoldwaterError("types maps column names to types, as in {'zip': 'category'}.")
    named = {}
    for name, given in (types or {}).items():
        kind = str(given).strip().lower().replace("_", "-")
        if is_zone(str(given).strip()):
            kind = str(given).strip()
        elif kind not in _TYPES:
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
