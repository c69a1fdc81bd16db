"""One run of `fit`: on this machine or, for a table too large for it, on a cluster's workers."""

from os import PathLike
from typing import Any

import polars as pl

from holdwater.engine.cluster import Cluster
from holdwater.io.memory import machine_memory
from holdwater.io.parquet import parquet_parts, scan_file
from holdwater.runs import Call
from holdwater.tabular.fitted import TrainedModel
from holdwater.tabular.train import train

# The cells, their encodings and a fold's copy of those.
WORKING_BYTES_PER_CELL = 48


def fit_table(
    data: Any, call: Call, weights: dict[str, float] | None = None, audited: bool = True
) -> TrainedModel:
    """With `weights`, the blend is fixed. Unless `audited`, no column is checked for leaks."""
    with call.running() as runner:
        if runner.cluster and (cells := _too_large(data, runner.cluster)):
            from holdwater.tabular.distributed.boosting import fit_partitioned

            return fit_partitioned(data, cells, call, runner)
        return train(data, call, runner, weights, audited)


def _too_large(data: Any, cluster: Cluster) -> int:
    """The cells of a Parquet table that this machine or a worker cannot hold, and otherwise 0."""
    parts = parquet_parts(data) if isinstance(data, str | PathLike) else []
    scans = [scan_file(part) for part in parts]
    cells = sum(len(s.collect_schema()) * s.select(pl.len()).collect().item() for s in scans)
    return cells if cells * WORKING_BYTES_PER_CELL > min(machine_memory(), cluster.memory) else 0
