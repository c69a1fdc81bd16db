"""Deciding each column's decimal mark, where 1,234 and 1.234 could be read two ways."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from holdwater.errors import HoldwaterError, with_examples
from holdwater.schema.cells import Parsed
from holdwater.schema.column import Column
from holdwater.schema.numbers import decimal_evidence, parse_numbers


@dataclass(frozen=True)
class Candidate:
    """A column to be read as numbers, and what `plain_numbers` made of it."""

    cells: pl.Series
    column: Column
    plain: pl.Series | None


def _evidence(candidates: Sequence[Candidate], commas_expected: bool) -> dict[str, str | None]:
    """By column name. Plain numbers raise no question until some column may have commas."""
    found = {c.column.name: decimal_evidence(c.cells) for c in candidates if c.plain is None}
    if {",", "?"} & set(found.values()) or commas_expected:
        found |= {
            c.column.name: decimal_evidence(c.cells) for c in candidates if c.plain is not None
        }
    return found


def _with_decimal(candidate: Candidate, decimal: str) -> Parsed:
    column = candidate.column
    column = column if column.decimal == decimal else replace(column, decimal=decimal)
    return parse_numbers(candidate.cells, column, candidate.plain)


def learn_numbers(
    candidates: Sequence[Candidate], given: Mapping[str, str], separator: str | None
) -> list[Parsed]:
    """A column's own cells decide; failing that, the other columns, then the separator."""
    evidence = _evidence(candidates, separator == ";" or "," in given.values()) | dict(given)
    shown = {mark for mark in evidence.values() if mark in (".", ",")}
    parsed = []
    for candidate in candidates:
        name = candidate.column.name
        own = evidence.get(name)
        if own in (".", ","):
            parsed.append(_with_decimal(candidate, str(own)))
        elif len(shown) == 1:
            parsed.append(_with_decimal(candidate, next(iter(shown))))
        else:
            parsed.append(_with_decimal(candidate, "."))
            if own == "?" and 2 * parsed[-1].values.count() > candidate.cells.count():
                parsed[-1] = _unsettled(parsed[-1], candidate.cells, separator)
    return parsed


def _unsettled(parsed: Parsed, cells: pl.Series, separator: str | None) -> Parsed:
    """Nothing in the table says what 1,234 means. Semicolons suggest decimal commas, so ask."""
    name = parsed.column.name
    unclear = cells.filter(cells.str.contains("[.,]" if separator == ";" else ","))
    if unclear.is_empty() or separator == ",":
        return parsed
    if separator == ";":
        raise HoldwaterError(
            f"In {name!r}, the mark in {unclear[0]!r} could set off decimals or thousands. Write "
            "the numbers without thousands marks and with commas between the columns or, when "
            "fitting, set the type to 'decimal-comma' or 'decimal-point' with the types option."
        )
    note = f"Read commas in {name!r} as thousands marks; the type 'decimal-comma' says otherwise."
    return replace(parsed, notes=(with_examples(note, unclear.head(1)),))


def read_numbers(candidates: Sequence[Candidate], separator: str | None) -> list[Parsed]:
    """A column's own cells decide; failing that, the training table's style, unless other
    columns show that this table has the other one."""
    expected = separator == ";" or any(c.column.decimal == "," for c in candidates)
    evidence = _evidence(candidates, expected)
    is_shown = bool({".", ","} & set(evidence.values()))
    changed = {
        mark
        for c in candidates
        if (mark := evidence.get(c.column.name)) in (".", ",") and mark != c.column.decimal
    }
    parsed = []
    for candidate in candidates:
        decimal = evidence.get(candidate.column.name)
        if decimal not in (".", ","):
            decimal = next(iter(changed)) if len(changed) == 1 else candidate.column.decimal
            if candidate.plain is not None and separator == "," and "," not in evidence.values():
                decimal = "."
        parsed.append(_with_decimal(candidate, str(decimal)))
        # The style of a table saved another way says nothing about this one.
        is_restyled = separator == ";" and candidate.column.source == "other" and decimal == "."
        if is_restyled and evidence.get(candidate.column.name) == "?" and not is_shown:
            _unsettled(parsed[-1], candidate.cells, separator)
    return parsed
