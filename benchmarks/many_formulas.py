"""Ten formulas by ten folds, beside a statsmodels loop over the same folds.

python benchmarks/many_formulas.py [ROWS]
"""

import logging
import sys
import time

import numpy as np
import statsmodels.formula.api as smf
from measuring import generated

import holdwater as hw

TERMS = ["x0", "x1", "x2", "x1:x2", "I(x0**2)", "np.abs(x3)", "c0", "x4", "x5", "x6"]
FORMULAS = ["y ~ " + " + ".join(TERMS[:count]) for count in range(1, 11)]

logging.disable()
frame = generated(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, 10).to_pandas()
frame = frame.astype({name: float for name in frame if name != "c0" and name != "c1"})
frame["fold"] = np.random.default_rng(0).permutation(len(frame)) % 10

start = time.perf_counter()
ours = hw.compare(frame, FORMULAS, folds="fold").table["score"].to_numpy()
our_seconds = time.perf_counter() - start

start, squares = time.perf_counter(), np.zeros(len(FORMULAS))
frame["c0"] = frame["c0"].astype("category")
for fold in range(10):
    train, held = frame[frame["fold"] != fold], frame[frame["fold"] == fold]
    for at, formula in enumerate(FORMULAS):
        squares[at] += ((smf.ols(formula, train).fit().predict(held) - held["y"]) ** 2).sum()
their_seconds = time.perf_counter() - start

print(f"holdwater {our_seconds:.1f} s, statsmodels {their_seconds:.1f} s")
print(f"{their_seconds / our_seconds:.1f} times as fast")
print(f"largest difference in RMSE: {np.abs(ours - np.sqrt(squares / len(frame))).max():.1e}")
