"""The built-in candidates, chosen by the table's shape. benchmarks/portfolio.py is the evidence."""

import numpy as np

from holdwater.features.anonymity import FEWEST_ROWS
from holdwater.features.calendar import under_a_year
from holdwater.features.dates import YEAR_DAYS
from holdwater.features.training import Training
from holdwater.learners.learner import Learner
from holdwater.learners.lightgbm import suits_log_link
from holdwater.learners.member import BENT_LINEAR

SMALL, MEDIUM, LARGE = 2_500, 8_000, 100_000
MOST_NUMBERS = 300
# Past this many, searching fine bins for a split costs boosting most of its time, for no gain.
MANY_NUMBERS = 60
STRONG_FEW = 40
# Boosting grows a tree per class, so past this many it costs most and the others do better.
MANY_CLASSES = 8
CAP, FEW_AMOUNTS = 0.97, 1_500
NETWORK = Learner(
    "mlp", hidden=(192, 64), weight_decay=0.15, most_numbers=MOST_NUMBERS, sample=40_000
)
# Beside trees and a bent line, a network adds most where it is smooth.
SMOOTH_NETWORK = NETWORK.but(numbers="soft", weight_decay=0.3)
# With many classes, networks are most of the work, and do as well in fewer and larger steps.
BRISK = {"learning_rate": 0.008, "most_steps": 1_200}
KERNEL = Learner("kernel", most_numbers=MOST_NUMBERS, clock=False, centroids=True)
EXTRA_TREES = Learner(
    "extra_trees",
    n_estimators=40,
    min_samples_leaf=FEWEST_ROWS,
    max_features=0.7,
    most_numbers=100,
    sample=30_000,
)
# With the test rows added, this is a year.
DAYS_TO_SHOW_TREND = 0.8 * YEAR_DAYS
# Another seed gives these the same fit, or nearly.
SEEDLESS = ("linear", "kernel")
# For a table that is spread over a cluster, where only LightGBM can train.
SPREADABLE = {
    "lightgbm": Learner("lightgbm", learning_rate=0.1),
    "lightgbm_deep": Learner("lightgbm", learning_rate=0.1, num_leaves=127, colsample_bytree=0.7),
}


def has_many_classes(data: Training) -> bool:
    return data.objective.classes > MANY_CLASSES


def _is_wide(data: Training) -> bool:
    return len(data) > MEDIUM and data.inputs.numbers.shape[1] > 2 * MANY_NUMBERS


