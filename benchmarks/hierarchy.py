"""Forecasts of a hierarchy, side by side with hierarchicalforecast on statsforecast's AutoETS.

    python benchmarks/hierarchy.py m5 m5_subset.csv.gz --peer PEER/bin/python
    python benchmarks/hierarchy.py tourism australia_tourism.csv.gz --peer PEER/bin/python
    python benchmarks/hierarchy.py scale

The last horizon is hidden, or with --cut N the one N horizons earlier. Each contender is a whole
process that reads the history and writes every level's forecasts. Errors are each series' RMSSE
and MASE, averaged within a level and then over the levels. The peer takes no covariates and gives
no intervals; Holdwater gives intervals, and gets covariates only with --covariates. With --keep,
the peer's forecasts and times in that folder are used again.
"""

import argparse
import json
import resource
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import HOLDWATER, measure

SETS = {
    "m5": {
        "target": "value",
        "time": "date",
        "hierarchy": [["state_id", "store_id"], ["cat_id", "dept_id", "item_id"]],
        "covariates": ["sell_price", "snap", "event_name_1"],
        "horizon": 28,
        "season": 7,
        "freq": "D",
    },
    "tourism": {
        "target": "Trips",
        "time": "date_time",
        "hierarchy": [["State", "Region"], ["Purpose"]],
        "covariates": [],
        "horizon": 8,
        "season": 4,
        "freq": "QS",
    },
}
PEER_METHODS = ("bottom_up", "mint_ols", "mint_wls_struct", "mint_wls_var", "mint_shrink")


def levels_of(spec):
    nests = [[nest[:depth] for depth in range(len(nest) + 1)] for nest in spec["hierarchy"]]
    return [[name for nest in level for name in nest] for level in product(*nests)]


def run_peer(name, history, out):
    import pandas as pd
    from hierarchicalforecast.core import HierarchicalReconciliation
    from hierarchicalforecast.methods import BottomUp, MinTrace
    from hierarchicalforecast.utils import aggregate
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    spec = SETS[name]
    levels = [["all", *level] for level in levels_of(spec)]
    rows = pd.read_csv(history, parse_dates=[spec["time"]]).assign(all="all")
    rows = rows.rename(columns={spec["time"]: "ds", spec["target"]: "y"})
    series, summing, tags = aggregate(rows[[*levels[-1], "ds", "y"]], levels)
    models = StatsForecast([AutoETS(season_length=spec["season"])], spec["freq"], n_jobs=-1)
    base = models.forecast(df=series, h=spec["horizon"], fitted=True)
    methods = [BottomUp(), *(MinTrace(m) for m in ("ols", "wls_struct", "wls_var", "mint_shrink"))]
    done = HierarchicalReconciliation(methods).reconcile(
        Y_hat_df=base, Y_df=models.forecast_fitted_values(), S_df=summing, tags=tags
    )
    done = done[done.unique_id.isin(tags["/".join(levels[-1])])]
    ids = rows[levels[-1]].drop_duplicates()
    ids["unique_id"] = ids.agg("/".join, axis=1)
    done = done.set_axis([*done.columns[:3], *PEER_METHODS], axis=1).merge(ids)
    done.rename(columns={"ds": spec["time"]}).to_csv(out, index=False)


def errors(spec, history, actual, forecasts, column):
    """A row per level, of its RMSSE and MASE. Every method here adds up, so parts are summed."""
    import numpy as np
    import polars as pl

    target, time, levels = spec["target"], spec["time"], levels_of(spec)
    both = actual.join(forecasts, on=[nest[-1] for nest in spec["hierarchy"]] + [time])
    assert both.height == actual.height
    found = []
    for level in levels:
        keys = [pl.lit(0).alias("all"), *level]
        change = pl.col(target).sort_by(time).diff(spec["season"])
        scales = history.group_by(*keys, time).agg(pl.sum(target)).group_by("all", *level)
        scales = scales.agg(squared=(change**2).mean(), absolute=change.abs().mean())
        sums = both.group_by(*keys, time).agg(error=pl.sum(column) - pl.sum(target))
        own = sums.group_by("all", *level).agg(
            mse=(pl.col("error") ** 2).mean(), mae=pl.col("error").abs().mean()
        )
        own = own.join(scales, on=["all", *level]).filter(pl.col("squared") > 0)
        rmsse = (own["mse"] / own["squared"]).sqrt().mean()
        found.append([rmsse, (own["mae"] / own["absolute"]).mean()])
    return np.array(found)


