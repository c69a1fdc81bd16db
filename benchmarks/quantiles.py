"""Pinball loss at 0.1, 0.5 and 0.9 against AutoGluon's quantile mode, and coverage by fifth.

python benchmarks/quantiles.py DATA --results FILE [--peer PYTHON] [--only peer|holdwater]

Each contender runs as a whole process on the same files. The peer's results are kept in FILE,
and it is not run again for a table and seed that are there.
"""

import argparse
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

LEVELS = [0.1, 0.5, 0.9]
PEER_SECONDS = 60


def holdwater(folder, target):
    import holdwater as hw

    model = hw.fit(folder / "train.csv", target, quantiles=LEVELS, time=False, group=False)
    table = model.prediction_table(folder / "test.csv", level=0.9)
    return table.select(*(f"q{level}" for level in LEVELS), "prediction", "low", "high").to_numpy()


def autogluon(folder, target, preset):
    import pandas as pd
    from autogluon.tabular import TabularPredictor

    train, test = (pd.read_csv(folder / f"{part}.csv") for part in ("train", "test"))
    options = {}
    if preset != "medium_quality":
        # On two cores and a short budget, Ray's start-up and the stacking trial only cost time.
        options = {"dynamic_stacking": False, "num_stack_levels": 0}
        options["ag_args_ensemble"] = {"fold_fitting_strategy": "sequential_local"}
    predictor = TabularPredictor(
        target, "quantile", quantile_levels=LEVELS, path=str(folder / "peer"), verbosity=0
    )
    predictor.fit(train, presets=preset, time_limit=PEER_SECONDS, **options)
    return predictor.predict(test).to_numpy()


def run(python, contender, spec, seed):
    from measuring import measure
    from real_tables import cleaned
    from sklearn.metrics import mean_pinball_loss
    from sklearn.model_selection import train_test_split

    target = spec["target"]
    train, test = train_test_split(cleaned(spec), test_size=1 / 3, random_state=seed)
    with TemporaryDirectory() as name:
        folder = Path(name)
        train.to_csv(folder / "train.csv", index=False)
        test.drop(columns=target).to_csv(folder / "test.csv", index=False)
        seconds = measure(python, __file__, "--as", contender, folder, target).seconds
        predicted, truth = np.load(folder / "predicted.npy"), test[target].to_numpy()
    losses = [mean_pinball_loss(truth, predicted[:, at], alpha=p) for at, p in enumerate(LEVELS)]
    result = {"losses": losses, "seconds": seconds}
    if contender == "holdwater":
        centre, low, high = predicted[:, len(LEVELS) :].T
        inside = ((low <= truth) & (truth <= high))[np.argsort(centre)]
        result["coverage"] = [fifth.mean() for fifth in np.array_split(inside, 5)]
    return result


def main():
    from real_tables import specs

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--peer", default=sys.executable, help="a Python that has AutoGluon")
    parser.add_argument("--preset", default="best_quality_v150")
    parser.add_argument("--only", choices=["peer", "holdwater"])
    parser.add_argument("--sets", default="rentals,california_housing,concrete,ames,diamonds")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    kept = json.loads(args.results.read_text()) if args.results.exists() else {}
    ratios = []
    for spec in (each for each in specs(args.data) if each["name"] in args.sets.split(",")):
        key = f"{spec['name']} {args.preset} {args.seed}"
        if key not in kept and args.only != "holdwater":
            kept[key] = run(args.peer, args.preset, spec, args.seed)
            args.results.write_text(json.dumps(kept, indent=1))
        if args.only == "peer":
            continue
        ours = run(sys.executable, "holdwater", spec, args.seed)
        line = f"{spec['name']}: pinball {np.mean(ours['losses']):.5g} in {ours['seconds']:.1f} s"
        if theirs := kept.get(key):
            ratios.append([np.mean(ours[part]) / np.mean(theirs[part]) for part in theirs])
            line += f", {ratios[-1][0]:.3f} of the peer's in {ratios[-1][1]:.2f} of its time"
        print(f"{line}; by fifth", *(f"{each:.1%}" for each in ours["coverage"]), flush=True)
    if ratios:
        print("Geometric means: loss {:.3f}, time {:.2f}".format(*np.exp(np.log(ratios).mean(0))))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--as"]:
        contender, folder, target = sys.argv[2], Path(sys.argv[3]), sys.argv[4]
        ours = contender == "holdwater"
        predicted = holdwater(folder, target) if ours else autogluon(folder, target, contender)
        np.save(folder / "predicted.npy", predicted)
    else:
        main()
