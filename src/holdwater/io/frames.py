"""Tables that are already in memory: frames, arrays, dicts and lists."""

import sys
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError
from holdwater.io.arrow_types import any_zone, with_plain_types
from holdwater.io.column_names import distinct_names
from holdwater.io.table import Table, check_width

NAME = "the table"
_PLAIN_TYPES = {str: pl.String(), float: pl.Float64(), bool: pl.Boolean(), date: pl.Date()}


def table_from_memory(data: Any) -> Table:
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame) and pl.Object not in data.dtypes:
        return Table(with_plain_types(data), NAME)
    named = _named_columns(data)
    check_width(len(named), NAME)
    names, notes = distinct_names([_name(name) for name, _ in named])
    try:
        columns = [_series(new, values) for new, (_, values) in zip(names, named, strict=True)]
    except UnicodeError as error:
        raise HoldwaterError(
            f"The table holds text that is not valid Unicode ({error}). "
            "Read its file again with the right encoding."
        ) from error
    for column in columns:
        if len(column) != len(columns[0]):
            raise HoldwaterError(
                f"The columns differ in length: {columns[0].name!r} has {len(columns[0]):,} "
                f"values and {column.name!r} has {len(column):,}. Give each one value per row."
            )
    index = partial(_index_columns, data.index) if _is_pandas(data, "DataFrame") else None
    return Table(pl.DataFrame(columns), NAME, tuple(notes), index=index)


def _index_columns(index: Any) -> pl.DataFrame:
    """Under the names that they have in a Parquet file."""
    names = [_name(name or f"__index_level_{at}__") for at, name in enumerate(index.names)]
    return pl.DataFrame(
        {name: _series(name, index.get_level_values(at)) for at, name in enumerate(names)}
    )


def _name(label: object) -> str:
    return " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)


def _is_pandas(value: object, kind: str) -> bool:
    # Whoever holds a pandas object has imported pandas.
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))


def _is_column(value: object) -> bool:
    if isinstance(value, str | bytes | Mapping):
        return False
    return hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0


def _named_columns(data: Any) -> list[tuple[object, Any]]:
    if isinstance(data, pl.DataFrame):
        return [(cells.name, cells) for cells in data]
    if _is_pandas(data, "DataFrame"):
        return list(data.items())
    if isinstance(data, pl.Series) or _is_pandas(data, "Series"):
        return [("x0" if data.name in (None, "") else data.name, data)]
    if isinstance(data, Mapping):
        height = next((len(value) for value in data.values() if _is_column(value)), 1)
        return [(key, v if _is_column(v) else [v] * height) for key, v in data.items()]
    if hasattr(data, "__arrow_c_stream__"):
        with any_zone():
            return [(cells.name, cells) for cells in with_plain_types(pl.DataFrame(data))]
    if hasattr(data, "__array__"):
        return _array_columns(data if isinstance(data, np.ndarray) else np.asarray(data))
    if isinstance(data, Sequence) and not isinstance(data, bytes):
        return _row_columns(data)
    advice = "Make it dense with .toarray()." if hasattr(data, "toarray") else ""
    raise HoldwaterError(
        f"Cannot read a table from a value of type {type(data).__name__}. "
        + (advice or "Give a path, a pandas or polars frame, an array, a dict or a list of rows.")
    )


def _array_columns(array: np.ndarray) -> list[tuple[object, Any]]:
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names]
    if array.ndim not in (1, 2):
        raise HoldwaterError(
            f"The array has {array.ndim} dimensions. Reshape it to rows by columns."
        )
    array = np.asarray(array) if isinstance(array, np.matrix) else array
    return [(f"x{at}", column) for at, column in enumerate(np.atleast_2d(array.T))]


def _row_columns(rows: Sequence[Any]) -> list[tuple[object, Any]]:
    if all(isinstance(row, Mapping) for row in rows):
        keys = dict.fromkeys(key for row in rows for key in row)
        return [(key, [row.get(key) for row in rows]) for key in keys]
    if not any(_is_column(row) or isinstance(row, Mapping) for row in rows):
        return [("x0", rows)]
    for number, row in enumerate(rows, 1):
        if not _is_column(row) or len(row) != len(rows[0]):
            raise HoldwaterError(
                f"Row {number:,} is not like the first. "
                "Give rows of one length, or a dict for every row."
            )
    names = getattr(rows[0], "_fields", None) or [f"x{at}" for at in range(len(rows[0]))]
    return list(zip(names, zip(*rows, strict=True), strict=True))


