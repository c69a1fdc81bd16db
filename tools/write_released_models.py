"""Write the model files that every later release must open, with their predictions.

Run it once when the format's VERSION changes. It also writes that version's snapshot of tags and
fields, and never replaces a file.
"""

import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import Ridge

import holdwater as hw
from holdwater.persistence.archive import VERSION
from holdwater.persistence.tags import HOMES, class_of

FOLDER = Path(__file__).parents[1] / "tests" / "persistence" / "released"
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
    ("estimator", y, [[Ridge()]]),
    ("catboost", y > 0.5, [[hw.Learner("catboost", n_estimators=3)]]),
):
    options = {"time": False, "folds": 2, "test": 0.1, "report": FOLDER / "scratch.html"}
    model = hw.fit(table, target, layers=layers, **options)
    predictions = model.prediction_table(table.head(8)).select(pl.all().name.prefix("out_"))
    keep(name, model, table.head(8).hstack(predictions))
(FOLDER / "scratch.html").unlink()

# Enough dated test rows for the report to break their errors down by segment.
longer = pl.concat([table.drop("words")] * 3).with_columns(a=random.random(3 * ROWS))
noisy = longer["a"].to_numpy() * random.exponential(size=3 * ROWS)
model = hw.fit(longer, noisy, time="day", test=0.4, folds=2, layers=[[learners[3]]])
predictions = model.prediction_table(table.head(8)).select(pl.all().name.prefix("out_"))
keep("dated", model, table.head(8).hstack(predictions))

counts = table.select("a", "b", "kind", years=0.5 + pl.col("b")).with_columns(
    target=random.poisson(2 * np.exp(a) * (0.5 + b))
)
stamped = longer.with_columns(pl.col("day").dt.strftime("%Y%m%d").cast(int).alias("stamp"))
stamped = stamped.drop("day").with_columns(
    target=noisy + stamped["stamp"].to_numpy() % 10**5 / 2_000
)
site = np.arange(ROWS) % 60
sites = table.select("a", site=site, trait=b[site], target=a + 5 * y[site])
trees = hw.Learner("lightgbm", n_estimators=4)
for name, rows, options in (
    ("counts", counts, {"exposure": "years", "monotone": {"a": 1}, "layers": ["linear", trees]}),
    ("quantiles", counts, {"quantiles": [0.2, 0.8], "task": "regression", "layers": [trees]}),
    ("absorbed", counts, {"layers": ["target ~ a | kind"], "family": "poisson"}),
    (
        "priced",
        counts.with_columns(pl.col("target") > 3),
        {"cost": {"false_positive": 1, "false_negative": 3}, "layers": ["linear"]},
    ),
    ("trials", sites, {"layers": [trees]}),
    ("trend", stamped, {"time": "stamp", "layers": [trees.but(trend=True, seasonal=True)]}),
):
    model = hw.fit(rows, "target", test=0.2, folds=2, **options)
    predictions = model.prediction_table(rows.head(8)).select(pl.all().name.prefix("out_"))
    keep(name, model, rows.head(8).hstack(predictions))

series = 10 + np.sin(np.arange(150) * np.pi / 6) + random.normal(0, 0.1, 150)
methods = ["naive", "theta", "ets", "tsb", "linear", hw.Learner("network", hidden=8, steps=20)]
result = hw.forecast(series, horizon=3, layers=[methods])
expected = result.model.forecast(series).table.select(pl.col("forecast", "low").name.prefix("out_"))
keep("forecast", result.model, expected.with_columns(history=pl.lit(series.tolist())))

pretrained = hw.Learner("chronos", model="amazon/chronos-bolt-tiny")
result = hw.forecast(series, horizon=3, layers=[[pretrained]])
expected = result.model.forecast(series).table.select(pl.col("forecast", "low").name.prefix("out_"))
keep("chronos", result.model, expected.with_columns(history=pl.lit(series.tolist())))

# The blend keeps only the methods that it uses, so each has a file to itself.
DAYS, AHEAD = 120, 4
days = np.datetime64("2021-03-01") + np.arange(DAYS + AHEAD)
shops = pl.concat(
    pl.DataFrame({"day": days, "offer": random.integers(2, size=len(days)) * 1.0})
    .with_columns(shop=pl.lit(shop), size=pl.lit(size), visitors=random.poisson(40, len(days)))
    .with_columns(units=3 * pl.col("offer") + pl.Series(random.poisson(size, len(days))))
    for shop, size in (("north", 1), ("south", 6), ("west", 20))
)
past, plan = shops.filter(pl.col("day") < days[DAYS]), shops.filter(pl.col("day") >= days[DAYS])
if not (FOLDER / "shops-history.parquet").exists():
    past.write_parquet(FOLDER / "shops-history.parquet")
    plan.select("shop", "day", "offer").write_parquet(FOLDER / "shops-future.parquet")
past = pl.read_parquet(FOLDER / "shops-history.parquet")
for method in (
    "seasonal_naive",
    "tsb",
    "ets",
    "linear",
    "direct_linear",
    "direct_network",
    hw.Learner("dense", epochs=2),
    hw.Learner("network", hidden=8, steps=20),
    hw.Learner("lightgbm", n_estimators=4),
):
    given = {"future": FOLDER / "shops-future.parquet"}
    result = hw.forecast(past, "units", horizon=AHEAD, id="shop", layers=[[method]], **given)
    expected = result.model.forecast(past, **given).table
    name = f"shops-{getattr(method, 'name', method)}"
    keep(name, result.model, expected.select(pl.col("forecast", "low").name.prefix("out_")))

planned = {"hierarchy": [["shop"]], "holidays": "DE", "layers": [["ets", "naive"]], **given}
result = hw.forecast(past, "units", horizon=AHEAD, id="shop", **planned)
expected = result.model.forecast(past, **given).table
keep("shops-totals", result.model, expected.select(pl.col("forecast", "low").name.prefix("out_")))

months = pl.DataFrame({"year": 2010 + np.arange(150) // 12, "month": np.arange(150) % 12 + 1})
months = months.with_columns(units=series)
model = hw.forecast(months, "units", horizon=3, time=["year", "month"], layers=[["ets"]]).model
expected = model.forecast(months).table.select(pl.col("forecast", "low").name.prefix("out_"))
keep("months", model, expected.with_columns(history=pl.lit(months.to_struct().implode()).first()))

if not (snapshot := FOLDER / f"format-{VERSION}.json").exists():
    lines = (
        f"  {json.dumps(tag)}: {json.dumps([each.name for each in fields(class_of(tag))])}"
        for tag in sorted(HOMES)
    )
    snapshot.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
