"""Deviance for claim counts and amounts, against a GLM and default CatBoost with the same loss.

python benchmarks/counts.py DATA [--peer PYTHON] [--seed N] [--only holdwater,glm,catboost]

DATA holds belgian_mtpl.csv.gz. Each contender runs as a whole process on two thirds of the rows,
learns the rate with the exposure as its weight, and is scored on the totals of the other third.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

EXPOSURE = "expo"
TARGETS = {"nclaims": ("poisson", 1.0), "amount": ("tweedie", 1.5)}
OUTCOMES = ["id", "claim", "nclaims", "amount", "average"]


def holdwater(folder, target):
    import holdwater as hw

    options = {"metric": TARGETS[target][0], "exposure": EXPOSURE, "time": False, "group": False}
    return hw.fit(folder / "train.csv", target, **options).predict(folder / "test.csv")


def rates(folder, target):
    import pandas as pd

    train, test = (pd.read_csv(folder / f"{part}.csv") for part in ("train", "test"))
    weight, words = train.pop(EXPOSURE), list(train.select_dtypes(exclude="number"))
    return train, train.pop(target) / weight, weight, test, test.pop(EXPOSURE), words


def glm(folder, target):
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import TweedieRegressor
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    train, rate, weight, test, exposure, words = rates(folder, target)
    coder = make_column_transformer((OneHotEncoder(), words), remainder=StandardScaler()).fit(train)
    model = TweedieRegressor(power=TARGETS[target][1], alpha=1e-6, solver="newton-cholesky")
    model.fit(coder.transform(train), rate, sample_weight=weight)
    return exposure * model.predict(coder.transform(test))


def catboost(folder, target):
    from catboost import CatBoostRegressor

    train, rate, weight, test, exposure, words = rates(folder, target)
    loss = "Poisson" if target == "nclaims" else "Tweedie:variance_power=1.5"
    model = CatBoostRegressor(
        loss_function=loss, cat_features=words, verbose=0, allow_writing_files=False
    )
    # CatBoost starts from a prediction of 1, so the rate is given in units of its mean.
    unit = np.average(rate, weights=weight)
    return exposure * unit * model.fit(train, rate / unit, sample_weight=weight).predict(test)


def main():
    import pandas as pd
    from measuring import measure
    from sklearn.metrics import mean_tweedie_deviance
    from sklearn.model_selection import train_test_split

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", default=sys.executable, help="a Python that has CatBoost")
    parser.add_argument("--only", default="holdwater,glm,catboost")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    frame = pd.read_csv(args.data / "belgian_mtpl.csv.gz")
    train, test = train_test_split(frame, test_size=1 / 3, random_state=args.seed)
    for target, (metric, power) in TARGETS.items():
        with TemporaryDirectory() as name:
            folder = Path(name)
            train.drop(columns=set(OUTCOMES) - {target}).to_csv(folder / "train.csv", index=False)
            test.drop(columns=OUTCOMES).to_csv(folder / "test.csv", index=False)
            for contender in args.only.split(","):
                python = sys.executable if contender == "holdwater" else args.peer
                run = measure(python, __file__, "--as", contender, folder, target)
                predicted = np.load(folder / "predicted.npy")
                deviance = mean_tweedie_deviance(test[target], predicted, power=power)
                print(
                    f"{target}, {contender}: {metric} deviance {deviance:.5g}, predicted total "
                    f"{predicted.sum() / test[target].sum():.1%} of the actual, {run}",
                    flush=True,
                )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--as"]:
        contender, folder, target = sys.argv[2], Path(sys.argv[3]), sys.argv[4]
        fit = {"holdwater": holdwater, "glm": glm, "catboost": catboost}[contender]
        np.save(folder / "predicted.npy", fit(folder, target))
    else:
        main()
