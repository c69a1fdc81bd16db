"""The model file: one versioned archive, written atomically."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from holdwater.errors import HoldwaterError
from holdwater.io.outputs import MODEL, atomic_path, check_output
from holdwater.persistence.archive import VERSION, Packer, read_archive, write_archive
from holdwater.persistence.estimators import load_estimators
from holdwater.stored import Stored

FORMAT = "holdwater-model"


def save(value: Stored, path: str | PathLike[str]) -> None:
    check_output(path)
    MODEL.check_replaces_its_like(path)
    with atomic_path(Path(path)) as temporary:
        write_archive(value, temporary, FORMAT, Packer(for_sharing=True))


def check_storable(value: Any) -> None:
    """Refuse what could not be written, or not be read again."""
    Packer(for_sharing=True).pack(value)


def load(path: str | PathLike[str], trusted: Sequence[Any] = ()) -> Any:
    file = Path(str(path)).expanduser()

    def accept(manifest: dict[str, Any]) -> None:
        if manifest["format"] != FORMAT:
            raise ValueError("it holds something else")
        if manifest["version"] > VERSION:
            raise HoldwaterError(
                f"{file.name} has model format {manifest['version']}, which is newer than this "
                f"release reads ({VERSION}). Upgrade Holdwater to open it."
            )

    if not file.is_file():
        raise HoldwaterError(f"No model file {str(file)!r}.")
    try:
        return read_archive(file, accept, partial(load_estimators, trusted=trusted))
    except HoldwaterError:
        raise
    except Exception as error:
        # Damage can surface anywhere in the zip, JSON and array readers.
        raise HoldwaterError(
            f"{file.name} is not a Holdwater model, or is damaged or cut short ({error})."
        ) from error
