"""Rows predicted per second on real tables, beside AutoGluon's best and medium presets.

    python benchmarks/batch_prediction.py DATA WORK --peer-python PYTHON [--sets a,b]

Each tool is fitted on two thirds of a table, and in a warm process predicts a pandas frame of
50,000 rows drawn from the rest. AutoGluon's models are held in memory, and are kept in WORK for
the next run.
"""

import argparse
import logging
import sys
from pathlib import Path

import pandas as pd
from measuring import clocked, measure
from real_tables import cleaned, specs

ROWS = 50_000
PRESETS = {"best": ("best_quality_v150", 60), "medium": ("medium_quality", 120)}
METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "root_mean_squared_error"}


def holdwater_model(spec, train):
    import holdwater as hw

    roles = {role: spec[role] or False for role in ("time", "group")}
    return hw.fit(train, spec["target"], task=spec["kind"], **roles)


def autogluon_model(spec, train, who, folder):
    from autogluon.tabular import TabularPredictor

    if not folder.exists():
        preset, seconds = PRESETS[who]
        roles = {f"{role}_on": spec[role] for role in ("time", "group") if spec[role]}
        options = {"validation_structure": roles} if roles else {}
        if who == "best":
            in_turn = {"fold_fitting_strategy": "sequential_local"}
            options |= {"dynamic_stacking": False, "num_stack_levels": 0}
            options |= {"ag_args_ensemble": in_turn}
        TabularPredictor(
            spec["target"], spec["kind"], METRICS[spec["kind"]], path=str(folder), verbosity=0
        ).fit(train, presets=preset, time_limit=seconds, **options)
    predictor = TabularPredictor.load(str(folder))
    predictor.persist()
    return predictor


def rows_per_second(spec, who, work):
    frame = cleaned(spec)
    if spec["time"] and not pd.api.types.is_numeric_dtype(frame[spec["time"]]):
        frame[spec["time"]] = pd.to_datetime(frame[spec["time"]])
    train = frame.sample(frac=2 / 3, random_state=0).sort_index()
    new = frame.drop(index=train.index, columns=spec["target"])
    new = new.sample(ROWS, replace=True, random_state=0, ignore_index=True)
    if who == "holdwater":
        model = holdwater_model(spec, train)
    else:
        model = autogluon_model(spec, train, who, work / f"{spec['name']}-{who}")
    predict = model.predict if spec["kind"] == "regression" else model.predict_proba
    predict(new.head(1_000))
    return ROWS / clocked(lambda: predict(new), 3)


def side_by_side(tables, args):
    speeds = {}
    for name in tables:
        shared = (__file__, args.data, args.work, "--sets", name, "--one")
        pythons = {"holdwater": sys.executable} | dict.fromkeys(PRESETS, args.peer_python)
        speeds[name] = {
            who: float(measure(python, *shared, who).output.split()[-1])
            for who, python in pythons.items()
        }
    table = pd.DataFrame(speeds).T
    table.loc["geometric mean"] = table.prod() ** (1 / len(table))
    ratios = {f"holdwater / {who}": (table["holdwater"] / table[who]).round(1) for who in PRESETS}
    print(table.round(-2).astype(int).assign(**ratios).to_string())


if __name__ == "__main__":
    logging.disable()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--peer-python")
    parser.add_argument("--sets")
    parser.add_argument("--one", help=argparse.SUPPRESS)
    args = parser.parse_args()
    tables = {spec["name"]: spec for spec in specs(args.data)}
    if args.one:
        print(rows_per_second(tables[args.sets], args.one, args.work))
    else:
        side_by_side(args.sets.split(",") if args.sets else tables, args)
