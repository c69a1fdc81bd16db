"""Timing whole processes, and tables to time them on."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from tempfile import TemporaryFile

HOLDWATER = (sys.executable, "-m", "holdwater")


@dataclass
class Run:
    seconds: float
    megabytes: int
    output: str

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:,} MB"


def measure(*command):
    """The peak includes this process's size at the time, so callers should stay small."""
    with TemporaryFile("w+") as out, TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0)
        errors.seek(0)
        if status:
            raise SystemExit(f"{command} failed:\n{errors.read()[-2_000:]}")
        return Run(seconds, usage.ru_maxrss // 1024, out.read())


def clocked(call, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return sorted(times)[repeats // 2]


def make_table(path, rows, columns):
    """In another process, to keep this one small."""
    measure(sys.executable, __file__, path, rows, columns)
    return path


def generated(rows, columns, seed=0):
    """A fifth of the columns are categories. `y` bends, and has an interaction and noise."""
    import numpy as np
    import polars as pl

    random, categories = np.random.default_rng(seed), min(columns // 5, 20)
    x = random.standard_normal((columns - categories, rows), dtype=np.float32).round(3)
    y = np.sin(2 * x[0]) + x[1] * x[2] + 0.5 * np.abs(x[3]) + 0.1 * x[4:20].sum(axis=0)
    table = {f"x{at}": column for at, column in enumerate(x)}
    for at in range(categories):
        levels = 4 * (at + 1) ** 2
        codes = random.integers(levels, size=rows)
        y += 0.3 * np.random.default_rng(at).normal(size=levels)[codes]
        table[f"c{at}"] = pl.Series([f"level {n}" for n in range(levels)]).gather(codes)
    return pl.DataFrame({**table, "y": (y + random.normal(size=rows)).round(3)})


if __name__ == "__main__":
    frame = generated(int(sys.argv[2]), int(sys.argv[3]))
    (frame.write_parquet if sys.argv[1].endswith(".parquet") else frame.write_csv)(sys.argv[1])
