"""The model file: one versioned archive, written atomically."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from holdwater.errors import HoldwaterError
from holdwater.io.writing import atomic_path
from holdwater.persistence.archive import VERSION, read_archive, write_archive
from holdwater.persistence.estimators import load_estimator
from holdwater.stored import Stored

FORMAT = "holdwater-model"


def save(value: Stored, path: str | PathLike[str]) -> None:
    with atomic_path(Path(path)) as temporary:
        write_archive(value, temporary, FORMAT)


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
        return read_archive(file, accept, partial(load_estimator, trusted=trusted))
    except HoldwaterError:
        raise
    except Exception as error:
        # Damage can surface anywhere in the zip, JSON and array readers.
        raise HoldwaterError(
            f"{file.name} is not a Holdwater model, or is damaged or cut short ({error})."
        ) from error
