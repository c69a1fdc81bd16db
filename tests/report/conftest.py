import numpy as np
import polars as pl
import pytest

import holdwater as hw

HOSTILE = "\"'></svg><script>alert(1)</script><img src=x onerror=alert(1)>{{7*7}}"


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture(scope="session")
def reports(tmp_path_factory):
    """One report of each kind, from a table whose names and labels are all markup."""
    folder, random, rows = tmp_path_factory.mktemp("reports"), np.random.default_rng(0), 400
    x, level = random.normal(size=rows), random.choice([HOSTILE, "plain"], rows)
    y = 2 * x + 3 * (level == HOSTILE) + random.normal(size=rows)
    days = np.datetime64("2020-01-01") + np.arange(rows)
    frame = pl.DataFrame({"x": x, f"x{HOSTILE}": x**2, f"c{HOSTILE}": level, "day": days})
    labels = np.array([f"{at}{HOSTILE}" for at in range(3)])
    targets = {
        "regression": y,
        "binary": labels[np.digitize(y, [2])],
        "multiclass": labels[np.digitize(y, [0, 3])],
    }
    paths = {name: folder / f"{name}.html" for name in (*targets, "audit", "compare", "forecast")}
    layers = [{HOSTILE: "linear", "knn": "knn"}]
    for name, values in targets.items():
        table = frame.with_columns(pl.Series(HOSTILE, values))
        options = {"time": "day" if name == "regression" else False, "test": 0.3, "folds": 2}
        out = paths[name].with_suffix(".hw")
        hw.fit(table, HOSTILE, layers=layers, report=paths[name], out=out, **options)
    hw.audit(table.with_columns(copy=pl.col(HOSTILE)), HOSTILE, report=paths["audit"])
    table = pl.DataFrame({"x": x, "level": level, "again": level, "y": y})
    hw.compare(table, ["y ~ x", "y ~ x + level + again", "linear"], report=paths["compare"])
    series = pl.DataFrame({"day": days, "id": np.repeat([HOSTILE, "b"], rows // 2), HOSTILE: y})
    options = {"time": "day", "id": "id", "horizon": 5, "layers": [["linear", "theta"]]}
    hw.forecast(series, target=HOSTILE, report=paths["forecast"], **options)
    return paths
