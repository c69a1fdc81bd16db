"""Two Dask workers on loopback: the overhead per job, and a table that neither could hold.

python benchmarks/cluster.py
"""

import logging
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from distributed import Client, LocalCluster
from measuring import generated

import holdwater as hw

WORKER_BYTES = 1_200_000_000
PARTS, PART_ROWS, COLUMNS = 15, 250_000, 40
BOOSTER = [[hw.Learner("lightgbm", n_estimators=60, learning_rate=0.25, categories="codes")]]


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def overhead(client):
    frame, jobs = generated(20_000, 20), 200
    layers = [[hw.Learner("lightgbm", n_estimators=1, sample=200)]]
    options = {"layers": layers, "folds": jobs, "test": 0, "metric": "mae", "threads": 2}
    hw.fit(frame, "y", dask=client, **options | {"folds": 4})
    here, there = (timed(hw.fit, frame, "y", dask=each, **options)[1] for each in (None, client))
    print(f"{jobs} tiny jobs on 20,000 rows: {here:.2f} s on threads, {there:.2f} s on the cluster")
    start = time.perf_counter()
    client.gather(client.map(abs, range(2_000), pure=False))
    print(f"the scheduler alone: {(time.perf_counter() - start) / 2:.2f} ms per task")


def partitioned(client, folder):
    for part in range(PARTS):
        generated(PART_ROWS, COLUMNS, seed=part).write_parquet(folder / f"part-{part}.parquet")
    size = PARTS * PART_ROWS * (COLUMNS + 1) * 8
    print(f"a table of {size / 1e9:.2f} GB as doubles; each worker may use {WORKER_BYTES / 1e9} GB")
    fresh, options = (
        generated(200_000, COLUMNS, seed=99),
        {"layers": BOOSTER, "train_on_all": False},
    )
    for name, dask in (("across the workers", client), ("in memory", None)):
        model, seconds = timed(hw.fit, folder, "y", dask=dask, **options)
        print(f"{name}: RMSE {model.evaluate(fresh).score.value:.4f} on new rows, {seconds:.0f} s")


if __name__ == "__main__":
    logging.getLogger("holdwater").setLevel(logging.ERROR)
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, memory_limit=WORKER_BYTES, **where
        ) as cluster,
        Client(cluster) as connected,
        TemporaryDirectory() as scratch,
    ):
        overhead(connected)
        partitioned(connected, Path(scratch))
