"""Time reading and typing a CSV file against pandas, and at a tenth of its rows.

python benchmarks/reading.py flights.csv.gz
"""

import argparse
import gzip
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from holdwater.io.reading import read_table
from holdwater.schema.schema import Schema, infer_schema


def best_seconds(work: Callable[[], object], repeats: int) -> tuple[float, float]:
    """Wall-clock and CPU seconds of the fastest run."""
    runs = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        runs.append((time.perf_counter() - wall, time.process_time() - cpu))
    return min(runs)


def with_holdwater(path: Path) -> Schema:
    return infer_schema(read_table(path))[0]


def with_pandas(path: Path, dates: list[str]) -> pd.DataFrame:
    frame = pd.read_csv(path)
    return frame.assign(**{name: pd.to_datetime(frame[name]) for name in dates})


def compare(label: str, path: Path, dates: list[str], repeats: int) -> float:
    ours, our_cpu = best_seconds(lambda: with_holdwater(path), repeats)
    theirs, their_cpu = best_seconds(lambda: with_pandas(path, dates), repeats)
    print(
        f"{label:<12} holdwater {ours:.3f} s ({our_cpu:.3f} CPU)   "
        f"pandas {theirs:.3f} s ({their_cpu:.3f} CPU)   {theirs / ours:.2f} times as fast"
    )
    return ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="a CSV file with one row per line, or its gzip")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    path, repeats = options.path, options.repeats
    dates = [column.name for column in with_holdwater(path).columns if column.kind == "date"]
    if path.suffix == ".gz":
        compare("packed", path, dates, repeats)
    text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    header, *rows = text.splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as folder:
        whole, tenth = Path(folder, "whole.csv"), Path(folder, "tenth.csv")
        whole.write_bytes(text)
        tenth.write_bytes(b"".join([header, *rows[::10]]))
        growth = compare("plain", whole, dates, repeats) / compare("a tenth", tenth, dates, repeats)
    print(f"Ten times the rows take {growth:.1f} times as long.")


if __name__ == "__main__":
    main()
