"""Parquet files, and folders of Parquet parts."""

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from holdwater.errors import HoldwaterError
from holdwater.io.memory import check_fits
from holdwater.io.table import Table, check_width

_SUFFIXES = (".parquet", ".parq", ".pq")
_PANDAS_INDEX = "__index_level_0__"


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
    source = file.absolute() if isinstance(file, Path) else io.BytesIO(file)
    scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
    index = scan.collect_schema().get(_PANDAS_INDEX)
    return scan.drop(_PANDAS_INDEX) if index is not None and index.is_integer() else scan


def scan_folder(folder: Path, name: str) -> list[pl.LazyFrame]:
    if parts := parquet_parts(folder):
        return [scan_part(part, folder) for part in parts]
    raise HoldwaterError(f"The folder {name} holds no Parquet parts. Give the file to read.")


def read_scans(scans: list[pl.LazyFrame], name: str, rows: int | None) -> Iterator[Table]:
    """Everything at once, or else `rows` at a time."""
    empties = [pl.DataFrame(schema=scan.collect_schema()) for scan in scans]
    # Writers type a column part by part, so one that is all empty in a part may differ there.
    empty = pl.concat(empties, how="diagonal_relaxed")
    check_width(empty.width, name)
    if rows is None:
        check_fits(name, empty.width * sum(s.select(pl.len()).collect().item() for s in scans))
    yield Table(empty, name)
    for scan in scans:
        for frame in [scan.collect()] if rows is None else scan.collect_batches(chunk_size=rows):
            yield Table(pl.concat([empty, frame], how="diagonal_relaxed"), name)
