"""Planted faults, false alarms, and the estimated score beside NannyML's.

Usage: python benchmarks/monitoring.py DATA WORK [--peer PYTHON] [--only faults|shifts]

DATA is a folder of real tables (see real_tables.py). WORK keeps the fitted models between runs.
PYTHON has NannyML. It is given labelled reference rows that Holdwater never sees.
"""

import argparse
import json
import logging
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import HOLDWATER, measure
from real_tables import cleaned, specs
from scipy.special import ndtri
from sklearn.metrics import roc_auc_score, root_mean_squared_error

import holdwater as hw

TRAINING_ROWS, POOL_ROWS, SAMPLE_ROWS = 6_000, 9_000, 1_000
FRESH_SAMPLES, FAULTY_COLUMNS, SHIFTS = 20, 6, 12


def partly(share, fault):
    return lambda x, random: x.where(random.random(len(x)) > share, fault(x, random))


def emptied(x, random):
    return x.where(np.zeros(len(x), dtype=bool))


def shuffled(x, random):
    return pd.Series(random.permutation(x.to_numpy()), x.index)


def recoded(x, random):
    levels = x.dropna().unique()
    return x.map(dict(zip(levels, np.roll(levels, 1), strict=True)))


ANY_COLUMN = {
    "emptied": emptied,
    "30% emptied": partly(0.3, emptied),
    "shuffled": shuffled,
    "half shuffled": partly(0.5, shuffled),
    "commonest value": lambda x, random: pd.Series(x.mode()[0], x.index),
}
FAULTS = {
    "number": ANY_COLUMN
    | {
        "times 1,000": lambda x, random: x * 1_000,
        "times 2.2": lambda x, random: x * 2.2,
        "over 100": lambda x, random: x / 100,
        "sign flipped": lambda x, random: -x,
        "plus one sd": lambda x, random: x + x.std(),
        "noise of one sd": lambda x, random: x + x.std() * random.normal(size=len(x)),
        "30% zero": partly(0.3, lambda x, random: 0 * x),
        "10% -999": partly(0.1, lambda x, random: 0 * x - 999),
    },
    "category": ANY_COLUMN
    | {
        "renamed": lambda x, random: "new " + x.astype(str),
        "half renamed": lambda x, random: x.astype(object).where(
            random.random(len(x)) > 0.5, "new " + x.astype(str)
        ),
        "recoded": recoded,
    },
}


