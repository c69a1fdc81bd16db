"""Time and peak memory of a forecast of many monthly series, read from a CSV file.

Usage: python benchmarks/forecast_scale.py [SERIES] [OPTION...]

Further options go to `holdwater forecast`, which runs as a whole process.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

STEPS, HORIZON, BATCH = 100, 12, 5_000


def write_series(path: Path, count: int) -> None:
    """In batches, since a child's peak memory counts its parent's at the moment it starts."""
    random, steps = np.random.default_rng(0), np.arange(STEPS)
    months = (np.datetime64("2015-01") + steps).astype("M8[D]")
    with path.open("wb") as file:
        for first in range(0, count, BATCH):
            size = min(BATCH, count - first)
            level, swing, shift = random.uniform((2, 0, 0), (8, 0.4, 12), (size, 3)).T[:, :, None]
            walk = random.normal(0.002, 0.02, (size, STEPS)).cumsum(axis=1)
            season = swing * np.sin(2 * np.pi * (steps + shift) / 12)
            values = np.exp(level + walk + season + random.normal(0, 0.05, walk.shape))
            item = np.repeat(np.arange(first, first + size), STEPS)
            table = {"item": item, "month": np.tile(months, size), "sales": values.ravel()}
            pl.DataFrame(table).write_csv(file, include_header=not first, float_precision=2)


def main(count: str = "100000", *options: str) -> None:
    with TemporaryDirectory() as folder:
        data, out = Path(folder, "sales.csv"), Path(folder, "forecast.parquet")
        write_series(data, int(count))
        command = [sys.executable, "-m", "holdwater", "forecast", str(data), "--out", str(out)]
        command += ["--target", "sales", "--id", "item", "--horizon", str(HORIZON), *options]
        started = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
        seconds = time.perf_counter() - started
    if status:
        sys.exit("The forecast failed.")
    peak = usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    print(f"{int(count):,} series of {STEPS} steps: {seconds:.1f} s", end=", ")
    print(f"{usage.ru_utime + usage.ru_stime:.1f} CPU s, {peak:.2f} GB at the peak")


if __name__ == "__main__":
    main(*sys.argv[1:])
