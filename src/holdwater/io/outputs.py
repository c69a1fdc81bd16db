"""Output files: refusing bad ones before the work, and replacing good ones whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from holdwater.errors import HoldwaterError
from holdwater.io.termination import unwinding_on_sigterm

StrPath = str | os.PathLike[str]
STANDARD_STREAM = "-"


@dataclass(frozen=True)
class FileKind:
    """A kind of file whose name does not say what it is, so that a slip could cost other work."""

    name: str
    # Found near the start of every such file.
    mark: bytes

    def check_replaces_its_like(self, path: StrPath | None) -> None:
        if path is None:
            return
        if path == STANDARD_STREAM:
            raise HoldwaterError(f"A {self.name} cannot go to standard output. Name a file.")
        out = Path(path).expanduser()
        with failed_writes_explained(path):
            if not out.is_file():
                return
            with out.open("rb") as file:
                start = file.read(200)
        if start and self.mark not in start.lower():
            raise HoldwaterError(
                f"{str(path)!r} exists and is not a {self.name}, so it is not replaced. Give "
                "another name, or delete it first."
            )


MODEL = FileKind("Holdwater model", b"manifest.json")
REPORT = FileKind("web page", b"html")


def check_output(path: StrPath | None, *inputs: object) -> None:
    """Refuse, before any work is done, an output that cannot be written or is an input."""
    if path is None or path == STANDARD_STREAM:
        return
    out = Path(path).expanduser()
    with failed_writes_explained(path):
        if out.is_dir():
            raise HoldwaterError(f"{str(path)!r} is a folder. Give the name of a file to write.")
        if not out.absolute().parent.is_dir():
            raise HoldwaterError(f"There is no folder {str(out.parent)!r}. Create it first.")
        if out.exists() and not os.access(out, os.W_OK):
            raise HoldwaterError(f"Cannot write {str(path)!r}: permission denied.")
        for source in inputs:
            if isinstance(source, str | os.PathLike) and _would_change(out, source):
                raise HoldwaterError(
                    f"Writing {str(path)!r} would change the input {str(source)!r}. "
                    "Give the output another name."
                )
        if not _is_stream(out):
            # Permissions say nothing of a full disk, a quota or a mount that is read-only.
            with _beside(out.resolve()) as trial:
                trial.write_bytes(b"\0")


def _would_change(out: Path, given: StrPath) -> bool:
    if given == STANDARD_STREAM:
        return out.is_file() and os.path.samestat(out.stat(), os.fstat(0))
    source = Path(given).expanduser()
    if source.is_dir():  # a new part would join a folder's table
        return out.suffix.lower() == ".parquet" and source.resolve() in out.resolve().parents
    if out.exists() and source.exists():
        return out.samefile(source)
    return out.resolve() == source.resolve()


def _is_stream(path: Path) -> bool:
    """A device or a pipe is written, never replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


@contextmanager
def failed_writes_explained(path: StrPath) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        # The reader has what it wanted, as with `| head`.
        raise
    except OSError as error:
        where = "to standard output" if path == STANDARD_STREAM else repr(str(path))
        raise HoldwaterError(
            f"Cannot write {where}: {error.strerror or error}. Check the folder and the free "
            "space, and close the file if another program has it open."
        ) from error


@contextmanager
def _beside(target: Path) -> Iterator[Path]:
    """An empty hidden file in the target's folder, which is gone afterwards whatever happens."""
    temporary = target.parent / f".{secrets.token_hex(6)}.part{target.suffix[:20]}"
    with unwinding_on_sigterm():
        try:
            temporary.touch(exist_ok=False)
            yield temporary
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """A temporary path to write, which replaces `path` only if the block succeeds."""
    with failed_writes_explained(path):
        target = Path(path).expanduser()
        if _is_stream(target):
            yield target
            return
        target = target.resolve()
        with _beside(target) as temporary:
            if target.is_file():
                shutil.copymode(target, temporary)
            yield temporary
            # A network disk may report a failed write only now.
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())
            temporary.replace(target)
