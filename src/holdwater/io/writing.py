"""Writing tables: by extension, atomically, and with no cell that a spreadsheet would run."""

import gzip
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from holdwater.errors import HoldwaterError
from holdwater.io.csv_escaping import guard
from holdwater.io.outputs import STANDARD_STREAM, StrPath, atomic_path, failed_writes_explained
from holdwater.io.table import as_text

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL_LENGTH = 1_048_575, 16_384, 32_767


def check_table_format(path: StrPath | None) -> None:
    """Refuse, before any work is done, an extension that no table can be written to."""
    if path is not None and path != STANDARD_STREAM:
        _writer(path)


def write_table(frame: pl.DataFrame, path: StrPath | None) -> None:
    write_batches([frame], path)


def write_batches(frames: Iterable[pl.DataFrame], path: StrPath | None) -> None:
    """Write frames that share their columns as one table. No path means CSV on stdout."""
    if path is None or path == STANDARD_STREAM:
        _write_delimited(frames, _to_stdout, ",")
        return
    write = _writer(path)
    with atomic_path(path) as temporary:
        write(iter(frames), temporary)


def _writer(path: StrPath) -> Callable[[Iterator[pl.DataFrame], Path], None]:
    name = Path(path).name.lower()
    for suffix, write in _WRITERS.items():
        if name.endswith(suffix):
            return write
    raise HoldwaterError(
        f"Cannot tell the format of {str(path)!r}. End its name in one of {', '.join(_WRITERS)}."
    )


def _to_stdout(data: bytes) -> None:
    if not hasattr(sys.stdout, "buffer"):
        sys.stdout.write(data.decode())
        return
    with failed_writes_explained(STANDARD_STREAM):
        sys.stdout.flush()
        # An unbuffered stream may take only a part, and says so by its count alone.
        rest = memoryview(data)
        while rest:
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()


def _flat(cells: pl.Series) -> pl.Series:
    """Numbers, truth values and dates as they are, and anything else as text."""
    is_plain = cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Date, pl.Datetime)
    return cells if is_plain else as_text(cells)


def _guarded(cells: pl.Series) -> pl.Series:
    return (
        cells.to_frame().select(guard(pl.first())).to_series()
        if cells.dtype == pl.String
        else cells
    )


def _write_delimited(
    frames: Iterable[pl.DataFrame], write: Callable[[bytes], object], separator: str
) -> None:
    def lines(frame: pl.DataFrame) -> bytes:
        # In a table of one column, an empty line would be no row.
        null = '""' if frame.width == 1 else ""
        return frame.write_csv(include_header=False, separator=separator, null_value=null).encode()

    for number, frame in enumerate(frames):
        if number == 0:
            names = _guarded(pl.Series(frame.columns, dtype=pl.String))
            write(lines(names.to_frame().transpose()))
        for rows in frame.iter_slices(100_000):
            write(lines(pl.DataFrame([_guarded(_flat(cells)) for cells in rows.get_columns()])))


def _delimited_writer(
    separator: str, packed: bool
) -> Callable[[Iterator[pl.DataFrame], Path], None]:
    def write(frames: Iterator[pl.DataFrame], path: Path) -> None:
        with path.open("wb") as file:
            if not packed:
                _write_delimited(frames, file.write, separator)
                return
            with gzip.GzipFile("", "wb", 3, file, mtime=0) as unpacked:
                _write_delimited(frames, unpacked.write, separator)

    return write


