"""The same jobs on dask.distributed."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from holdwater.engine.threads import one_blas_thread
from holdwater.errors import HoldwaterError, import_extra

CONNECT_SECONDS = 10


class Cluster:
    def __init__(self, scheduler: Any) -> None:
        self.distributed = import_extra("distributed", "dask")
        self.owned = not isinstance(scheduler, self.distributed.Client)
        self.client = scheduler
        try:
            if self.owned:
                options = {"timeout": CONNECT_SECONDS, "set_as_default": False}
                self.client = self.distributed.Client(scheduler, **options)
            self.client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
        except (OSError, TypeError, ValueError) as error:
            raise HoldwaterError(f"No Dask cluster answers at {scheduler!r}: {error}") from error
        self.sent: tuple[Any, Any] = (None, None)

    @property
    def threads(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)

    @property
    def memory(self) -> float:
        """The smallest worker's limit, in bytes."""
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        return min(worker["memory_limit"] or float("inf") for worker in workers)

    def map(
        self, function: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any]
    ) -> Iterator[tuple[int, Any]]:
        """Yields each item's position and result as it finishes."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            if self.sent[0] is not shared:
                # As a task, not scattered: the scheduler can then restore it if its worker dies.
                self.sent = (shared, self.client.submit(Parcel(shared).open, pure=False))
            futures = [
                self.client.submit(_call, function, self.sent[1], Parcel(item), pure=False)
                for item in items
            ]
        positions = {future.key: at for at, future in enumerate(futures)}
        try:
            for future in self.distributed.as_completed(futures, loop=self.client.loop):
                yield positions[future.key], future.result()
        except self.distributed.KilledWorker as error:
            raise HoldwaterError(f"A job kept killing its worker; add memory. {error}") from error
        finally:
            self.client.cancel([future for future in futures if not future.done()])

    def close(self) -> None:
        if self.owned:
            self.client.close()


class Parcel:
    """Hides a value from Dask, which would take dataclasses apart in search of futures."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def open(self) -> Any:
        return self.value


def _call(function: Callable[[Any, Any], Any], shared: Any, item: Parcel) -> Any:
    with one_blas_thread(scipy=True):
        return function(shared, item.value)