def _series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series) and values.dtype != pl.Object:
        return values.alias(name)
    if isinstance(values, list | tuple):
        return _from_objects(name, values)
    if _is_pandas(values, "Series") or _is_pandas(values, "Index"):
        return _from_pandas(name, values.array)
    if hasattr(values, "isna"):
        return _from_pandas(name, values)
    if isinstance(values, np.ndarray) and not np.ma.isMaskedArray(values):
        return _from_numpy(name, values)
    return _from_objects(name, values.tolist() if hasattr(values, "tolist") else list(values))


def _from_numpy(name: str, values: np.ndarray) -> pl.Series:
    kind = values.dtype.kind
    if values.ndim != 1 or kind == "c":
        raise HoldwaterError(f"Column {name!r} must hold one real number, date or text per row.")
    if kind in "mM":
        return pl.Series(name, values.astype(f"{kind}8[us]"))
    if kind == "f" and values.itemsize not in (4, 8):
        values = values.astype(np.float64)
    if kind in "biuf":
        return pl.Series(name, values.astype(values.dtype.newbyteorder("="), copy=False))
    return _from_objects(name, (values.astype(str) if kind == "S" else values).tolist())


def _from_pandas(name: str, array: Any) -> pl.Series:
    """Through NumPy, because polars' own conversion needs pyarrow, which pandas may lack."""
    if array.dtype.name in ("str", "string") and array.dtype.storage == "pyarrow":
        return pl.Series(name, array.__arrow_array__())
    dtype, missing = array.dtype, np.asarray(array.isna())
    if dtype.name == "category":
        codes = pl.Series(array.codes).scatter(np.flatnonzero(missing), None)
        levels = _series(name, array.categories)
        values = levels.gather(codes) if len(levels) else pl.Series(name, [None] * len(codes))
        if values.dtype == pl.Boolean or values.dtype.is_temporal():
            return values
        return values.cast(pl.String).cast(pl.Categorical)
    if dtype.name.startswith("period"):
        return _from_pandas(name, array.to_timestamp())
    if getattr(dtype, "tz", None) is not None:
        instants = _from_numpy(name, array.tz_convert(None).to_numpy()).dt.replace_time_zone("UTC")
        zone = getattr(dtype.tz, "key", None) or getattr(dtype.tz, "zone", None)
        if zone or str(dtype.tz) == "UTC":
            return instants.dt.convert_time_zone(zone or "UTC")
    elif dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        values = _from_numpy(name, array.to_numpy(dtype.numpy_dtype, na_value=0))
        return values.scatter(np.flatnonzero(missing), None) if missing.any() else values
    elif dtype.kind in "biufmMc" and not hasattr(dtype, "pyarrow_dtype"):
        return _from_numpy(name, np.asarray(array))
    objects = np.array(array, dtype=object)
    objects[missing] = None
    return _from_objects(name, objects.tolist())


def _from_objects(name: str, values: Sequence[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) > 1 or not kinds <= {int, *_PLAIN_TYPES}:
        values = [_plain(value) for value in values]
        kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float} and int in kinds:
        if all(type(value) is not int or abs(value) < 2**53 for value in values):
            return pl.Series(name, values, pl.Float64 if float in kinds else pl.Int64, strict=False)
        if kinds == {int} and all(value is None or abs(value) < 2**63 for value in values):
            return pl.Series(name, values, pl.Int64)
    elif kinds == {datetime}:
        zones = {value.tzinfo for value in values if value is not None}
        if len(zones) == 1 and ((zone := zones.pop()) in (None, UTC) or hasattr(zone, "key")):
            return pl.Series(name, values)
    elif len(kinds) == 1 and (dtype := _PLAIN_TYPES.get(next(iter(kinds)))) is not None:
        return pl.Series(name, values, dtype)
    # A mixed column is read as its CSV twin would be.
    return pl.Series(name, [None if value is None else str(value) for value in values], pl.String)


def _plain(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]")
    if isinstance(value, np.generic):
        value = value.item()
    if type(value).__name__ in ("NAType", "NaTType") or (type(value) is float and value != value):
        return None
    return value.to_pydatetime(warn=False) if _is_pandas(value, "Timestamp") else value
