"""How often `compare` calls two equally good formulas different, and how often it finds a real gap.

python benchmarks/compare_errors.py [--runs 500]
"""

import argparse
import logging

import numpy as np
import polars as pl
from score_intervals import draw

import holdwater as hw

ROWS = 400
# y = a + b + noise. The weights of a and b are equal, or b's is half of a's.
CASES = {
    "equal, different columns": (1.0, ["y ~ a", "y ~ b"]),
    "equal, each with a useless column": (0.0, ["y ~ a + b", "y ~ a + c"]),
    "power: one column is twice as strong": (0.5, ["y ~ a", "y ~ b"]),
    "power: an added column of weight 0.3": (0.3, ["y ~ a", "y ~ a + b"]),
}
OPTIONS = {
    "independent": {"time": False, "group": False},
    "grouped": {"group": "g"},
    "autocorrelated": {"time": "t"},
}


def called_different(seed, dependence, weight, formulas):
    frame = draw(np.random.default_rng(seed), ROWS, "regression", dependence)
    noise = np.sqrt(2) * pl.col("y") - 0.8 * pl.col("a") + 0.6 * pl.col("b")
    frame = frame.with_columns(y=pl.col("a") + weight * pl.col("b") + noise)
    return len(hw.compare(frame, formulas, seed=seed, threads=1, **OPTIONS[dependence]).tied) == 1


if __name__ == "__main__":
    logging.disable()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    runs = range(parser.parse_args().runs)
    print("| case |", " | ".join(OPTIONS), "|\n| --- | ---: | ---: | ---: |")
    for name, case in CASES.items():
        rates = (
            np.mean([called_different(seed, each, *case) for seed in runs]) for each in OPTIONS
        )
        print(f"| {name} |", " | ".join(f"{rate:.1%}" for rate in rates), "|", flush=True)
