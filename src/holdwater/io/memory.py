"""Refusing a table that this machine cannot hold, before trying to."""

import ctypes
import os
import sys

from holdwater.errors import HoldwaterError
from holdwater.io.cgroups import memory_limit

# A cell as written takes 16 bytes and its typed twin 8.
_BYTES_PER_CELL = 24


def machine_memory() -> float:
    """Bytes that this process may use: the least of the hardware's, container's and its own."""
    if sys.platform == "win32":
        return float("inf")
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), memory_limit()]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


def check_fits(name: str, cells: float, text_bytes: float = 0) -> None:
    needed, available = cells * _BYTES_PER_CELL + text_bytes, machine_memory()
    if needed > available:
        raise HoldwaterError(
            f"{name} will not fit in memory: about {cells / 1e6:,.0f} million cells need "
            f"{gigabytes(needed)} and this machine has {gigabytes(available)}. Use fewer rows or "
            "columns, or save it as a folder of Parquet parts and pass a cluster with `dask`."
        )


def gigabytes(size: float) -> str:
    return f"{size / 2**30:,.1f} GB"


def return_freed_memory() -> None:
    """glibc keeps what each thread has freed, which would add to the peak of a large fit."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
