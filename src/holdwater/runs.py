"""One call of a public function: its options, its clock and its runner."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from holdwater.engine.fingerprint import LIBRARIES, fingerprint, versions
from holdwater.engine.progress import progress_bar
from holdwater.engine.runner import Runner, start_runner
from holdwater.options.holdout_spec import names_a_file
from holdwater.options.parsing import Options, parse_options
from holdwater.summary import Provenance, Summary

S = TypeVar("S", bound=Summary)

# They say where a run happened, not what it was, and may hold a path or an address.
PLACE_OPTIONS = ("cache", "dask", "threads", "report", "out", "save", "plot")
METHODS = ("evaluate", "monitor", "refit")


@dataclass(frozen=True, eq=False)
class Call:
    command: str
    # The options that the user gave, as they wrote them, and the shared ones parsed.
    given: Mapping[str, Any]
    options: Options
    started: float = field(default_factory=time.monotonic)

    @classmethod
    def of(cls, command: str, given: Mapping[str, Any], **defaults: Any) -> "Call":
        return cls(command, given, parse_options({**defaults, **given}))

    def but(self, **options: Any) -> "Call":
        return replace(self, options=replace(self.options, **options))

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    @contextmanager
    def running(self) -> Iterator[Runner]:
        options = self.options
        until = None if options.time_limit is None else time.monotonic() + options.time_limit
        # SciPy's import would be much of a small default run's time, so there the jobs ask for it.
        scipy = self.command not in ("fit", "forecast") or bool(options.layers)
        with (
            progress_bar() as progress,
            start_runner(
                options.threads, until, options.cache, options.dask, progress, scipy
            ) as runner,
        ):
            yield runner

    def provenance(self, source: str, content: Any) -> Provenance:
        given = self.given
        shown = [f"{key}={_shown(key, given[key])}" for key in given if key not in PLACE_OPTIONS]
        owner = "model" if self.command in METHODS else "hw"
        text = f"{owner}.{self.command}({', '.join([repr(source), *shown])})"
        digest = fingerprint(content)[:16]
        return Provenance(text, self.options.seed, versions(LIBRARIES), digest, self.seconds)

    def timed(self, summary: S) -> S:
        """The summary with the call's time until now."""
        return replace(summary, provenance=replace(summary.provenance, seconds=self.seconds))


def _shown(key: str, value: Any) -> str:
    """An option's value with no folder, no data and no memory address in it."""
    if isinstance(value, PathLike) or (key in ("test", "valid", "future") and names_a_file(value)):
        return repr(Path(value).name)
    if hasattr(value, "shape") or hasattr(value, "function"):
        return f"<{type(value).__name__}>"
    text = " ".join(repr(value).split())
    return text if len(text) <= 2_000 and " at 0x" not in text else "..."
