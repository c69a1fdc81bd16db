"""Arrow's extension types and zones, which pandas writes and polars cannot compute with."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

_SWITCH = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"


@contextmanager
def any_zone() -> Iterator[None]:
    """Polars refuses an offset that is not a whole hour, such as India's, unless told not to."""
    was_set = _SWITCH in os.environ
    os.environ.setdefault(_SWITCH, "1")
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop(_SWITCH, None)


def with_plain_types(frame: pl.DataFrame) -> pl.DataFrame:
    if not any(isinstance(dtype, pl.Extension) or _offset(dtype) for dtype in frame.dtypes):
        return frame
    return pl.DataFrame([_plain(cells).alias(cells.name) for cells in frame])


def _offset(dtype: pl.DataType) -> str | None:
    zone = getattr(dtype, "time_zone", None)
    return zone if zone and zone[0] in "+-" else None


def _plain(cells: pl.Series) -> pl.Series:
    dtype = cells.dtype
    if offset := _offset(dtype):
        assert isinstance(dtype, pl.Datetime)
        utc = cells.to_physical().cast(pl.Datetime(dtype.time_unit))
        wall = utc.dt.offset_by(f"{offset[:3].lstrip('+')}h{offset[-2:]}m")
        return wall.dt.to_string("%Y-%m-%d %H:%M:%S%.6f") + offset
    if not isinstance(dtype, pl.Extension):
        return cells
    stored, kind = cells.ext.storage(), dtype.ext_name()
    if kind == "pandas.period":
        import pandas as pd

        frequency = json.loads(dtype.ext_metadata() or "")["freq"]
        periods = pd.PeriodIndex.from_ordinals(stored.fill_null(0).to_numpy(), freq=frequency)
        starts = pl.Series(periods.to_timestamp().to_numpy().astype("M8[us]"))
        return starts.scatter(stored.is_null().arg_true(), None)
    if kind == "pandas.interval":
        closed = json.loads(dtype.ext_metadata() or "")["closed"]
        ends = {"right": "(]", "left": "[)", "both": "[]", "neither": "()"}[closed]
        return stored.struct.unnest().select(
            pl.format(ends[0] + "{}, {}" + ends[1], "left", "right")
        )[:, 0]
    return stored.cast(pl.Boolean) if kind == "arrow.bool8" else stored
