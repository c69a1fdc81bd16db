"""The apostrophe that keeps a spreadsheet from running a CSV cell as a formula."""

import polars as pl

_FORMULA = r"\s*[=+\-@]"
# A signed number or a row of dashes starts like a formula but runs nothing.
_HARMLESS = r"^\s*(?:[+\-]+|[+\-]\s?\p{Sc}?[\d.,\s]*\d\.?(?:[eE][+\-]?\d+)?\s?[%\p{Sc}]?)\s*$"


def guard(cells: pl.Expr) -> pl.Expr:
    runs = cells.str.contains("^" + _FORMULA) & ~cells.str.contains(_HARMLESS)
    return pl.when(runs).then("'" + cells).otherwise(cells).name.keep()


def unguard(cells: pl.Expr) -> pl.Expr:
    return cells.str.replace(f"^'({_FORMULA})", "${1}")
