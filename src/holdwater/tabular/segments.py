"""Dividing rows by some columns: by their levels, by bands of numbers or by periods of dates."""

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError, listed
from holdwater.explain.holdout_predictions import quantile_bins
from holdwater.io.column_names import match_columns
from holdwater.io.table import Table
from holdwater.schema.levels import level_keys
from holdwater.schema.schema import Schema, infer_schema, local_times

# A column with no more values than this is not banded.
MOST_VALUES = 24
BANDS = 5
# From fine to coarse, with how each is written.
PERIODS = {
    "1m": "%Y-%m-%d %H:%M",
    "1h": "%Y-%m-%d %H:00",
    "1d": "%Y-%m-%d",
    "1w": "%G-W%V",
    "1mo": "%Y-%m",
    "1q": "%Y-Q%q",
    "1y": "%Y",
}


def segments_of(
    cells: pl.DataFrame, schema: Schema, most: int
) -> tuple[pl.DataFrame, list[np.ndarray]]:
    """A row of labels for each combination that occurs, in order, and the positions of its rows.

    `cells` are as written, and `schema` has the types of those columns that the model knows.
    """
    parts = [_divided(column, schema) for column in cells]
    keys, labels = ([f"{kind} {at}" for at in range(len(parts))] for kind in ("key", "label"))
    columns = dict(
        zip(
            [*keys, *labels],
            (each for side in zip(*parts, strict=True) for each in side),
            strict=True,
        )
    )
    groups = (
        pl.DataFrame(columns)
        .with_row_index("rows")
        .group_by(keys)
        .agg(pl.col(labels).first(), "rows")
        .sort(keys, nulls_last=True)
    )
    if groups.height > most:
        verb = "has" if cells.width == 1 else "together have"
        raise HoldwaterError(
            f"{listed(cells.columns)} {verb} {groups.height:,} values; by takes at most {most:,}."
        )
    named = groups.select(labels).rename(dict(zip(labels, cells.columns, strict=True)))
    return named, [each.to_numpy() for each in groups["rows"]]


def _divided(cells: pl.Series, schema: Schema) -> tuple[pl.Series, pl.Series]:
    """For each row, a key to group and sort by, and the label to show."""
    table = Table(cells.to_frame(), "the table")
    own = [name for name in schema.names if match_columns([name], [cells.name], table.name)]
    schema = schema.select(own[:1]) if own else infer_schema(table)[0]
    typed = schema.apply(table).frame
    values = typed.to_series()
    if cells.dtype == pl.String:
        cells = cells.str.strip_chars()
    if values.dtype == pl.String:
        if cells.dtype != pl.String:
            return cells, cells
        return level_keys(values, schema.columns[0].case_sensitive), cells.set(
            values.is_null(), None
        )
    if values.n_unique() <= MOST_VALUES:
        return values, cells.set(values.is_null(), None) if values.has_nulls() else cells
    if values.dtype.is_temporal():
        return _periods(local_times(typed, values.name))
    return _bands(values)


def _periods(times: pl.Series) -> tuple[pl.Series, pl.Series]:
    for length in PERIODS:
        starts = times.dt.truncate(length)
        if starts.n_unique() <= MOST_VALUES:
            break
    return starts, starts.dt.strftime(PERIODS[length])


def _bands(numbers: pl.Series) -> tuple[pl.Series, pl.Series]:
    known, bands = numbers.is_not_null().to_numpy(), np.full(len(numbers), np.nan)
    values = numbers.to_numpy()[known]
    bands[known] = codes = quantile_bins(values, BANDS)
    ends = [(values[codes == at].min(), values[codes == at].max()) for at in range(codes.max() + 1)]
    # With enough digits to tell the ends of neighbouring bands apart.
    distinct = {end for pair in ends for end in pair}
    digits = next(n for n in range(6, 18) if len({f"{e:.{n}g}" for e in distinct}) == len(distinct))
    labels = [" to ".join(f"{end:.{digits}g}" for end in dict.fromkeys(pair)) for pair in ends]
    keys = pl.Series(bands, nan_to_null=True).cast(pl.UInt32)
    return keys, pl.Series(labels).gather(keys)
