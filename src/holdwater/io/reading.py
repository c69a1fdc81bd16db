"""Reading a table from any source, whole or in batches, with its cells as they were written."""

import binascii
import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from holdwater.errors import HoldwaterError, did_you_mean
from holdwater.io.column_names import literal_name
from holdwater.io.delimited import read_delimited
from holdwater.io.forks import check_not_forked
from holdwater.io.frames import table_from_memory
from holdwater.io.jsonlines import json_keys, read_json_lines
from holdwater.io.memory import check_fits
from holdwater.io.parquet import parquet_parts, read_scans, scan_file, scan_folder
from holdwater.io.sources import ByteSource, detect_encoding, open_source, open_text, read_lines
from holdwater.io.table import ReadOptions, Table, check_cell_lengths, check_width
from holdwater.io.workbook import read_workbook

__all__ = ["ReadOptions", "Table", "parquet_parts", "read_batches", "read_table"]

_DETECT = ReadOptions()
_DAMAGE: tuple[Any, ...] = (
    EOFError,
    binascii.Error,
    json.JSONDecodeError,
    NotImplementedError,
    UnicodeError,
    zipfile.BadZipFile,
    zlib.error,
    pl.exceptions.PanicException,
    pl.exceptions.PolarsError,
)
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected workbook. Save it as plain xlsx",
    b"%PDF": "a PDF. Export the table as CSV",
    b"\xfd7zXZ": "packed with xz. Unpack it first",
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it first",
    b"BZh91AY": "packed with bzip2. Unpack it first",
    b"<!DOCTYPE": "a web page. Download the raw file",
    b"<html": "a web page. Download the raw file",
}


def read_table(data: Any, options: ReadOptions = _DETECT) -> Table:
    """Read a path, "-" for standard input, or a table in memory."""
    check_not_forked()
    if isinstance(data, Table):
        return data
    if not isinstance(data, str | os.PathLike):
        return _checked(table_from_memory(data))
    return _joined(list(_read_path(os.fsdecode(data), options, None)))


def read_batches(data: Any, options: ReadOptions = _DETECT, rows: int = 100_000) -> Iterator[Table]:
    """The same cells as `read_table`, at most `rows` at a time from a file, in constant memory.

    There is always a first batch, and each note comes once.
    """
    check_not_forked()
    if not isinstance(data, str | os.PathLike):
        yield read_table(data, options)
        return
    held: list[Table] = []
    for block in _read_path(os.fsdecode(data), options, rows):
        table = _joined([*held, block])
        while table.frame.height > rows:
            yield replace(table, frame=table.frame.head(rows))
            table = replace(table, frame=table.frame.slice(rows), notes=())
        held = [table]
    yield from held


def _joined(tables: list[Table]) -> Table:
    frames = [table.frame for table in tables if table.frame.height] or [tables[0].frame]
    notes = tuple(note for table in tables for note in table.notes)
    return replace(tables[0], frame=pl.concat(frames), notes=notes)


def _checked(table: Table) -> Table:
    if not table.frame.width:
        raise HoldwaterError(f"There are no columns in {table.name}. Give a table with some.")
    check_width(table.frame.width, table.name)
    if (names := list(map(literal_name, table.frame.columns))) != table.frame.columns:
        columns = dict(zip(names, table.frame.get_columns(), strict=True))
        table = replace(table, frame=pl.DataFrame(columns))
    check_cell_lengths(table.frame, table.name)
    return table


def _read_path(text: str, options: ReadOptions, rows: int | None) -> Iterator[Table]:
    path = None if text == "-" else _existing(text)
    name = "standard input" if path is None else _printable(path.absolute().name)
    try:
        if path is not None and path.is_dir():
            yield from map(_checked, read_scans(scan_folder(path, name), name, rows))
        else:
            with open_source(path, name) as source:
                yield from map(_checked, _read_source(source, options, rows))
    except (OSError, *_DAMAGE) as error:
        if isinstance(error, OSError) and error.strerror:
            raise HoldwaterError(f"Cannot read {name}: {error.strerror}.") from error
        cause = str(error).partition("\n")[0][:100]
        raise HoldwaterError(
            f"{name} is damaged or cut short ({cause!r}). Save or download it again."
        ) from error


def _printable(name: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in name)


def _existing(text: str) -> Path:
    if re.match(r"\w{2,}://", text):
        raise HoldwaterError(f"{text!r} is an address. Download the file and give its path.")
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's own raises on an unknown user)
    if text and os.path.exists(path):  # noqa: PTH110 (Path's own raises on an overlong name)
        return path
    beside = os.path.isdir(path.parent) and os.access(path.parent, os.R_OK)  # noqa: PTH112
    hint = did_you_mean(path.name, [p.name for p in path.parent.iterdir()] if beside else [])
    advice = hint if hint.startswith("Did") else "Check the path."
    raise HoldwaterError(f"There is no file {text[:200]!r}. {advice}")


def _read_source(source: ByteSource, options: ReadOptions, rows: int | None) -> Iterable[Table]:
    start = source.start(2**16)
    for magic, problem in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise HoldwaterError(f"{source.name} is {problem}.")
    if start.startswith(b"PK\x03\x04"):
        return read_workbook(source, options)
    if start.startswith(b"PAR1") and not start[4:5].decode("latin-1").isprintable():
        return read_scans([scan_file(source.path or source.read())], source.name, rows)
    if rows is None and start:
        cells_per_byte = sum(map(start.count, b",;\t|\n")) / len(start)
        check_fits(source.name, cells_per_byte * source.size, source.size)
    return _read_text(source, options)


def _read_text(source: ByteSource, options: ReadOptions) -> Iterator[Table]:
    encoding, name, keys = options.encoding or detect_encoding(source), source.name, None
    with open_text(source, encoding) as text:
        is_json = re.match(r'\s*(\[\s*)?\{\s*["}]', text.read(1000))
    if is_json:
        with open_text(source, encoding) as text:
            keys = json_keys(read_lines(text, name), name)
    with open_text(source, encoding) as text:
        if keys is None:
            tables = read_delimited(text, name, options)
        else:
            tables = read_json_lines(read_lines(text, name), name, keys)
        if not (options.encoding or encoding.lower().startswith(("ascii", "utf"))):
            first = next(tables)
            note = f"Read {name} as {encoding} text. If its letters look wrong, set encoding."
            yield replace(first, notes=(note, *first.notes))
        yield from tables
