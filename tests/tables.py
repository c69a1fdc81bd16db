"""Generated tables with known structure."""

from datetime import date, timedelta

import numpy as np
import polars as pl

import holdwater as hw

TASKS = ("regression", "binary", "multiclass")
QUICK = [["linear"]]
TREES = hw.Learner("lightgbm", n_estimators=30, learning_rate=0.2)


def table(rows=400, task="regression", seed=0, noise=0.5):
    """`y` depends on `a`, `b` and `colour`, and not on `idle`."""
    random = np.random.default_rng(seed)
    a, b, idle = random.normal(size=(3, rows))
    colour = random.integers(3, size=rows)
    y = 1.5 * a - b + 0.8 * colour + noise * random.normal(size=rows)
    if task == "binary":
        y = np.where(y > 1, "yes", "no")
    elif task == "multiclass":
        y = np.array(["low", "mid", "top"])[np.digitize(y, [0, 1.7])]
    colours = np.array(["red", "green", "blue"])[colour]
    return pl.DataFrame({"a": a, "b": b, "idle": idle, "colour": colours, "y": y})


def dated(rows=600, task="regression", seed=0, days=120):
    """Many rows to a day, in shuffled order."""
    offsets = np.random.default_rng(seed + 1).integers(days, size=rows)
    when = [date(2020, 1, 1) + timedelta(days=int(offset)) for offset in offsets]
    return table(rows, task, seed).with_columns(day=pl.Series(when))


def grouped(groups=60, size=10, task="regression", seed=0):
    who = np.random.default_rng(seed + 1).permutation(np.repeat(np.arange(groups), size))
    return table(groups * size, task, seed).with_columns(who=pl.Series([f"w{n}" for n in who]))


def entities(groups=80, size=12, seed=0):
    """Each entity has its own level of `y`, and can be recognised from `height` and `mass`."""
    random = np.random.default_rng(seed)
    who = random.permutation(np.repeat(np.arange(groups), size))
    height, mass, level = random.normal(size=(3, groups))
    x = random.normal(size=len(who))
    y = 3 * level[who] + 0.5 * x + 0.3 * random.normal(size=len(who))
    columns = {"c7": 1000 + 7 * who, "height": height[who], "mass": mass[who], "x": x, "y": y}
    return pl.DataFrame(columns)


def policies(rows=2_000, seed=0):
    """`claims` are Poisson at `rate` for `years`, and `cost` is their gamma-distributed sum."""
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    colour, years = random.integers(3, size=rows), random.uniform(0.1, 2, rows)
    rate = np.exp(-1.2 + 0.6 * a - 0.3 * b + 0.3 * colour)
    claims = random.poisson(rate * years)
    return pl.DataFrame(
        {
            "a": a,
            "b": b,
            "colour": np.array(["red", "green", "blue"])[colour],
            "years": years,
            "rate": rate,
            "claims": claims,
            "cost": random.gamma(2 * claims, 500),
            "size": random.gamma(3, 1_000 * rate / 3),
        }
    )


def codes(result):
    return {finding.code: finding for finding in result.findings}


def outputs(model, rows, **options):
    predict = model.predict if model.task == "regression" else model.predict_proba
    return predict(rows, **options)
