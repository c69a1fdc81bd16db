"""How often the test score's 95% interval covers the true loss.

    python benchmarks/score_intervals.py [--runs 200] [--portfolio]

Each run draws a table, fits with train_on_all=False, and takes the true loss of that model from
a large fresh draw: new rows, new groups, or many independent continuations of the series. The
grid uses the linear learner; --portfolio runs the default portfolio on one setting instead.
An autocorrelated table is split by time, so its interval is the wider range for the next period.
"""

import argparse
import logging
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context

import numpy as np
import polars as pl
from scipy.signal import lfilter

import holdwater as hw
from holdwater.scoring.metrics import named_scorer

TRUTH_ROWS = 60_000
GROUP_ROWS = 10
# Of each column and of the noise, from one row to the next.
AUTOCORRELATION = 0.7


def draw(random, rows, kind, dependence):
    """Three columns and a noise term, half of whose variance a group shares."""
    parts = random.normal(size=(rows, 4))
    extra = {}
    if dependence == "grouped":
        extra["g"] = np.arange(rows) // GROUP_ROWS
        parts = (parts + random.normal(size=(rows, 4))[extra["g"]]) / np.sqrt(2)
    elif dependence == "autocorrelated":
        extra["t"] = np.arange(rows)
        parts = lfilter([np.sqrt(1 - AUTOCORRELATION**2)], [1, -AUTOCORRELATION], parts, axis=0)
    y = parts @ [0.8, -0.6, 0, 1] / np.sqrt(2)
    y = {"regression": y, "balanced": y > 0, "5% positive": y > 1.645}[kind]
    return pl.DataFrame({"a": parts[:, 0], "b": parts[:, 1], "c": parts[:, 2], "y": y, **extra})


def one_run(job):
    (rows, kind, dependence), seed, layers = job
    logging.disable()
    random = np.random.default_rng([seed, rows, len(kind), len(dependence)])
    frame = draw(random, rows, kind, dependence)
    options = {
        "time": "t" if dependence == "autocorrelated" else False,
        "group": "g" if dependence == "grouped" else False,
        "drop": "t" if dependence == "autocorrelated" else None,
    }
    try:
        model = hw.fit(
            frame, "y", layers=layers, train_on_all=False, threads=1, seed=seed, **options
        )
    except hw.HoldwaterError:
        return False, np.nan, True
    fresh = draw(random, TRUTH_ROWS, kind, "independent")
    predicted = model.predict(fresh) if kind == "regression" else model.predict_proba(fresh)[:, 1]
    truth = fresh["y"].to_numpy().astype(float if kind == "regression" else int)
    score = model.test_score
    true = named_scorer(score.metric)(truth, predicted[:, None])
    small = any(finding.code == "small-test" for finding in model.findings)
    return score.low <= true <= score.high, score.high - score.low, small


def percent(flags):
    return f"{np.mean(flags):.1%}" if len(flags) else "-"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--portfolio", action="store_true")
    parser.add_argument("--processes", type=int)
    args = parser.parse_args()
    kinds = ("regression", "balanced", "5% positive")
    settings = list(product((300, 5_000), kinds, ("independent", "grouped", "autocorrelated")))
    settings, layers = (
        ([(5_000, "regression", "independent")], None)
        if args.portfolio
        else (settings, [["linear"]])
    )
    print("| rows | target | dependence | covered | median width | flagged small | those covered |")
    print("| ---: | --- | --- | ---: | ---: | ---: | ---: |")
    everything = []
    with ProcessPoolExecutor(args.processes, get_context("spawn")) as pool:
        for setting in settings:
            jobs = [(setting, seed, layers) for seed in range(args.runs)]
            covered, width, small = map(np.array, zip(*pool.map(one_run, jobs), strict=True))
            everything += list(covered[~small])
            cells = [*setting, percent(covered[~small]), f"{np.nanmedian(width):.3f}"]
            print(
                "|",
                " | ".join(map(str, [*cells, small.sum(), percent(covered[small])])),
                "|",
                flush=True,
            )
    print(f"\nAll {len(everything):,} unflagged runs: {percent(everything)}")
