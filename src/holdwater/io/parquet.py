"""Parquet files, and folders of Parquet parts."""

import base64
import io
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from holdwater.errors import HoldwaterError
from holdwater.io.arrow_types import any_zone, with_plain_types
from holdwater.io.memory import check_fits
from holdwater.io.table import Table, check_width

_SUFFIXES = (".parquet", ".parq", ".pq")
_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_ODD_OFFSET = rb"[-+]\d\d:[1-5]\d\0"
_EXPORT = "Export its rows as plain Parquet"
_TABLE_FORMATS = {
    "_delta_log": ("a Delta Lake", f"{_EXPORT}, or pass polars.read_delta(folder)."),
    "metadata/*.metadata.json": ("an Iceberg", f"{_EXPORT}."),
    ".hoodie": ("a Hudi", f"{_EXPORT}."),
}


def parquet_parts(path: str | os.PathLike[str]) -> list[Path]:
    """The Parquet files under a folder, part-2 before part-10; a Parquet file is its own part."""
    path = Path(path).expanduser()
    if not path.is_dir():
        return [path] if path.suffix.lower() in _SUFFIXES and path.is_file() else []
    parts = [
        part
        for part in path.rglob("*")
        if part.suffix.lower() in _SUFFIXES
        and part.is_file()
        and not any(step.startswith((".", "_")) for step in part.relative_to(path).parts)
    ]
    _check_is_plain_folder(path, parts)
    return sorted(parts, key=_natural_order)


def _natural_order(path: Path) -> list[str]:
    return [
        piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", str(path))
    ]


def scan_part(part: Path, folder: Path) -> pl.LazyFrame:
    """A part with the columns that its folders name, as in year=2024/part-0.parquet."""
    scan = scan_file(part)
    for step in part.relative_to(folder).parts[:-1]:
        name, is_pair, value = map(unquote, step.partition("="))
        if is_pair and name not in scan.collect_schema():
            cell = None if value == "__HIVE_DEFAULT_PARTITION__" else value
            scan = scan.with_columns(pl.lit(cell, pl.String).alias(name))
    return scan


def scan_file(file: Path | bytes) -> pl.LazyFrame:
    def source() -> Path | io.BytesIO:
        return file.absolute() if isinstance(file, Path) else io.BytesIO(file)

    scan = pl.scan_parquet(source(), glob=False, hive_partitioning=False)
    metadata = pl.read_parquet_metadata(source())
    if re.search(_ODD_OFFSET, base64.b64decode(metadata.get("ARROW:schema", ""))):
        with any_zone():
            scan = with_plain_types(scan.collect()).lazy()
    types = scan.collect_schema()
    pandas = json.loads(metadata.get("pandas", "{}"))
    # pandas saves an index that counts in even steps, such as years, as its bounds alone.
    for index in pandas.get("index_columns", ()):
        if isinstance(index, dict) and index.get("name") not in (None, *types):
            steps = index["start"] + index["step"] * pl.int_range(pl.len())
            scan = scan.with_columns(steps.alias(str(index["name"])))
    # It saves a category of numbers as plain numbers.
    categories = {
        column.get("field_name")
        for column in pandas.get("columns", ())
        if column.get("pandas_type") == "categorical"
    }
    return scan.with_columns(
        pl.col(name).cast(pl.String).cast(pl.Categorical)
        for name, dtype in types.items()
        if name in categories and dtype.is_numeric()
    ).drop(name for name, dtype in types.items() if _INDEX.fullmatch(name) and dtype.is_integer())


def scan_folder(folder: Path, name: str) -> list[pl.LazyFrame]:
    if parts := parquet_parts(folder):
        return [scan_part(part, folder) for part in parts]
    raise HoldwaterError(f"The folder {name} holds no Parquet parts. Give the file to read.")


def _check_is_plain_folder(folder: Path, parts: list[Path]) -> None:
    """Table formats keep deleted and replaced parts on disk; only their log tells which."""
    places = {place for part in parts for place in part.absolute().parents}
    # Of the folders above, only those that this one is a partition or the data folder of.
    top = folder.absolute()
    while "=" in top.name or (top == folder.absolute() and top.name == "data"):
        top = top.parent
    for place in filter(lambda place: place.is_relative_to(top), places):
        for log, (kind, advice) in _TABLE_FORMATS.items():
            if any(place.glob(log)):
                raise HoldwaterError(
                    f"{place.name} is {kind} table, whose folder also holds deleted rows. {advice}"
                )


def read_scans(scans: list[pl.LazyFrame], name: str, rows: int | None) -> Iterator[Table]:
    """Everything at once, or else `rows` at a time."""
    empties = [with_plain_types(pl.DataFrame(schema=scan.collect_schema())) for scan in scans]
    # Writers type a column part by part, so one that is all empty in a part may differ there.
    empty = pl.concat(empties, how="diagonal_relaxed")
    check_width(empty.width, name)
    if rows is None:
        check_fits(name, empty.width * sum(s.select(pl.len()).collect().item() for s in scans))
    yield Table(empty, name)
    for scan in scans:
        for frame in [scan.collect()] if rows is None else scan.collect_batches(chunk_size=rows):
            yield Table(pl.concat([empty, with_plain_types(frame)], how="diagonal_relaxed"), name)
