"""Numbers as people write them: decimal commas, thousands marks, signs and units."""

import math
import re
from dataclasses import replace

import polars as pl

from holdwater.io.missing_marks import is_blank_value
from holdwater.io.table import as_text
from holdwater.schema.cells import FEW_ROWS, NO_CELLS, Parsed, unread, without_marks
from holdwater.schema.column import Column

_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR"
_PARTS = (
    r"^(?P<bound>[<>]=?|[≤≥])? ?"
    rf"(?P<open>[-+(])? ?(?P<before>{_CURRENCY})? ?(?P<sign>[-+(])?"
    r"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.])?)(?P<exponent>[eE][-+]?[0-9]+)?(?P<plus>\+)?"
    r"(?P<after> ?(?:%|\p{Sc}|°[CF]?)| \p{L}[\p{L}/0-9]{0,11}\.?)?(?P<close> ?[-)])?$"
)
_DIGITS = {
    ".": r"^(?:[0-9]*|[1-9][0-9]{0,2}(?:(?:,[0-9]{2})*|(?:[,' ][0-9]{3})*)[,' ][0-9]{3})"
    r"(?:\.[0-9]*)?$",
    ",": r"^(?:[0-9]*|[1-9][0-9]{0,2}(?:[.' ][0-9]{3})+)(?:,[0-9]*)?$",
}
_ROUGHLY_A_NUMBER = re.compile(
    r"\W*(?:[A-Z]{1,3}\W+)?\d[\d\s.,'\u2019]*(?:[eE][-+]?\d+)?(?:\W.{0,14})?"
)
_BOUND = r"^\s*[<>≤≥]|[0-9]\+"
# <0.3 is read this far below 0.3, as a share of it, so that it sorts and splits apart from it.
_PAST_BOUND = {"<": -0.001, ">": 0.001}
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def looks_like_number(cell: str) -> bool:
    return _ROUGHLY_A_NUMBER.fullmatch(cell.strip()) is not None


def plain_numbers(cells: pl.Series) -> pl.Series | None:
    """The values if every cell is a number as programs write them, or a missing mark."""
    if cells.dtype != pl.String:
        if cells.dtype == pl.Duration:
            return cells.dt.total_microseconds() / 1e6
        if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
            return cells.cast(pl.Float64)
        cells = as_text(cells)
    values = cells.cast(pl.Float64, strict=False)
    if values.null_count() == cells.null_count():
        return values
    if len(cells) <= FEW_ROWS:
        pairs = zip(cells.to_list(), values.to_list(), strict=True)
        failed = [cell for cell, value in pairs if value is None and cell is not None]
    else:
        rest = cells.filter(values.is_null()).drop_nulls()
        failed = rest.head(1).to_list()
        if is_blank_value(failed[0]):
            failed = rest.unique().head(FEW_ROWS).to_list()
    odd = next((cell for cell in failed if not is_blank_value(cell)), None)
    if odd is None and len(failed) < FEW_ROWS:
        return values
    if odd is not None and odd != odd.strip() and not cells.equals(bare := cells.str.strip_chars()):
        return plain_numbers(bare)
    return None


def decimal_evidence(cells: pl.Series) -> str | None:
    """The decimal mark if the cells show it, '?' if all are like 1,234 or 1.234, else None."""
    if cells.dtype != pl.String:
        return None
    text = pl.first()
    votes = {
        mark: text.str.contains(
            # A mark is decimal unless it could be grouping thousands; a repeated one groups them.
            rf"^[^0-9.,]*(?:[0-9]*{me}(?:[0-9]{{1,2}}|[0-9]{{4,}})|(?:0?|[0-9]{{4,}}){me}[0-9]+"
            rf"|[0-9]{{1,3}}(?:[{other}'\s][0-9]{{2,3}})+{me}[0-9]+|[0-9]{{1,3}}(?:{other}[0-9]{{3}}){{2,}})"
            r"(?:[eE][-+]?[0-9]+)?[^0-9.,]*$"
        ).sum()
        for mark, me, other in ((".", r"\.", ","), (",", ",", r"\."))
    }
    unclear = text.str.contains(r"[0-9][.,][0-9]{3}").any()
    for some in (cells.head(1000), cells):
        points, commas, is_unclear = (
            some.to_frame().select(a=votes["."], b=votes[","], c=unclear).row(0)
        )
        if abs(points - commas) > 20 or len(some) == len(cells):
            break
    if points or commas:
        return "." if points >= commas else ","
    return "?" if is_unclear else None


