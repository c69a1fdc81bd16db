"""Write the model files that every later release must open, with their predictions.

Run it once when the format's VERSION changes. It never replaces a file.
"""

from pathlib import Path

import numpy as np
import polars as pl

import holdwater as hw
from holdwater.modelfile.file import VERSION

FOLDER = Path(__file__).parents[1] / "tests" / "modelfile" / "released"
ROWS = 600
SMALL = {
    "linear": {"numbers": "pieces"},
    "knn": {"sample": 60},
    "forest": {"n_estimators": 2, "max_depth": 3},
    "lightgbm": {"n_estimators": 4, "engineered": True, "linear_start": True},
    "xgboost": {"n_estimators": 2, "max_depth": 2},
    "kernel": {"max_rows": 30},
    "mlp": {"hidden": 4, "epochs": 2},
}


def keep(name: str, model: object, expected: pl.DataFrame) -> None:
    path = FOLDER / f"format-{VERSION}-{name}.hw"
    if not path.exists():
        model.save(path)
        expected.write_parquet(path.with_suffix(".parquet"))


random = np.random.default_rng(0)
a, b = random.random((2, ROWS))
table = pl.DataFrame(
    {
        "a": a,
        "b": b,
        "gappy": pl.Series(np.where(a > 0.9, np.nan, random.random(ROWS)), nan_to_null=True),
        "kind": [f"kind {n}" for n in random.integers(15, size=ROWS)],
        "day": np.datetime64("2020-01-01") + random.integers(400, size=ROWS),
        "words": [" ".join(f"w{n}" for n in row) for row in random.integers(20, size=(ROWS, 6))],
    }
)
y = np.sin(14 * a) * np.cos(14 * b) + a + random.normal(0, 0.1, ROWS)
learners = [hw.Learner(name, **parameters) for name, parameters in SMALL.items()]
FOLDER.mkdir(exist_ok=True)
for name, target, layers in (
    ("regression", y, [learners, ["linear"]]),
    ("multiclass", np.digitize(y, [0.3, 0.8]), [learners[:4]]),
    ("formula", y > 0.5, [["target ~ bs(a, df=4) + poly(b, 2) + I(a^2):kind"]]),
):
    options = {"time": False, "folds": 2, "test": 0.1, "report": FOLDER / "scratch.html"}
    model = hw.fit(table, target, layers=layers, **options)
    predictions = model.prediction_table(table.head(8)).select(pl.all().name.prefix("out_"))
    keep(name, model, table.head(8).hstack(predictions))
(FOLDER / "scratch.html").unlink()

series = 10 + np.sin(np.arange(150) * np.pi / 6) + random.normal(0, 0.1, 150)
methods = ["naive", "theta", "ets", "tsb", "linear", hw.Learner("network", hidden=8, steps=20)]
result = hw.forecast(series, horizon=3, layers=[methods])
expected = result.model.forecast(series).table.select(pl.col("forecast", "low").name.prefix("out_"))
keep("forecast", result.model, expected.with_columns(history=pl.lit(series.tolist())))
