"""Large inputs, each as a whole process: seconds and peak memory.

python benchmarks/large.py [auction] [tall] [wide] [time-limit] [stream]
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import HOLDWATER, generated, make_table, measure


def write_auction_table(path):
    """The shape of the full bulldozer file: 412,698 rows by 53 columns, most of them sparse."""
    import numpy as np
    import polars as pl

    rows, random = 412_698, np.random.default_rng(0)
    model = (5_000 * random.random(rows) ** 3).astype(int)
    day = (8_500 * random.random(rows) ** 0.6).astype(int)
    age = random.gamma(3, 3, rows).astype(int)
    log_price = 10.3 + random.normal(0, 0.5, 5_000)[model] - 0.04 * age + day / 25_000
    table = {
        "SalesID": 1_139_246 + 3 * np.arange(rows),
        "SalePrice": np.exp(log_price + random.normal(0, 0.22, rows)).round(-2),
        "MachineID": random.integers(1_000_000, size=rows),
        "ModelID": model,
        "YearMade": np.where(random.random(rows) < 0.1, 1000, 1989 + day // 365 - age),
        "Hours": pl.Series(
            np.where(random.random(rows) < 0.6, np.nan, age * 400 + model % 400), nan_to_null=True
        ),
        "saledate": pl.Series(day + 6_950).cast(pl.Date).dt.strftime("%-m/%-d/%Y 0:00"),
    }
    for at in range(46):
        levels = [5_000, 1_900, 170, 74, 53][at] if at < 5 else 2 + at % 9
        codes = (
            random.integers(levels, size=5_000)[model]
            if at % 4
            else random.integers(levels, size=rows)
        )
        blank = (at > 5) & (random.random(5_000)[model] < 0.7)
        names = pl.Series([*(f"Kind {n}" for n in range(levels)), None])
        table[f"Option{at}"] = names.gather(np.where(blank, levels, codes))
    pl.DataFrame(table).write_csv(path)


def write_long_table(path):
    with Path(path).open("wb") as file:
        for part in range(20):
            generated(500_000, 10, seed=part).write_csv(file, include_header=part == 0)


def auction(folder):
    measure(sys.executable, __file__, "write_auction_table", folder / "t.csv")
    example = Path(__file__).parents[1] / "examples" / "auction_prices.py"
    return measure(sys.executable, example, folder / "t.csv", "--out", folder / "submission.csv")


def fitted(folder, rows, columns, *options):
    table = make_table(folder / "t.csv", rows, columns)
    run = measure(*HOLDWATER, "fit", table, "--target", "y", "--json", *options)
    result = json.loads(run.output)
    return f"{run}, test RMSE {result['test_score']['value']:.3f}, skipped {result['skipped']}"


def stream(folder):
    fitted(folder, 5_000, 10, "--out", folder / "m.hw")
    measure(sys.executable, __file__, "write_long_table", folder / "long.csv")
    files = (folder / "m.hw", folder / "long.csv")
    return measure(*HOLDWATER, "predict", *files, "--name", "y", "--out", folder / "out.csv")


CASES = {
    "auction": auction,
    "tall": lambda folder: fitted(folder, 1_000_000, 50),
    "wide": lambda folder: fitted(folder, 2_000, 5_000),
    "time-limit": lambda folder: fitted(folder, 500_000, 50, "--time-limit", "20"),
    "stream": stream,
}

if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1].startswith("write_"):
        globals()[sys.argv[1]](sys.argv[2])
        sys.exit()
    for name in sys.argv[1:] or CASES:
        with TemporaryDirectory() as scratch:
            print(f"{name}: {CASES[name](Path(scratch))}", flush=True)