class Trial:
    """One table: a default model, labelled reference rows for the peer, and a pool of new rows."""

    def __init__(self, spec, work, seed):
        frame = cleaned(spec).sample(frac=1, random_state=seed).reset_index(drop=True)
        self.name, self.target, self.kind = spec["name"], spec["target"], spec["kind"]
        size = min(len(frame) // 2, TRAINING_ROWS)
        self.reference, self.pool = frame[size:][: size // 4], frame[size + size // 4 :][:POOL_ROWS]
        self.folder, self.seed = work / f"{self.name}-{seed}", seed
        self.folder.mkdir(parents=True, exist_ok=True)
        if not (file := self.folder / "model.hw").exists():
            metric = "rmse" if self.kind == "regression" else "auc"
            hw.fit(frame[:size], self.target, metric=metric, time=False, group=False, out=file)
        self.model = hw.load(file)
        self.kinds = {n: k for n, k in self.model.summary.columns.items() if k in FAULTS}

    def outputs(self, rows):
        regression = self.kind == "regression"
        return self.model.predict(rows) if regression else self.model.predict_proba(rows)

    def score(self, rows):
        truth, predicted = rows[self.target].to_numpy(), self.outputs(rows)
        if self.kind == "regression":
            return root_mean_squared_error(truth, predicted)
        hits = [self.codes(rows) == at for at in range(predicted.shape[1])]
        areas = [roc_auc_score(y, p) for y, p in zip(hits, predicted.T, strict=True) if y.std()]
        return np.mean(areas)

    def codes(self, rows):
        labels = [str(label).strip() for label in self.model.classes_]
        return pd.Categorical(rows[self.target].astype(str).str.strip(), labels).codes

    def skill(self, rows):
        baseline = rows[self.target].std() if self.kind == "regression" else 0.5
        return self.score(rows) - baseline

    def flagged(self, rows):
        return self.model.monitor(rows.drop(columns=self.target)).verdict != "holds"


def false_alarms(trial):
    sizes = [min(size, len(trial.pool) // 2) for size in (200, SAMPLE_ROWS)]
    samples = (trial.pool.sample(sizes[at % 2], random_state=at) for at in range(FRESH_SAMPLES))
    return [trial.flagged(rows) for rows in samples]


def planted_faults(trial):
    """In the columns whose shuffling costs most, and in as many others."""
    rows, random = trial.pool[:SAMPLE_ROWS], np.random.default_rng(trial.seed)
    skill = trial.skill(rows)

    def planted(name, fault):
        faulty = rows.assign(**{name: fault(rows[name], random)})
        return faulty, 1 - trial.skill(faulty) / skill

    ranked = sorted(trial.kinds, key=lambda name: -planted(name, shuffled)[1])
    others = random.permutation(ranked[FAULTY_COLUMNS:])[:FAULTY_COLUMNS]
    for name in [*ranked[:FAULTY_COLUMNS], *map(str, others)]:
        numeric = trial.kinds[name] == "number" and pd.api.types.is_numeric_dtype(rows[name])
        for kind, fault in FAULTS[trial.kinds[name]].items():
            if numeric or trial.kinds[name] == "category" or kind in ANY_COLUMN:
                faulty, lost = planted(name, fault)
                # Harmless faults are sampled, since only their rate is wanted.
                if lost >= 0.1 or (lost < 0.01 and random.random() < 0.2):
                    yield trial.name, name, kind, lost, trial.flagged(faulty)


def shifted_samples(trial):
    """Rows drawn by the value of one column, so the target depends on the columns as it did."""
    pool, random = trial.pool, np.random.default_rng(trial.seed)
    names = [
        name for name in trial.model.monitor(pool[:100]).columns["column"] if name in trial.kinds
    ]
    for at in range(SHIFTS):
        x = pool[names[at // 2 % len(names)]]
        if not pd.api.types.is_numeric_dtype(x):
            x = pd.Series(np.random.default_rng(at // 2).random(len(x) + 1)[pd.factorize(x)[0]])
        tilt = (-1) ** at * 1.5 * ndtri(x.rank().fillna(len(x) / 2) / (len(x) + 1)).to_numpy()
        order = np.argsort(-(tilt + random.gumbel(size=len(x))))
        yield pool.iloc[order[: min(len(pool) // 3, 2_000)]]


def estimates(trial, peer):
    """`seconds` are for all the samples with their predictions, in a running Python.

    `command` is for one sample, as a whole process.
    """
    samples, predicting = list(shifted_samples(trial)), 0.0
    start = time.perf_counter()
    ours = [trial.model.monitor(rows.drop(columns=trial.target)).expected_score for rows in samples]
    seconds = time.perf_counter() - start
    truths = np.array([trial.score(rows) for rows in samples])
    scale = abs(trial.skill(trial.pool))
    line = {
        "table": trial.name,
        "test score": np.abs(trial.model.test_score.value - truths).mean() / scale,
        "holdwater": np.abs([each.value for each in ours] - truths).mean() / scale,
        "covered": np.mean([e.low <= t <= e.high for e, t in zip(ours, truths, strict=True)]),
        "seconds": seconds,
    }
    # NannyML refuses reference rows that lack a class.
    classes = 0 if trial.kind == "regression" else len(trial.model.classes_)
    if peer is None or trial.reference[trial.target].nunique() < classes:
        return line
    for at, rows in enumerate([trial.reference, *samples]):
        start = time.perf_counter()
        predicted = trial.outputs(rows).reshape(len(rows), -1)
        predicting += time.perf_counter() - start
        truth = rows[trial.target].to_numpy() if trial.kind == "regression" else trial.codes(rows)
        columns = {f"x{n}": rows[name].to_numpy() for n, name in enumerate(trial.kinds)}
        columns |= {f"p{n}": each for n, each in enumerate(predicted.T)}
        pd.DataFrame(columns | {"y": truth}).to_csv(trial.folder / f"{at}.csv", index=False)
    command = [peer, Path(__file__).with_name("nannyml_peer.py"), trial.folder, trial.kind]
    done = measure(*command, SHIFTS)
    theirs = json.loads(done.output.splitlines()[-1])
    samples[0].drop(columns=trial.target).to_csv(trial.folder / "new.csv", index=False)
    own = measure(*HOLDWATER, "monitor", trial.folder / "model.hw", trial.folder / "new.csv")
    return line | {
        "nannyml": np.abs(theirs["estimates"] - truths).mean() / scale,
        "its seconds": theirs["seconds"] + predicting,
        "command": own.seconds,
        # Its process, less the samples after the first. Its predictions come ready-made.
        "its command": done.seconds - theirs["later seconds"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("work", type=Path)
    parser.add_argument("--peer")
    parser.add_argument("--only", choices=["faults", "shifts"])
    parser.add_argument(
        "--tables", help="Names with commas. By default, those with no time or group."
    )
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"
    logging.getLogger("holdwater").setLevel(logging.ERROR)
    trials = [
        Trial(spec, given.work, given.seed)
        for spec in specs(given.data)
        if (
            spec["name"] in given.tables.split(",")
            if given.tables
            else not (spec["time"] or spec["group"])
        )
    ]
    if given.only != "shifts":
        alarms = {trial.name: false_alarms(trial) for trial in trials}
        lines = [line for trial in trials for line in planted_faults(trial)]
        faults = pd.DataFrame(lines, columns=["table", "column", "fault", "lost", "flagged"])
        harmful, harmless = faults[faults.lost >= 0.1], faults[faults.lost < 0.1]
        by_table = harmful.groupby("table").flagged.agg(["size", "sum"]).reindex(alarms)
        print(by_table.assign(alarms=[sum(each) for each in alarms.values()]).to_string())
        print(f"Missed:\n{harmful[~harmful.flagged].round(2).to_string(index=False)}")
        print(
            f"Faults that cost a tenth of the skill: {harmful.flagged.mean():.1%} of {len(harmful)}"
        )
        print(
            f"Faults that cost under a hundredth: {harmless.flagged.mean():.1%} of {len(harmless)}"
        )
        print(f"Fresh samples: {np.mean([*alarms.values()]):.1%} of {FRESH_SAMPLES * len(alarms)}")
    if given.only != "faults":
        lines = pd.DataFrame([estimates(trial, given.peer) for trial in trials]).set_index("table")
        print("Mean error of the estimated score, as a share of the model's skill:")
        print(pd.concat([lines, lines.dropna().mean().to_frame("mean").T]).round(4).to_string())


if __name__ == "__main__":
    main()
