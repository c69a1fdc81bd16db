"""What the parsers of numbers, dates and categories share."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import polars as pl

from holdwater.io.missing_marks import BLANK_VALUES
from holdwater.schema.column import Column

# Below this many rows, a call into polars costs more than the work that it does.
FEW_ROWS = 64
NO_CELLS = pl.Series(dtype=pl.String)
_ROWS_WORTH_THREADS = 20_000
_GOLDEN_STEPS = np.arange(FEW_ROWS) * 0.6180339887 % 1
_In = TypeVar("_In")
_Out = TypeVar("_Out")


@dataclass(frozen=True)
class Parsed:
    """A column's typed values, and the format in which they were found."""

    column: Column
    values: pl.Series
    strays: pl.Series  # the cells that were neither values nor missing marks
    notes: tuple[str, ...] = ()
    local: pl.Series | None = None  # wall-clock times, where they differ from the values
    # What else the cells decided, for the other batches of their file to follow.
    scale: float = 1.0  # between percentages and fractions
    is_recoded: bool = False  # dates were written as numbers, or numbers as TRUE and FALSE
    abbreviations: Mapping[str, str] = field(default_factory=dict)  # the zone of each, such as CST


def each_column(work: Callable[[_In], _Out], columns: Sequence[_In], rows: int) -> list[_Out]:
    """`work` on every column: on polars' share of the cores if the columns are long."""
    if rows < _ROWS_WORTH_THREADS:
        return list(map(work, columns))
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, columns))


def without_marks(cells: pl.Series, marks: tuple[str, ...]) -> pl.Series:
    return cells.set(cells.str.strip_chars().is_in(marks), None) if marks else cells


def unread(cells: pl.Series, values: pl.Series) -> pl.Series:
    """The cells that gave no value although they are not missing marks."""
    if values.null_count() == cells.null_count():
        return NO_CELLS
    failed = cells.filter(values.is_null()).drop_nulls()
    return failed.filter(~failed.str.strip_chars().str.to_lowercase().is_in(BLANK_VALUES))


def positions_among(cells: pl.Series, distinct: pl.Series) -> pl.Series:
    """For each cell, the position of its twin among the distinct cells, which are in cell order."""
    numbers = pl.int_range(len(distinct), dtype=pl.UInt32, eager=True)
    return numbers if len(distinct) == len(cells) else cells.replace_strict(distinct, numbers)


def sample(cells: pl.Series) -> list[str]:
    """Filled cells from all over a column, at steps that no regular pattern of rows shares."""
    filled = cells.drop_nulls() if cells.has_nulls() else cells
    if len(filled) > FEW_ROWS:
        filled = filled[(_GOLDEN_STEPS * len(filled)).astype(np.uint32)]
    return filled.to_list()