def _write_json_lines(frames: Iterator[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for frame in frames:
            file.write(frame.write_ndjson().encode())


@contextmanager
def _as_os_error(kind: type[Exception]) -> Iterator[None]:
    """For libraries that report a failed write with an exception of their own."""
    try:
        yield
    except kind as error:
        raise OSError(str(error).partition("\n")[0]) from error


def _write_parquet(frames: Iterator[pl.DataFrame], path: Path) -> None:
    first, second = next(frames, pl.DataFrame()), next(frames, None)
    if second is None:
        with _as_os_error(pl.exceptions.PolarsError):
            first.write_parquet(path)
        return
    # Polars cannot append to a Parquet file, but it streams from many into one.
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        parts: list[Path] = []
        for frame in chain([first, second], frames):
            parts.append(Path(folder) / f"{len(parts)}.parquet")
            alike = frame.cast(first.schema)
            with _as_os_error(pl.exceptions.PolarsError):
                alike.write_parquet(parts[-1], compression="lz4", statistics=False)
        with _as_os_error(pl.exceptions.PolarsError):
            pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(path)


def _write_workbook(frames: Iterator[pl.DataFrame], path: Path) -> None:
    import xlsxwriter

    held: list[pl.DataFrame] = []
    for frame in frames:
        held.append(frame)
        if sum(map(len, held)) > _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
            raise HoldwaterError(
                f"A sheet holds at most {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns. "
                "Write .csv or .parquet instead."
            )
    columns = [_for_sheet(cells) for cells in (pl.concat(held) if held else pl.DataFrame())]
    options = {"constant_memory": True, "remove_timezone": True}
    with (
        _as_os_error(xlsxwriter.exceptions.FileCreateError),
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        path.open("wb") as file,
        xlsxwriter.Workbook(file, {**options, "tmpdir": scratch}) as book,
    ):
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        writers = []
        for at, cells in enumerate(columns):
            sheet.write_string(0, at, cells.name)
            sheet.set_column(at, at, 20 if cells.dtype == pl.Datetime else 12)
            writers.append(_cell_writer(book, sheet, cells.dtype))
        for number, row in enumerate(pl.DataFrame(columns).iter_rows(), 1):
            for at, (value, (write, style)) in enumerate(zip(row, writers, strict=True)):
                if value is not None:
                    write(number, at, value, style)


def _cell_writer(book: Any, sheet: Any, dtype: pl.DataType) -> tuple[Callable[..., int], Any]:
    """The writer for a type. xlsxwriter's general one would make formulas and links of text."""
    if dtype in (pl.Date, pl.Datetime):
        shown = "yyyy-mm-dd" if dtype == pl.Date else "yyyy-mm-dd hh:mm:ss"
        return sheet.write_datetime, book.add_format({"num_format": shown})
    if dtype == pl.Boolean:
        return sheet.write_boolean, None
    return (sheet.write_number if dtype.is_numeric() else sheet.write_string), None


def _for_sheet(cells: pl.Series) -> pl.Series:
    """A column in the type that a sheet holds without loss."""
    cells = _flat(cells)
    if cells.dtype.is_float():
        return cells.set(~cells.is_finite().fill_null(True), None)
    if cells.dtype in (pl.Date, pl.Datetime):
        return cells.cast(pl.String) if (cells.dt.year() < 1901).any() else cells
    if cells.dtype.is_integer():
        return cells.cast(pl.String) if (cells.cast(pl.Float64).abs() >= 1e15).any() else cells
    if cells.dtype != pl.String:
        return cells
    if (cells.str.len_chars() > _SHEET_CELL_LENGTH).any():
        raise HoldwaterError(
            f"A cell of {cells.name!r} is longer than the {_SHEET_CELL_LENGTH:,} characters that "
            "a sheet can hold. Write .csv or .parquet instead."
        )
    # Numbers kept from a text file become numbers if the sheet will show them as written.
    is_number = cells.str.contains(r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]*[1-9])?$")
    return cells.cast(pl.Float64) if (is_number & (cells.str.len_bytes() < 16)).all() else cells


_WRITERS = {
    ".csv": _delimited_writer(",", packed=False),
    ".tsv": _delimited_writer("\t", packed=False),
    ".csv.gz": _delimited_writer(",", packed=True),
    ".tsv.gz": _delimited_writer("\t", packed=True),
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
    ".jsonl": _write_json_lines,
}
