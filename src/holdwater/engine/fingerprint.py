"""Digests of data and of the software that reads it."""

import hashlib
from functools import cache
from importlib import metadata
from typing import Any

import numpy as np
import polars as pl

from holdwater.stored import Foreign, Stored

LIBRARIES = ("holdwater", "numpy", "scipy", "polars", "scikit-learn", "lightgbm")
OTHER_LIBRARIES = ("xgboost", "xgboost-cpu", "catboost", "formulaic")


@cache
def versions(names: tuple[str, ...] = LIBRARIES + OTHER_LIBRARIES) -> dict[str, str]:
    found = (next(iter(metadata.distributions(name=name)), None) for name in names)
    return {name: each.version for name, each in zip(names, found, strict=True) if each}


def fingerprint(value: Any) -> str:
    digest = hashlib.sha256()
    _absorb(digest, value)
    return digest.hexdigest()


def _absorb(digest: Any, value: Any) -> None:
    if isinstance(value, np.ndarray):
        digest.update(f"{value.dtype}{value.shape}".encode())
        digest.update(np.ascontiguousarray(value).ravel().view(np.uint8).data)
    elif isinstance(value, pl.DataFrame):
        _absorb(digest, [value.columns, value.hash_rows().to_numpy() if value.width else None])
    elif isinstance(value, dict):
        _absorb(digest, sorted(value.items()))
    elif isinstance(value, list | tuple):
        digest.update(f"[{len(value)}".encode())
        for item in value:
            _absorb(digest, item)
    elif isinstance(value, Stored):
        _absorb(digest, [type(value).__name__, value.__getstate__()])
    elif isinstance(value, Foreign):
        import cloudpickle

        digest.update(cloudpickle.dumps(value.value))
    elif hasattr(value, "indptr"):
        _absorb(digest, [value.shape, value.indptr, value.indices, value.data])
    else:
        digest.update(f"{value!r},".encode())
