"""Runs jobs on threads or a cluster, through the cache, within the time limit."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import Any, TypeVar

from holdwater.engine.cache import Cache
from holdwater.engine.cluster import Cluster
from holdwater.engine.fingerprint import fingerprint
from holdwater.engine.job import Job, Outcome, run_job
from holdwater.engine.threads import all_cores, one_blas_thread
from holdwater.features.training import Training
from holdwater.io.memory import return_freed_memory
from holdwater.learners.contract import Clock

T = TypeVar("T")
LARGE_CELLS = 1_000_000
WITHOUT_SCIPY = ("baseline", "lightgbm", "mlp")
# Called with what is being done, and how many of how many jobs have finished.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Runner:
    """One single-threaded job per core. `until` is on the monotonic clock."""

    threads: int = 1
    until: float | None = None
    cache: Cache | None = None
    cluster: Cluster | None = None
    progress: Progress = lambda label, done, total: None
    cancelled: Event = field(default_factory=Event)

    @property
    def remaining(self) -> float:
        return float("inf") if self.until is None else self.until - time.monotonic()

    @property
    def slots(self) -> int:
        return self.cluster.threads if self.cluster else self.threads

    def share(self, fraction: float) -> "Runner":
        """This runner with only a part of the remaining time."""
        if self.until is None:
            return self
        return replace(self, until=time.monotonic() + fraction * self.remaining)

    def here(self) -> "Runner":
        """For small jobs that are not worth sending or storing, and must finish."""
        return replace(self, cluster=None, cache=None, until=None)

    def clock(self) -> Clock:
        return Clock(self.until, self.cancelled)

    def run(self, data: Training, jobs: Sequence[Job], label: str = "Training") -> list[Outcome]:
        spare = max(self.threads // max(len(jobs), 1), 1)

        def run_locally(data: Training, job: Job) -> Outcome:
            if self.until is not None and job.learner.algorithm == "estimator":
                from holdwater.engine.isolated import run_isolated

                return run_isolated(data, job, self.clock())
            if data.inputs.numbers.size > LARGE_CELLS:
                return_freed_memory()
            return run_job(data, job, spare, self.clock())

        def key(job: Job) -> Any:
            content = data.once("fingerprint", lambda: fingerprint(data.content()))
            rows = [(fold.train, fold.scored) for fold in job.folds]
            return [content, rows, job.learner, job.learner.settings, job.found]

        # A fresh copy, so that the encodings go when these jobs are done.
        function, shared = (run_job, data) if self.cluster else (run_locally, replace(data))
        # Here and not in the jobs, since only the thread that first set the limit can extend it.
        with one_blas_thread(any(job.learner.algorithm not in WITHOUT_SCIPY for job in jobs)):
            return self.map(function, shared, jobs, label, key)

    def map(
        self,
        function: Callable[[Any, Any], T],
        shared: Any,
        items: Sequence[Any],
        label: str,
        key: Callable[[Any], Any] | None = None,
    ) -> list[T]:
        """`function(shared, item)` for each item, in parallel.

        With a `key`, results are cached. They must be Stored, with `error` and `cut_short`.
        """
        cache = self.cache if key else None
        paths = [cache.path(key(item)) for item in items] if cache and key else []
        results = [cache.get(path) for path in paths] if cache else [None] * len(items)
        waiting = [at for at, result in enumerate(results) if result is None]
        for at, result in self._finishing(function, shared, [items[at] for at in waiting], label):
            results[waiting[at]] = result
            if cache:
                cache.put(paths[waiting[at]], result)
        return results  # type: ignore[return-value]

    def _finishing(
        self, function: Callable[[Any, Any], T], shared: Any, items: Sequence[Any], label: str
    ) -> Iterator[tuple[int, T]]:
        self.progress(label, 0, len(items))
        spread = self.cluster.map if self.cluster else self._on_threads
        for done, pair in enumerate(spread(function, shared, items), 1):
            self.progress(label, done, len(items))
            yield pair

    def _on_threads(
        self, function: Callable[[Any, Any], T], shared: Any, items: Sequence[Any]
    ) -> Iterator[tuple[int, T]]:
        pool = ThreadPoolExecutor(self.threads)
        try:
            futures = {pool.submit(function, shared, item): at for at, item in enumerate(items)}
            for future in as_completed(futures):
                yield futures[future], future.result()
        except BaseException:
            self.cancelled.set()
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def start_runner(
    threads: int | None = None,
    until: float | None = None,
    cache: str | os.PathLike[str] | None = None,
    dask: Any = None,
    progress: Progress = Runner.progress,
    scipy: bool = False,
) -> Iterator[Runner]:
    with ExitStack() as cleanup:
        cleanup.enter_context(one_blas_thread(scipy))
        cluster = None if dask is None else Cluster(dask)
        if cluster:
            cleanup.callback(cluster.close)
        store = None if cache is None else Cache(Path(cache))
        yield Runner(threads or all_cores(), until, store, cluster, progress)