def timed(*command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run = measure(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return run, {"wall": round(run.seconds, 1), "cpu": round(cpu, 1)}


def compare(arguments, folder):
    import polars as pl

    spec = SETS[arguments.name]
    target, time, horizon = spec["target"], spec["time"], spec["horizon"]
    covariates = spec["covariates"] * arguments.covariates
    rows = pl.read_csv(arguments.data, try_parse_dates=True, infer_schema_length=None)
    rows = rows.select(*levels_of(spec)[-1], time, target, *covariates)
    hidden = rows[time].unique().sort()[-horizon * (arguments.cut + 1) :][:horizon]
    history = rows.filter(pl.col(time) < hidden[0])
    actual = rows.filter(pl.col(time).is_between(hidden[0], hidden[-1]))
    history.write_csv(folder / "history.csv")
    actual.drop(target).write_csv(folder / "plan.csv")
    kept = Path(arguments.keep or folder) / f"peer-{arguments.name}-{arguments.cut}.csv"
    if not kept.exists():
        command = (arguments.peer, __file__, arguments.name, folder / "history.csv", "--as-peer")
        kept.with_suffix(".json").write_text(json.dumps(timed(*command, kept)[1]))
    theirs, peer = (
        json.loads(kept.with_suffix(".json").read_text()),
        pl.read_csv(kept, try_parse_dates=True),
    )
    scores = {method: errors(spec, history, actual, peer, method) for method in PEER_METHODS}
    for method, score in scores.items():
        print(f"{method:16} RMSSE {score[:, 0].mean():.4f}  MASE {score[:, 1].mean():.4f}")
    print(f"peer: {theirs['wall']} s, {theirs['cpu']} s of CPU")
    run, ours = timed(
        *(*HOLDWATER, "forecast", folder / "history.csv", "--target", target, "--json"),
        *("--horizon", horizon, "--out", folder / "out.csv", "--totals", folder / "totals.csv"),
        *(part for nest in spec["hierarchy"] for part in ("--hierarchy", ",".join(nest))),
        *["--future", folder / "plan.csv"] * bool(covariates),
    )
    table = pl.read_csv(folder / "out.csv", try_parse_dates=True)
    score = errors(spec, history, actual, table, "forecast").mean(axis=0)
    best = [min(each[:, metric].mean() for each in scores.values()) for metric in (0, 1)]
    print(f"{'holdwater':16} RMSSE {score[0]:.4f}  MASE {score[1]:.4f}")
    print(f"holdwater: {ours['wall']} s, {ours['cpu']} s of CPU")
    print(
        f"against the peer's best: RMSSE {score[0] / best[0]:.3f}, MASE {score[1] / best[1]:.3f}, "
        f"time {ours['wall'] / theirs['wall']:.2f}, CPU {ours['cpu'] / theirs['cpu']:.2f}"
    )
    summary = json.loads(run.output)
    print(
        f"90% intervals over the backtest: totals {summary['totals_coverage']:.1%}, "
        f"sums over time {summary['sums_coverage']:.1%}; by level "
        + " ".join(f"{level['coverage']:.0%}" for level in summary["levels"])
    )


def write_shops(path, days):
    """3,000 items in 10 stores, in the shape of M5's hierarchy."""
    import numpy as np
    import polars as pl

    random, store, item = np.random.default_rng(0), *np.divmod(np.arange(30_000), 3_000)
    rate = random.lognormal(0, 1, 3_000)[item] * random.lognormal(0, 0.3, 10)[store]
    week = 1 + 0.3 * (np.arange(days) % 7 > 4) + random.normal(0, 0.05, days)
    names = {"state": store % 3, "store": store, "category": item % 7 % 3, "department": item % 7}
    series = pl.DataFrame(names | {"item": item})
    series = series.select(pl.format(f"{name} {{}}", name).alias(name) for name in series.columns)
    dates = pl.DataFrame({"day": np.datetime64("2023-01-02") + np.arange(days).astype("m8[D]")})
    units = random.poisson(np.outer(rate, week)).ravel()
    series.join(dates, how="cross", maintain_order="left").with_columns(units=units).write_parquet(
        path
    )


def at_scale(days, folder):
    measure(sys.executable, __file__, "scale", "--days", days, "--write", folder / "shops.parquet")
    run, spent = timed(
        *(*HOLDWATER, "forecast", folder / "shops.parquet", "--target", "units", "--horizon", 28),
        *("--hierarchy", "state,store", "--hierarchy", "category,department,item"),
        *("--out", folder / "out.parquet", "--totals", folder / "totals.parquet"),
        *("--save", folder / "model.hw"),
    )
    print(f"{run.output}\n30,000 series of {days} days: {run}, {spent['cpu']} s of CPU")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("name", choices=[*SETS, "scale"])
    parser.add_argument("data", nargs="?")
    parser.add_argument("--peer", help="a Python with hierarchicalforecast and statsforecast")
    parser.add_argument("--cut", type=int, default=0)
    parser.add_argument("--covariates", action="store_true")
    parser.add_argument("--keep")
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--as-peer", help=argparse.SUPPRESS)
    parser.add_argument("--write", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        if arguments.as_peer:
            run_peer(arguments.name, arguments.data, arguments.as_peer)
        elif arguments.write:
            write_shops(arguments.write, arguments.days)
        elif arguments.name == "scale":
            at_scale(arguments.days, Path(folder))
        else:
            compare(arguments, Path(folder))
