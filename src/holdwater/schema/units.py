"""A later table's units against those of training: 12% is the same share as 0.12."""

from dataclasses import replace

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError
from holdwater.schema.cells import Parsed
from holdwater.schema.column import Column

# So many small numbers are fractions, not percentages that happen to be small.
_TELLING_ROWS = 10


def typical_size(values: pl.Series) -> float:
    """The median size of the values other than 0, rounded so far that it is no row's value."""
    sizes = np.abs(values.to_numpy()[:: len(values) // 1000 + 1])
    powers = np.log2(sizes[sizes > 0]).clip(-999, 999)
    return float(2 ** np.round(np.median(powers))) if len(powers) else 0.0


def in_training_units(found: Parsed, trained: Column, is_sheet: bool) -> Parsed:
    units = (found.column.unit, trained.unit)
    # A price may lose its sign on the way, but 12% may have become 0.12.
    if units[0] == units[1] or not (all(units) or "%" in units) or not found.values.count():
        return found
    scale = 1.0
    # Format 1 read a sheet's percentages as fractions, and kept no typical size.
    if units == ("%", "") and (0 < trained.typical <= 1 if trained.source else is_sheet):
        scale = 0.01
    elif units == ("", "%") and _are_fractions(found.values, trained):
        scale = 100.0
    here, there = (f"in {unit!r}" if unit else "bare" for unit in units)
    use = "They are used as they stand." if scale == 1 else "12% is taken to be 0.12."
    note = f"The numbers of {trained.name!r} are {here} here but were {there} in training. {use}"
    return scaled(replace(found, notes=(*found.notes, note)), scale)


def scaled(found: Parsed, scale: float) -> Parsed:
    if scale == 1:
        return found
    # Through text, so that 7% is exactly 0.07 and falls on the same side of every tree's split.
    distinct = found.values.drop_nulls().unique()
    exact = pl.Series([float(f"{value * scale:.15g}") for value in distinct], dtype=pl.Float64)
    return replace(found, values=found.values.replace(distinct, exact), scale=scale)


def _are_fractions(values: pl.Series, trained: Column) -> bool:
    if not 0 < typical_size(values) < trained.typical / 10:
        return False
    if (values != 0).sum() >= _TELLING_ROWS:
        return True
    if (values.abs() > 1).any():
        return False
    value = values.filter(values != 0)[0]
    raise HoldwaterError(
        f"{trained.name!r} held percentages in training, so {value:g} could mean {value:g}% or "
        f"{100 * value:g}%. Write it with the % sign."
    )
