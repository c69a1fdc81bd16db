"""How many held-out values the 90% prediction intervals cover, on random-split regressions.

python benchmarks/prediction_intervals.py DATA
"""

import logging
import sys

import numpy as np
from real_tables import cleaned, specs
from sklearn.model_selection import train_test_split

import holdwater as hw

# Splits are repeated until this many rows have been held out, to bring the noise under 1%.
HELD_ROWS = 1_500

logging.disable()
for spec in specs(*sys.argv[1:]):
    if spec["kind"] != "regression" or spec["time"] or spec["group"]:
        continue
    frame, covered = cleaned(spec), []
    for seed in range(-(-3 * HELD_ROWS // len(frame))):
        train, held = train_test_split(frame, test_size=1 / 3, random_state=seed)
        model = hw.fit(train, spec["target"], time=False, group=False)
        (low, high), truth = model.predict_interval(held).to_numpy().T, held[spec["target"]]
        covered += list((low <= truth) & (truth <= high))
    print(f"{spec['name']}: {np.mean(covered):.1%} of {len(covered):,}", flush=True)