def _booster(data: Training) -> Learner:
    rows = len(data)
    heavy = rows * data.objective.width > LARGE
    booster = Learner(
        "lightgbm",
        learning_rate=0.12 if heavy else 0.08,
        refit_slower=1.0 if rows > LARGE else 2.0,
        num_leaves=15 if rows < SMALL else 63 if rows > LARGE else 31,
        min_child_samples=int(min(max(rows // 100, FEWEST_ROWS), max(rows // 3_000, 8))),
        subsample=0.8,
        path_smooth=10.0 if rows > 300 else 0.0,
        most_numbers=MOST_NUMBERS,
    )
    if data.inputs.numbers.shape[1] > MANY_NUMBERS:
        booster = booster.but(max_bin=63)
    if _is_wide(data):
        # Few columns a tree suit many weak ones. The engineered booster takes the strong few.
        booster = booster.but(
            learning_rate=0.12, refit_slower=1.3, colsample_bytree=0.25, subsample=1.0
        )
    if not has_many_classes(data):
        return booster
    if data.objective.classes <= 2 * MANY_CLASSES:
        return booster.but(learning_rate=0.12, refit_slower=1.0, max_bin=63)
    # Each class's tree sees few rows of it, so a few coarse splits are all that it can learn.
    leaves = int(np.clip(rows / data.objective.classes / 40, 6, 31))
    return booster.but(
        learning_rate=0.2, refit_slower=1.0, num_leaves=leaves, max_bin=31, colsample_bytree=0.3
    )


def _engineered(data: Training, randomised: bool) -> Learner:
    booster = _booster(data).but(engineered=True, clock=False, log_link=True, max_bin=63)
    if _is_wide(data):
        booster = booster.but(most_numbers=STRONG_FEW, learning_rate=0.08, refit_slower=2.0)
    if randomised:
        return booster.but(extra_trees=True, learning_rate=0.1, path_smooth=0.0, subsample=1.0)
    return booster.but(
        colsample_bytree=0.25, learning_rate=booster.parameters["learning_rate"] + 0.02
    )


def _dated(data: Training) -> dict[str, bool]:
    # In under a year, a trend cannot be told from one side of a season.
    trend = not under_a_year(data, DAYS_TO_SHOW_TREND)
    return {"trend": trend, "seasonal": True, "entities": True}


def _for_later_rows(data: Training) -> dict[str, Learner]:
    """Three that go wrong in different ways. Each is fitted four times, so each is light."""
    dated = _dated(data)
    booster = _booster(data).but(**dated, subsample=1.0, refit_slower=1.0, most_rounds=130)
    network = NETWORK.but(**dated, hidden=(64, 32), learning_rate=0.01, most_steps=400)
    if len(data) < SMALL:
        # A step on so few rows is mostly the interpreter's time, so fewer and larger ones pay.
        network = network.but(learning_rate=0.02, batch_size=64, most_steps=200)
    if has_many_classes(data):
        return {"lightgbm": booster, "mlp": network}
    booster = booster.but(learning_rate=0.2, most_rounds=70, refit_slower=1.7)
    # A trend can turn at any time, so one of them stays at the latest level.
    latest = booster.but(
        trend=False,
        categories="codes",
        colsample_bytree=0.9,
        max_bin=min(booster.settings["max_bin"], 127),
    )
    timeless = booster.but(clock=False, half_life=0.5, log_link=True, max_bin=63)
    if len(data) >= SMALL:
        timeless = timeless.but(engineered=True, colsample_bytree=0.35)
    return {"lightgbm": latest, "lightgbm_seasonal": timeless, "mlp": network}


def _for_amounts(data: Training) -> dict[str, Learner]:
    """Additive and capped, since a few huge amounts make any finer fit noisy."""
    stumps = _booster(data).but(
        n_estimators=600,
        learning_rate=0.1,
        num_leaves=2,
        min_child_samples=max(len(data) // 400, 20),
        extra_trees=True,
        path_smooth=0.0,
    )
    return {"lightgbm_capped": stumps.but(cap=CAP), "linear_capped": BENT_LINEAR.but(cap=CAP)}


def _rests_on_few_amounts(data: Training) -> bool:
    """Whether the total is as unsure as that of a few equal amounts would be."""
    return data.objective.loss == "tweedie" and data.y.sum() ** 2 < FEW_AMOUNTS * (data.y @ data.y)


def core(data: Training) -> dict[str, Learner]:
    """Run on every fold, quickest to a good model first."""
    if data.rule.time is not None:
        return _for_later_rows(data)
    if has_many_classes(data):
        return {"mlp": SMOOTH_NETWORK.but(**BRISK)}
    candidates = {"lightgbm": _booster(data)}
    if data.objective.loss == "tweedie":
        candidates |= _for_amounts(data)
    if _rests_on_few_amounts(data):
        # A penalty that was tuned on so few would follow their luck.
        return candidates | {"linear": Learner("linear", alpha=30.0, most_numbers=MOST_NUMBERS)}
    candidates["lightgbm_engineered"] = _engineered(data, randomised=False)
    if len(data) <= MEDIUM:
        candidates["mlp"] = SMOOTH_NETWORK
    return candidates | {"linear": BENT_LINEAR}


def _beside_the_network(data: Training) -> dict[str, Learner]:
    return {"mlp_bent": NETWORK.but(**BRISK), "lightgbm": _booster(data), "linear": BENT_LINEAR}


def feeding(data: Training) -> dict[str, Learner]:
    """What "auto" stands for under another layer, where nothing is raced."""
    many = data.rule.time is None and has_many_classes(data)
    return core(data) | (_beside_the_network(data) if many else {})


def raced(data: Training) -> dict[str, Learner]:
    """Tried on a fold or two, and finished only if they improve the blend."""
    if data.rule.time is not None or _rests_on_few_amounts(data):
        return {}
    candidates = {"mlp": SMOOTH_NETWORK} if "mlp" not in core(data) else {}
    if many := has_many_classes(data):
        candidates |= _beside_the_network(data)
    # The kernel reads a sample, so folds flatter it where the others still gain much from rows.
    if len(data) <= (2 * SMALL if many else MEDIUM):
        candidates["kernel"] = KERNEL
    if len(data) <= 2 * MEDIUM and data.objective.is_classification:
        candidates["extra_trees"] = EXTRA_TREES
    return candidates


def further(data: Training) -> dict[str, Learner]:
    """What spare time is spent on, likeliest to help first: other families, then settings."""
    if data.rule.time is not None:
        return _further_for_later_rows(data)
    slow = _booster(data).but(learning_rate=0.03, refit_slower=1.0)
    candidates = {
        "lightgbm_engineered_2": _engineered(data, True).but(learning_rate=0.05, max_bin=255),
        "mlp_engineered": NETWORK.but(engineered=True, seed=1),
        "lightgbm_small": slow.but(num_leaves=6, learning_rate=0.06, max_bin=1_023),
        "lightgbm_deep": slow.but(num_leaves=127, colsample_bytree=0.4, min_child_samples=5),
        "mlp_wide": NETWORK.but(hidden=(384, 192), learning_rate=0.002, clock=False, seed=2),
        "extra_trees": EXTRA_TREES,
        "lightgbm_codes": slow.but(categories="codes", colsample_bytree=0.7, cat_smooth=30.0),
        "lightgbm_level_wise": slow.but(max_depth=6, num_leaves=64, categories="dummies+means"),
    }
    if suits_log_link(data):
        candidates["lightgbm_other_link"] = slow.but(log_link=True)
    candidates["kernel"] = KERNEL
    candidates["lightgbm_from_linear"] = slow.but(linear_start=True, num_leaves=8)
    if len(data) <= MEDIUM:
        # The few rows held out for early stopping often call a halt too soon.
        long = slow.but(n_estimators=1_500, learning_rate=0.04, num_leaves=8, subsample=0.6)
        bent = KERNEL.but(numbers="pieces")
        unstopped = {"lightgbm_long": long} if data.objective.width == 1 else {}
        candidates = {"kernel_bent": bent} | unstopped | candidates
    return {name: each for name, each in candidates.items() if name not in raced(data)}


def _further_for_later_rows(data: Training) -> dict[str, Learner]:
    dated = _dated(data)
    slow = _booster(data).but(**dated, learning_rate=0.04, refit_slower=1.0)
    return {
        "lightgbm_engineered": _engineered(data, False).but(**dated, half_life=0.5),
        "lightgbm_slow": slow,
        "mlp_wide": NETWORK.but(**dated, seed=1),
        "lightgbm_randomised": _engineered(data, True).but(**dated),
        "lightgbm_recent": slow.but(half_life=0.15, log_link=True),
        "mlp_seasonal": NETWORK.but(**dated, clock=False, half_life=0.5, seed=2),
        "lightgbm_deep": slow.but(num_leaves=127, colsample_bytree=0.4, min_child_samples=5),
    }


def second_layer() -> dict[str, Learner]:
    trees = Learner("lightgbm", original=True, num_leaves=8, most_numbers=MOST_NUMBERS)
    return {"stacked_lightgbm": trees, "stacked_linear": Learner("linear")}


def repeats(learner: Learner, data: Training) -> int:
    """How many seeds of a candidate the final model averages. Small tables can afford several."""
    rows = len(data)
    if data.rule.time is not None:
        return 2 if learner.algorithm == "mlp" and rows <= MEDIUM else 1
    if rows > 2 * MEDIUM:
        return 1
    if has_many_classes(data):
        return 2 if learner.algorithm == "mlp" else 1
    return {"mlp": 4 if rows <= MEDIUM else 2, "extra_trees": 2}.get(learner.algorithm, 1)
