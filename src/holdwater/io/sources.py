"""From a path to bytes and from bytes to text: standard input, gzip, zip and encodings."""

import gzip
import io
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, cast

from holdwater.errors import HoldwaterError, listed
from holdwater.io.memory import gigabytes
from holdwater.limits import (
    MOST_LINE_LENGTH,
    MOST_UNPACKED_BYTES,
    MOST_UNPACKED_RATIO,
    most_unpacked_bytes,
)

_CHUNK = 2**20
_UNPACKED_IN_MEMORY = 64 * 2**20
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1250", "cp1251", "koi8-r", "cp1253", "cp1254", "gbk", "big5", "cp932", "cp949"),
)
# A few accents fit several encodings about equally well, and this one is by far the commonest.
_PRIOR = {"Windows-1252": 1.3}
_TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".parquet", ".xlsx", ".jsonl", ".ndjson"}


@dataclass(frozen=True)
class ByteSource:
    """A file's unpacked bytes, which can be read more than once."""

    stream: IO[bytes]
    name: str
    size: int
    path: Path | None  # where the same bytes lie on disk, if they do

    def start(self, size: int) -> bytes:
        self.stream.seek(0)
        return self.stream.read(size)

    def read(self) -> bytes:
        return self.start(-1)


@contextmanager
def open_source(path: Path | None, name: str) -> Iterator[ByteSource]:
    """Open a file, or standard input if there is no path."""
    with ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(path.open("rb")) if path else sys.stdin.buffer
        if path is None or not stream.seekable():
            copy = stack.enter_context(tempfile.SpooledTemporaryFile(_UNPACKED_IN_MEMORY))
            shutil.copyfileobj(stream, copy)
            stream, path = copy, None
        source = ByteSource(stream, name, stream.seek(0, io.SEEK_END), path)
        yield _unpacked(source, stack)


def _unpacked(source: ByteSource, stack: ExitStack) -> ByteSource:
    if source.start(2) == b"\x1f\x8b":
        source.stream.seek(0)
        inner = cast(
            IO[bytes], stack.enter_context(gzip.GzipFile(None, "rb", fileobj=source.stream))
        )
    elif source.start(4) in (b"PK\x03\x04", b"PK\x05\x06"):
        archive = stack.enter_context(zipfile.ZipFile(source.stream))
        if "[Content_Types].xml" in archive.namelist():
            return source
        member = _only_table(archive, source.name)
        check_unpacked_size(member.file_size, source)
        inner = stack.enter_context(archive.open(member))
    else:
        return source
    start = inner.read(_UNPACKED_IN_MEMORY)
    size = len(start)
    while chunk := inner.read(_CHUNK):
        size += len(chunk)
        check_unpacked_size(size, source)
    return ByteSource(io.BytesIO(start) if size == len(start) else inner, source.name, size, None)


def check_unpacked_size(size: int, packed: ByteSource) -> None:
    if size > most_unpacked_bytes(packed.size):
        raise HoldwaterError(
            f"{packed.name} unpacks to more than {gigabytes(MOST_UNPACKED_BYTES)} and more than "
            f"{MOST_UNPACKED_RATIO} times its size, which is the limit. "
            "If you trust it, unpack it first, or save it as Parquet."
        )


def _only_table(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    files = {
        path: member
        for member in archive.infolist()
        if not (path := PurePosixPath(member.filename)).name.startswith(".")
        and not member.filename.endswith("/")
    }
    tables = [path for path in files if path.suffix.lower() in _TABLE_SUFFIXES] or list(files)
    if len(tables) != 1:
        held = listed(map(str, tables)) or "no file"
        raise HoldwaterError(f"{name} holds {held}. Unpack it and give the one table to read.")
    if files[tables[0]].flag_bits & 1:
        raise HoldwaterError(f"{name} needs a password. Unpack it first.")
    return files[tables[0]]


def detect_encoding(source: ByteSource) -> str:
    # The encodings on offer agree on ASCII, so the first chunk with other bytes speaks for the
    # whole file, which need not be held in memory.
    chunk = first = source.start(_CHUNK)
    while chunk and chunk.isascii():
        chunk = source.stream.read(_CHUNK)
    evidence = chunk + source.stream.readline(_CHUNK) if chunk else first
    if b"\0" not in evidence:
        if not chunk:
            return "ascii"
        # The detector expects prose, which numbers and repeated cells would drown.
        cells = dict.fromkeys(re.split(rb'[,;\t\r\n"]', evidence))
        evidence = b" ".join(cell for cell in cells if not cell.isascii()) + b" "
    import chardet

    guesses = chardet.detect_all(
        evidence, ignore_threshold=True, include_encodings=_ENCODINGS, max_bytes=2 * _CHUNK
    )
    found = max(guesses, key=lambda each: each["confidence"] * _PRIOR.get(str(each["encoding"]), 1))
    if found["encoding"] is None:
        raise HoldwaterError(
            f"{source.name} does not look like a table. Give CSV, TSV, Parquet, xlsx or "
            "JSON Lines; if it is text, name its encoding with the encoding option."
        )
    return found["encoding"]


@contextmanager
def open_text(source: ByteSource, encoding: str) -> Iterator[IO[str]]:
    """The source as text from its start, with every kind of line end read as a line feed."""
    source.stream.seek(0)
    text = io.TextIOWrapper(source.stream, encoding=encoding)
    try:
        yield text
    except UnicodeError as error:
        raise HoldwaterError(
            f"{source.name} is not all {encoding} text ({error}). "
            "Name its encoding with the encoding option, or save it as UTF-8."
        ) from error
    finally:
        if not text.closed:
            text.detach()


def read_lines(text: IO[str], name: str) -> Iterator[str]:
    while line := text.readline(MOST_LINE_LENGTH):
        if len(line) == MOST_LINE_LENGTH:
            raise HoldwaterError(
                f"A line of {name} is longer than the limit of {MOST_LINE_LENGTH:,} characters. "
                "Save the table with one row per line."
            )
        yield line
