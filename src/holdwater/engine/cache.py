"""Finished jobs in a folder, so that a run resumes where it stopped."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from holdwater.engine.fingerprint import fingerprint, versions
from holdwater.errors import HoldwaterError
from holdwater.io.outputs import atomic_path, check_output
from holdwater.persistence.archive import Packer, read_archive, write_archive
from holdwater.persistence.estimators import load_own_estimators


class Cache:
    """Entries appear whole or not at all, so runs can share a folder and be killed at any time."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise HoldwaterError(f"Cannot use {str(folder)!r} as the cache: {error}") from error
        check_output(folder / "first.job")

    def path(self, key: Any) -> Path:
        """`key` holds everything that the job depends on."""
        return self.folder / f"{fingerprint([key, versions()])}.job"

    def get(self, path: Path) -> Any:
        # An entry that is absent or damaged in any way is simply computed again.
        with suppress(Exception):
            name, outcome = read_archive(path, lambda _: None, load_own_estimators)
            return outcome if name == path.name else None
        return None

    def put(self, path: Path, outcome: Any) -> None:
        if outcome.error or outcome.cut_short:
            return
        # An estimator that cannot be saved, or a full disk, costs the entry and not the run.
        with suppress(HoldwaterError), atomic_path(path) as temporary:
            write_archive((path.name, outcome), temporary, "holdwater-job", Packer())
