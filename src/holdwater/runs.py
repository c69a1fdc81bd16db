"""The start of a call: its clock, its runner, and where its notes go."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from holdwater.engine.fingerprint import LIBRARIES, fingerprint, versions
from holdwater.engine.progress import progress_bar
from holdwater.engine.runner import Runner, start_runner
from holdwater.options.holdout_spec import names_a_file
from holdwater.options.parsing import Options
from holdwater.summary import Provenance

# They say where a run happened, not what it was, and may hold a path or an address.
PLACE_OPTIONS = ("cache", "dask", "threads", "report", "out", "save", "plot")


@contextmanager
def running(options: Options) -> Iterator[Runner]:
    until = None if options.time_limit is None else time.monotonic() + options.time_limit
    with (
        progress_bar() as progress,
        start_runner(options.threads, until, options.cache, options.dask, progress) as runner,
    ):
        yield runner


def provenance(
    command: str, source: str, given: Mapping[str, Any], content: Any, started: float
) -> Provenance:
    shown = [f"{key}={_shown(key, given[key])}" for key in given if key not in PLACE_OPTIONS]
    call = f"hw.{command}({', '.join([repr(source), *shown])})"
    digest = fingerprint(content)[:16]
    seconds = time.monotonic() - started
    return Provenance(call, int(given.get("seed", 0)), versions(LIBRARIES), digest, seconds)


def _shown(key: str, value: Any) -> str:
    """An option's value with no folder, no data and no memory address in it."""
    if isinstance(value, PathLike) or (key in ("test", "valid", "future") and names_a_file(value)):
        return repr(Path(value).name)
    if hasattr(value, "shape") or hasattr(value, "function"):
        return f"<{type(value).__name__}>"
    text = " ".join(repr(value).split())
    return text if len(text) <= 2_000 and " at 0x" not in text else "..."
