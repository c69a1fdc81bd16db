"""What a report adds to a fit: seconds on a table of yours, and bytes on a million made-up rows.

Usage: python report_cost.py DATA TARGET
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import holdwater as hw


def seconds(data: str, target: str, report: Path | None) -> float:
    start = time.perf_counter()
    hw.fit(data, target, report=report)
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "report.html"
    plain, reported = (
        min(seconds(sys.argv[1], sys.argv[2], report) for _ in range(2)) for report in (None, path)
    )
    print(f"fit: {plain:.1f} s; a report adds {reported - plain:.1f} s")
    random = np.random.default_rng(0)
    x = random.normal(size=(1_000_000, 10))
    hw.fit(x, x[:, 0] + random.normal(size=len(x)), layers=[["linear"]], folds=2, report=path)
    print(f"the report of a million rows: {path.stat().st_size / 1e3:.0f} kB")
