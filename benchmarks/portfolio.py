"""Cache candidates' predictions over many tables, then compare portfolios without training.

    python benchmarks/portfolio.py train CACHE --data DIR [--candidates a,b]
    python benchmarks/portfolio.py compare CACHE lightgbm lightgbm,linear ...

`train` holds out part of each table of a manifest, and stores each candidate's
out-of-fold predictions, its refit's predictions of the held rows, and its CPU seconds. Tables
marked "aside" are left alone. A candidate is a name from the portfolio, or one with changes:
"lightgbm:learning_rate=0.1:num_leaves=63". `compare` blends each listed portfolio on the
out-of-fold predictions and prints its loss on the held rows against the first portfolio's.
"""

import argparse
import ast
import logging
import pickle
import time
from pathlib import Path

import numpy as np
import pandas as pd
from real_tables import cleaned, specs

import holdwater as hw
from holdwater.engine.job import Job
from holdwater.engine.runner import start_runner
from holdwater.ensemble import portfolio
from holdwater.ensemble.blend import Blender, blended
from holdwater.ensemble.calibration import calibrate
from holdwater.ensemble.cross_validation import CrossValidation, scored_rows
from holdwater.io.reading import read_table
from holdwater.options.parsing import parse_options
from holdwater.tabular.prepare import prepare


def prepared(spec, args, runner):
    """The training rows and their folds, every row, and the held rows' inputs and target."""
    given = {role: spec[role] or False for role in ("time", "group")}
    given |= {"target": spec["target"], "task": spec["kind"]}
    share = 0.2 if spec["time"] else 1 / 3
    train, _, held = hw.split(cleaned(spec), test=share, valid=0, seed=args.seed, **given)
    screened, held = prepare(train, parse_options(given), runner)[0], read_table(held)
    (layout, whole), rows = screened.whole, screened.task
    inputs = layout.inputs(rows.schema.apply(held).frame)
    truth = rows.target.read(held)[0]
    return screened.main[1], screened.folds, whole, inputs, truth, rows.scorer


def built_in(data):
    return portfolio.core(data) | portfolio.raced(data) | portfolio.further(data)


def learner_called(text, data):
    name, *changes = text.split(":")
    pairs = (change.split("=") for change in changes)
    given = {key: value if value[0].islower() else ast.literal_eval(value) for key, value in pairs}
    return (built_in(data).get(name) or hw.Learner(name)).but(**given).checked()


def train(args):
    for spec in specs(args.data):
        wanted = not args.sets or spec["name"] in args.sets.split(",")
        if spec.get("aside") or not wanted:
            continue
        folder = args.cache / f"{spec['name']}-{args.seed}"
        folder.mkdir(parents=True, exist_ok=True)
        with start_runner(args.threads) as runner:
            if not (folder / "table").exists():
                (folder / "table").write_bytes(pickle.dumps(prepared(spec, args, runner)))
            data, folds, whole, inputs, *_ = pickle.loads((folder / "table").read_bytes())
            names = args.candidates.split(",") if args.candidates else built_in(data)
            for name in ["baseline", *names]:
                if (folder / f"{name}.npz").exists():
                    continue
                start, validation, learner = (
                    time.process_time(),
                    CrossValidation(data, folds),
                    learner_called(name, data),
                )
                validation.run({name: learner}, runner)
                if validation.skipped:
                    print(spec["name"], validation.skipped)
                    continue
                refit = runner.run(whole, [Job(learner, found=validation.candidates[name].found)])[
                    0
                ]
                held = refit.member.predict(inputs)
                seconds = time.process_time() - start
                np.savez(
                    folder / f"{name}.npz",
                    oof=validation.out_of_fold(name),
                    held=held,
                    seconds=seconds,
                )


def portfolio_result(folder, table, names):
    data, folds, _, _, truth, scorer = table
    names = names if data.objective.classes else [*names, "baseline"]
    if not all((folder / f"{name}.npz").exists() for name in names):
        return np.nan, np.nan
    stored = {name: np.load(folder / f"{name}.npz") for name in names}
    oof, held = ({name: each[part] for name, each in stored.items()} for part in ("oof", "held"))
    rows = scored_rows(folds)
    weights = Blender.of(data, oof, rows).weights()
    predicted = blended(held, weights)
    if data.objective.classes:
        units = len(np.unique(data.rule.members[rows]))
        line = calibrate(
            blended(oof, weights)[rows], data.outputs[rows], data.importance[rows], units
        )
        predicted = line.apply(predicted) if line else predicted
    seconds = sum(float(each["seconds"]) for each in stored.values())
    return scorer.shortfall(scorer(truth, predicted)), seconds


def compare(args):
    results = {}
    for folder in sorted(args.cache.iterdir()):
        table = pickle.loads((folder / "table").read_bytes())
        results[folder.name] = [
            portfolio_result(folder, table, each.split(",")) for each in args.portfolios
        ]
    loss, seconds = (
        pd.DataFrame({name: np.array(row)[:, at] for name, row in results.items()}).T.dropna(
            subset=0
        )
        for at in (0, 1)
    )
    ratio = loss.div(loss[0], axis=0)
    for part in (ratio, seconds):
        part.loc["geometric mean"] = np.exp(np.log(part).mean())
    print(*(f"{at}: {each}" for at, each in enumerate(args.portfolios)), sep="\n")
    print((ratio.map("{:.3f}".format) + seconds.map(" ({:.1f})".format)).to_string())


if __name__ == "__main__":
    logging.disable()
    parser = argparse.ArgumentParser(description=__doc__)
    verbs = parser.add_subparsers(required=True)
    verb = verbs.add_parser("train")
    verb.add_argument("cache", type=Path)
    verb.add_argument("--data", type=Path, required=True)
    verb.add_argument("--candidates", help="by default, all that a time limit could try")
    verb.add_argument("--sets")
    verb.add_argument("--seed", type=int, default=1)
    verb.add_argument("--threads", type=int)
    verb.set_defaults(verb=train)
    verb = verbs.add_parser("compare")
    verb.add_argument("cache", type=Path)
    verb.add_argument("portfolios", nargs="+")
    verb.set_defaults(verb=compare)
    arguments = parser.parse_args()
    arguments.verb(arguments)
