"""Every command and API call on small, usual and ten-times inputs, beside its nearest peer.

    python benchmarks/interfaces.py [--peer-python PYTHON] [SHAPE...]

Commands are timed as whole processes, and API calls inside one warm process. With the Python of
an environment that has AutoGluon, its `medium_quality` preset is timed on the same files.
"""

import argparse
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import HOLDWATER, clocked, make_table, measure

SHAPES = {
    "small": (1_000, 10),
    "usual": (20_000, 20),
    "tall": (200_000, 20),
    "wide": (20_000, 200),
}
FORMULAS = ("y ~ x0 + x1", "y ~ x0 + x1 * x2 + c0")
READ = "import sys, pandas as pd; frame = pd.read_csv(sys.argv[1]); "
PEERS = {
    "split": READ + "from sklearn.model_selection import train_test_split as split; "
    "[part.to_csv(f'{sys.argv[1]}.{at}') for at, part in enumerate(split(frame))]",
    "compare": READ + "import statsmodels.formula.api as smf; fold = frame.index % 5; "
    f"[smf.ols(f, frame[fold != k]).fit().predict(frame[fold == k]) for f in {FORMULAS} "
    "for k in range(5)]",
}


def prediction_times(load, frame):
    model, row = load(), frame.head(1)
    model.predict(row)
    return {
        "load": clocked(load, 3),
        "predict one row": clocked(lambda: model.predict(row), 31),
        "predict": clocked(lambda: model.predict(frame)),
    }


def holdwater_calls(table, saved):
    import pandas as pd

    import holdwater as hw

    frame, model = pd.read_csv(table), hw.load(saved)
    series = pd.read_csv(Path(table).with_name("series.csv"))
    forecast = hw.forecast(series, "y", time="t", id="id", horizon=12)
    calls = {
        "predict_interval": lambda: model.predict_interval(frame),
        "evaluate": lambda: model.evaluate(frame),
        "explain 100 rows": lambda: model.explain(frame.head(100)),
        "importance": lambda: model.importance(frame.head(2_000)),
        "save": lambda: model.save(f"{saved}.again"),
        "audit": lambda: hw.audit(frame, "y"),
        "compare": lambda: hw.compare(frame, list(FORMULAS)),
        "split": lambda: hw.split(frame),
        "monitor": lambda: model.monitor(frame),
        "predict_quantiles": lambda: model.predict_quantiles(frame, [0.1, 0.9]),
        "to_mlflow": lambda: model.to_mlflow(f"{saved}.mlflow"),
        "windows": lambda: hw.windows(series, 12, target="y", time="t", id="id"),
        "forecast again": lambda: forecast.model.forecast(series),
        "cumulative": lambda: forecast.cumulative(steps=6),
    }
    times = prediction_times(lambda: hw.load(saved), frame)
    return times | {name: clocked(call) for name, call in calls.items()}


def autogluon_calls(table, saved):
    import pandas as pd
    from autogluon.tabular import TabularPredictor

    frame, fresh = pd.read_csv(table), TabularPredictor("y", path=saved, verbosity=0)
    seconds = clocked(lambda: fresh.fit(frame, presets="medium_quality", time_limit=60))

    def load():
        predictor = TabularPredictor.load(saved)
        predictor.persist()
        return predictor

    return {"fit": seconds, **prediction_times(load, frame)}


def one_shape(rows, columns, folder, peer_python):
    table, model = make_table(folder / "t.csv", rows, columns), folder / "m.hw"
    series = folder / "series.csv"
    lines = (f"{at // 100},{at % 100},{at % 12 + at * 7919 % 101 / 50}\n" for at in range(rows))
    series.write_text("id,t,y\n" + "".join(lines))
    commands = {
        "fit": (table, "--target", "y", "--out", model),
        "predict": (model, table, "--out", folder / "p.csv"),
        "evaluate": (model, table),
        "monitor": (model, table),
        "refit": (model, table, "--out", folder / "n.hw"),
        "show": (model, "--report", folder / "r.html"),
        "audit": (table, "--target", "y"),
        "compare": (table, *FORMULAS),
        "split": (table, "--out", folder / "parts"),
        "forecast": (series, "--target", "y", "--time", "t", "--id", "id", "--horizon", 12),
    }
    for name, arguments in commands.items():
        peer = (
            f"; peer {measure(sys.executable, '-c', PEERS[name], table)}" if name in PEERS else ""
        )
        print(f"  holdwater {name}: {measure(*HOLDWATER, name, *arguments)}{peer}", flush=True)
    print(f"  model file: {model.stat().st_size / 1e6:.1f} MB")
    ours = json.loads(
        measure(sys.executable, __file__, "--calls", "holdwater", table, model).output
    )
    theirs = {}
    if peer_python:
        run = measure(peer_python, __file__, "--calls", "autogluon", table, folder / "peer")
        theirs = json.loads(run.output.splitlines()[-1])
        size = sum(each.stat().st_size for each in (folder / "peer").rglob("*"))
        print(f"  peer fit: {theirs['fit']:.1f} s, {run.megabytes:,} MB, {size / 1e6:.1f} MB saved")
    for name, seconds in ours.items():
        peer = f"; AutoGluon {1_000 * theirs[name]:,.1f} ms" if name in theirs else ""
        print(f"  {name}(): {1_000 * seconds:,.1f} ms{peer}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    parser.add_argument("--peer-python")
    parser.add_argument("--calls", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.calls:
        who, *files = args.calls
        print(json.dumps({"holdwater": holdwater_calls, "autogluon": autogluon_calls}[who](*files)))
        sys.exit()
    print(f"holdwater --help: {measure(*HOLDWATER, '--help')}")
    for shape in args.shapes:
        print("{}: {:,} rows by {} columns".format(shape, *SHAPES[shape]))
        with TemporaryDirectory() as scratch:
            one_shape(*SHAPES[shape], Path(scratch), args.peer_python)