def parse_numbers(
    cells: pl.Series, column: Column, plain: pl.Series | None = None, insist: bool = False
) -> Parsed:
    """Read cells with the column's decimal mark. `plain` is what `plain_numbers` gave.

    To `insist` is to take no other unit than the column's.
    """
    if plain is not None and (column.decimal == "." or cells.dtype != pl.String):
        found = replace(column, unit="", censored=0) if column.unit or column.censored else column
        return Parsed(found, _finished(plain, column), NO_CELLS)
    cells = without_marks(as_text(cells), column.na)
    simple = cells
    if column.decimal == ",":
        simple = cells.str.replace_many([".", ","], ["x", "."])
    values = simple.cast(pl.Float64, strict=False)
    rest, unit, censored = unread(cells, values), "", 0
    if len(rest):
        distinct = rest.unique()
        read, unit = _read_written(distinct, column, values.count() > len(rest) / 9, insist)
        bounds = distinct.filter(distinct.str.contains(_BOUND) & read.is_not_null())
        censored = int(rest.is_in(bounds.implode()).sum())
        values = values.fill_null(
            cells.replace_strict(distinct, read, default=None, return_dtype=pl.Float64)
        )
    found = replace(column, unit=unit, censored=censored)
    return Parsed(found, _finished(values, column), unread(cells, values))


def _read_written(
    cells: pl.Series, column: Column, bare: bool, insist: bool
) -> tuple[pl.Series, str]:
    """Values and their unit. If many cells are `bare`, a word is no unit: '2 million'."""
    tidy = pl.first().str.normalize("NFKC").str.strip_chars()
    tidy = tidy.str.replace_many(["\u2212", "\u2013", "\u2019"], ["-", "-", "'"])
    parts = cells.to_frame().select(tidy.str.extract_groups(_PARTS).struct.unnest())
    signs = pl.concat_str("open", "sign", "close", ignore_nulls=True).str.replace(" ", "")
    # A cell that only the other decimal mark can explain was typed by someone else.
    digits = pl.coalesce(_digits(mark) for mark in (column.decimal, *set(".,") - {column.decimal}))
    size = (digits + pl.col("exponent").fill_null("")).cast(pl.Float64, strict=False)
    sign = signs.replace_strict({"": 1, "+": 1, "-": -1, "()": -1}, default=None)
    past = pl.col("bound").replace_strict(_PAST_BOUND, default=0.0)
    values, units = parts.select(
        value=size * sign + past * size.replace(0, 1),
        unit=pl.concat_str("before", "after", ignore_nulls=True).str.strip_chars(),
    )
    found = units.filter(values.is_not_null() & (units != ""))
    unit = found.mode().sort()[0] if len(found) else ""
    if insist or (column.unit and unit[:1].isalpha()):
        unit = column.unit
    elif bare and unit[:1].isalpha() and unit[-1] != "$":
        unit = ""
    return values.set(~units.is_in(["", unit]), None), unit


def _digits(decimal: str) -> pl.Expr:
    written = pl.col("digits")
    plain = written.str.replace_all(f"[^0-9{decimal}]", "").str.replace(",", ".")
    return pl.when(written.str.contains(_DIGITS[decimal])).then(plain)


def truths_as_numbers(parsed: Parsed, cells: pl.Series) -> Parsed:
    """A column of 0 and 1 may come back from a spreadsheet as FALSE and TRUE."""
    cells = as_text(cells)
    values = cells.str.strip_chars().str.to_lowercase().replace_strict(_TRUTHS, default=None)
    values = values.cast(pl.Float64)
    return replace(parsed, values=values, strays=unread(cells, values), is_recoded=True)


def _finished(values: pl.Series, column: Column) -> pl.Series:
    if not math.isfinite(values.sum()):
        values = values.set(~values.is_finite().fill_null(True), None)
    if column.na:
        marks = pl.Series(column.na).cast(pl.Float64, strict=False).drop_nulls()
        values = values.set(values.is_in(marks.implode()).fill_null(False), None)
    return values


def read_loosely(cells: pl.Series) -> pl.Series:
    """The numbers in a column about which nothing else is known."""
    decimal = "," if decimal_evidence(cells) == "," else "."
    return parse_numbers(cells, Column(cells.name, "number", decimal=decimal)).values
