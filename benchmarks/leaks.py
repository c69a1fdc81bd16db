"""Plant each kind of leak in real tables, and audit clean ones, with no hints.

    python benchmarks/leaks.py clean DATA...      every table of those manifests
    python benchmarks/leaks.py planted DATA...    the first ten with a random split

Planted tables have all their columns renamed c0, c1 and so on.
"""

import logging
import sys
from collections import Counter

import numpy as np
import pandas as pd
from real_tables import cleaned, specs

import holdwater as hw


def plants(frame, kind, random):
    """Each leak's name, the codes that catch it, and the arguments for `audit`."""
    rows = len(frame)
    y = frame["y"].to_numpy() if kind == "regression" else pd.factorize(frame["y"])[0]
    high = y > np.median(y) if kind == "regression" else y == np.bincount(y).argmax()
    noise = random.normal(size=rows)

    def plus(**columns):
        return {"data": frame.assign(**columns)}

    yield "copy", {"target-copy"}, plus(k1=frame["y"])
    recoded = np.sqrt(y - y.min()).round(3) if kind == "regression" else [f"s{n}" for n in y]
    yield "transform", {"target-copy"}, plus(k1=recoded)
    yield "noisy copy", {"strong-column", "target-copy"}, plus(k1=y + 0.05 * y.std() * noise)
    if kind == "regression":
        part = (y * random.uniform(0.2, 0.8, rows)).round(2)
        yield "parts", {"target-sum"}, plus(k1=part, k2=y - part)
    filled = np.where(high ^ (random.random(rows) < 0.02), noise, np.nan)
    yield "missingness", {"telling-missingness", "strong-column"}, plus(k1=filled)
    ordered = frame.iloc[np.argsort(y, kind="stable")].assign(k1=np.arange(rows))
    yield "sorted ids", {"row-order"}, {"data": ordered}
    doubled = pd.concat([frame, frame.sample(frac=0.3, random_state=0)])
    yield "copied rows", {"copied-rows"}, {"data": doubled.sample(frac=1, random_state=0)}
    who = random.permutation(np.repeat(random.choice(rows, rows // 6, replace=False), 6))
    visits = frame.iloc[who].assign(k1=random.permutation(rows)[who], k2=noise[: len(who)])
    yield "entity", {"repeated-entity", "possible-entity"}, {"data": visits}
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=rows), "D")
    yield "dates", {"dated-rows"}, plus(k1=days)
    parts = plus(k1=days.year, k2=days.month, k3=days.day)
    yield "dates in parts", {"dated-rows"}, parts
    yield "dates as digits", {"dated-rows"}, plus(k1=days.strftime("%Y%m%d").astype(int))
    third = frame[: rows // 3]
    exports = pd.concat([third.assign(k1=name) for name in "abc"])
    yield "three exports", {"copied-rows"}, {"data": exports.sample(frac=1, random_state=0)}
    copies = pd.concat([third] * 3).sample(frac=1, random_state=0)
    for name in copies.drop(columns="y").select_dtypes("number"):
        copies[name] = copies[name] + random.normal(0, 0.02 * frame[name].std(), len(copies))
    yield "noisy copies", {"copied-rows"}, {"data": copies}
    cut = int(0.8 * rows)
    overlapping = {"data": frame[:cut], "test": frame[int(0.75 * rows) :]}
    yield "shared rows", {"shared-rows"}, overlapping
    cut = int(0.8 * len(visits))
    split = {"data": visits[:cut], "test": visits[cut:]}
    yield "shared entities", {"shared-entities", "possible-entity"}, split
    timed = frame.assign(k1=days)
    yield "time overlap", {"time-overlap"}, {"data": timed[:cut], "test": timed[cut:]}


def planted(folders):
    tried, caught = Counter(), Counter()
    for spec in [each for each in specs(*folders) if not (each["time"] or each["group"])][:10]:
        frame = cleaned(spec)
        frame = frame.sample(min(len(frame), 8_000), random_state=0)
        frame.columns = ["y" if n == spec["target"] else f"c{at}" for at, n in enumerate(frame)]
        for name, codes, arguments in plants(frame, spec["kind"], np.random.default_rng(0)):
            found = hw.audit(target="y", task=spec["kind"], **arguments).findings
            hit = any(
                f.code in codes and (not f.columns or "k1" in f.columns or name == "noisy copies")
                for f in found
            )
            tried[name] += 1
            caught[name] += hit
            if not hit:
                print(f"missed {name} in {spec['name']}:", [(f.code, f.columns) for f in found])
    print(*(f"{name}: {caught[name]} of {tried[name]}" for name in tried), sep="\n")
    print(f"caught {caught.total()} of {tried.total()}")


def clean(folders):
    tally = Counter()
    for spec in specs(*folders):
        result = hw.audit(cleaned(spec), spec["target"], task=spec["kind"])
        right = result.split.columns == tuple(filter(None, (spec["time"], spec["group"])))
        tally.update(["tables", result.verdict, *["wrong split"] * (not right)])
        found = [f"{f.severity} {f.code} {f.columns[:3]}" for f in result.findings]
        print(spec["name"], result.verdict, "" if right else "WRONG SPLIT", found, flush=True)
    print(dict(tally))


if __name__ == "__main__":
    logging.disable()
    {"clean": clean, "planted": planted}[sys.argv[1]](sys.argv[2:])
