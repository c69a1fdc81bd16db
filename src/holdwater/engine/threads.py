"""How many cores there are to use, and holding BLAS to one thread while we use them."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from threading import Lock

from threadpoolctl import ThreadpoolController

from holdwater.io.cgroups import cpu_quota

_cpu_quota = cache(cpu_quota)


def all_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, _cpu_quota()))


@cache
def _thread_pools(with_scipy: bool) -> ThreadpoolController:
    """Finding the libraries takes longer than predicting a row. SciPy brings a BLAS of its own."""
    return ThreadpoolController()


class BlasLimit:
    """The limit is the whole process's, so the last of any concurrent calls to end lifts it."""

    def __init__(self) -> None:
        self.lock, self.holders, self.limits = Lock(), 0, ExitStack()
        self.limited: set[ThreadpoolController] = set()

    @contextmanager
    def __call__(self, scipy: bool = False) -> Iterator[None]:
        """The limit reaches only a BLAS that is loaded, so work that may use SciPy's says so."""
        if scipy:
            import_module("scipy.linalg")
        with self.lock:
            pools = _thread_pools("scipy.linalg._fblas" in sys.modules)
            if pools not in self.limited:
                self.limits.enter_context(pools.select(user_api="blas").limit(limits=1))
                self.limited.add(pools)
            self.holders += 1
        try:
            yield
        finally:
            with self.lock:
                self.holders -= 1
                if not self.holders:
                    self.limits.close()
                    self.limited.clear()


# Even for a few rows, since the last digit of a sum depends on how many threads share it.
one_blas_thread = BlasLimit()
