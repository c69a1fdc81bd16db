"""Reading `test`, `valid` and `gap`, each of which has several spellings."""

import re
from dataclasses import dataclass
from datetime import date
from numbers import Real
from os import PathLike
from os.path import exists
from typing import Any

import numpy as np
import polars as pl

from holdwater.checks.dataset import column_values
from holdwater.errors import HoldwaterError
from holdwater.options.parsing import seconds
from holdwater.schema.schema import Column, parse_value

FILE_NAME = re.compile(r"\.[a-z]\w{0,7}$|[/\\][^\d\s/\\][^/\\]*$", re.IGNORECASE)


@dataclass(frozen=True)
class Boundary:
    """The first time held out, and its column if the user wrote `column>=value`."""

    value: Any
    column: str | None = None

    def on(self, column: Column) -> float:
        if self.column is None and column.kind != "date":
            raise HoldwaterError(
                f"{column.name!r} holds numbers, not dates. Write the cut as "
                f"'{column.name}>=VALUE'."
            )
        return float(column_values(pl.Series([parse_value(column, self.value)]))[0])


@dataclass(frozen=True, eq=False)
class SecondTable:
    """Another table."""

    data: Any


def parse_cut(option: str, value: Any) -> float | Boundary | SecondTable | None:
    if isinstance(value, str) and re.fullmatch(r"\s*[-+]?(\d+\.?\d*|\.\d+)\s*", value):
        value = float(value)
    if value is None:
        return None
    if isinstance(value, Real):
        return _fraction(option, float(value))
    if isinstance(value, date | np.datetime64):
        return Boundary(value if isinstance(value, date) else str(value))
    if isinstance(value, PathLike) or not isinstance(value, str):
        return SecondTable(value)
    if match := re.fullmatch(r"\s*(.+?)\s*>=\s*(.+?)\s*", value):
        return Boundary(match[2], match[1])
    if value.strip().endswith("%") or ">" in value or "<" in value:
        raise HoldwaterError(
            f"Write {option} as a fraction (0.2), a date (2012-01-01) or the first time held out "
            f"(time>=1000), not {value!r}."
        )
    is_file = FILE_NAME.search(value) or not re.search(r"\d", value) or names_a_file(value)
    return SecondTable(value) if is_file else Boundary(value)


def names_a_file(value: Any) -> bool:
    return isinstance(value, str) and exists(value)  # noqa: PTH110  It never raises.


def _fraction(option: str, value: float) -> float:
    if 0 <= value < 1:
        return value
    if not 1 <= value < np.inf:
        raise HoldwaterError(f"{option}={value:g} is not a share between 0 and 1.")
    shown = f"{value:.15g}"
    first = f"{option}={value / 100:g} for {shown}% of the rows"
    if value >= 100:
        first = f"{option}='{shown}-01-01' for a date"
    raise HoldwaterError(
        f"{option}={shown} could mean two things. Write {first}, or {option}='time>={shown}' for "
        "a numeric clock. A share of the rows is written like 0.2."
    )


def parse_gap(value: Any, column: Column, times: np.ndarray) -> float:
    """In the units of `times`. A bare number counts steps of the clock."""
    if value is None:
        return 0.0
    if re.fullmatch(r"\s*\d+\.?\d*\s*", str(value)):
        steps = np.diff(np.unique(times[~np.isnan(times)]))
        usual = np.median(steps) if column.kind == "date" and len(steps) else 1
        return float(value) * float(usual)
    if column.kind != "date":
        raise HoldwaterError(f"{column.name!r} holds numbers, so gap is a number, not {value!r}.")
    if re.fullmatch(r"\s*[\d.]+\s*m\s*", str(value), re.IGNORECASE):
        raise HoldwaterError(
            f"gap={value!r} could mean two things. Write minutes as '30min', months as '90d'."
        )
    return seconds("gap", value) * 1e6
