"""Time for a formula with absorbed effects on a large panel, and how close it is to the truth.

python benchmarks/fixed_effects.py [ROWS] [ENTITIES]
"""

import logging
import sys
import time

import numpy as np
import polars as pl

import holdwater as hw

rows, entities = [*map(int, sys.argv[1:]), *(1_000_000, 10_000)[len(sys.argv) - 1 :]]
random = np.random.default_rng(0)
firm, year = random.integers(entities, size=rows), random.integers(2000, 2020, size=rows)
level = random.normal(size=entities)[firm]
x, z = level + random.normal(size=rows), random.normal(size=rows)
y = 2 * level + 0.1 * (year - 2000) - 0.6 * x + 0.2 * z + random.normal(size=rows)
names = pl.Series([f"firm {n}" for n in range(entities)]).gather(firm)
panel = pl.DataFrame({"firm": names, "year": year, "x": x, "z": z, "y": y})

logging.disable()
for formula in ("y ~ x + z | firm", "y ~ x + z | firm + year"):
    start, busy = time.perf_counter(), time.process_time()
    result = hw.compare(panel, [formula], cluster="firm")
    compared = time.perf_counter() - start
    slope = result.models[0].coefficients.row(0, named=True)
    print(
        f"{formula}: compared in {compared:.1f} s, {time.perf_counter() - start:.1f} s with its "
        f"model ({time.process_time() - busy:.1f} s of CPU); x is {slope['estimate']:.4f} "
        f"({slope['std_error']:.4f}) for a true -0.6"
    )
