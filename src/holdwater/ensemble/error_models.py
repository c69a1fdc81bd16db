"""Learning from out-of-fold errors how large the next will be, and which way they lean."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from holdwater.engine.job import Job, run_job
from holdwater.engine.runner import Runner
from holdwater.ensemble.conformal import Conformal, error_inputs, floored, in_windows, window_count
from holdwater.features.training import Training
from holdwater.learners.learner import Learner
from holdwater.learners.member import Member
from holdwater.scoring.objective import Objective

# Without quantiles to predict, and with.
MOST_ROWS, MOST_ROWS_FOR_QUANTILES = 10_000, 40_000
FEWEST_ROWS_TO_MODEL = 100
# Zeros that are commoner than this are a value of their own, not the end of a range.
LEAST_ZEROS = 0.02
MOST_ZERO_BINS, FEWEST_IN_ZERO_BIN = 20, 50
SIZE_MODEL = Learner(
    "lightgbm",
    n_estimators=30,
    learning_rate=0.12,
    colsample_bytree=0.9,
    num_leaves=6,
    min_child_samples=30,
    max_bin=31,
    categories="codes",
)
FINE_SIZE_MODEL = SIZE_MODEL.but(
    n_estimators=None, learning_rate=0.1, colsample_bytree=0.5, num_leaves=12, max_bin=63
)
QUANTILE_MODEL = FINE_SIZE_MODEL.but(num_leaves=24, learning_rate=0.08)
MOST_QUANTILE_FITS = 9


def learn_conformal(
    data: Training,
    rows: np.ndarray,
    predicted: np.ndarray,
    runner: Runner,
    levels: Sequence[float] = (),
) -> Conformal:
    """`predicted` holds the out-of-fold predictions of `rows`. `levels` get models of their own."""
    counts = data.objective.loss == "poisson" and bool((data.target % 1 == 0).all())
    least, blind = 0.0 if data.target.min() >= 0 else -np.inf, bool(levels and data.inputs.monotone)
    zeros, others = None, data.target[rows] != 0
    if least == 0 and others.mean() <= 1 - LEAST_ZEROS and others.sum() >= FEWEST_IN_ZERO_BIN:
        zeros = _zero_shares(predicted[:, 0], ~others)
        rows, predicted = rows[others], predicted[others]
    sample = data.rule.take(rows).sample(
        MOST_ROWS_FOR_QUANTILES if levels else MOST_ROWS, data.seed
    )
    data, predicted = data.take(rows[sample]), predicted[sample]
    errors, rule = data.y - predicted[:, 0], replace(data.rule, time=None, target=None)
    if levels and data.rule.time is not None:
        # A model that is left to run on would learn each period's luck.
        rule = replace(rule, group=data.rule.units().of_row, copies=False)
    task = Training(
        error_inputs(data.inputs, predicted, blind), errors, None, rule, Objective(), data.seed
    )
    member, ratios = _sizes(task, runner, fine=bool(levels))
    if data.rule.time is not None and zeros is None:
        ratios = _either_way(ratios, data.rule.units().of_row)
    order = np.argsort(predicted[:, 0], kind="stable")
    windows = in_windows(predicted[order, 0], 1 if blind else window_count(len(order)))
    knots = windows.mean(axis=1) if member or zeros is not None else np.empty(0)
    found = Conformal(member, ratios[order], least, knots, zeros, counts=counts, blind=blind)
    if not (levels and member) or zeros is not None:
        return found
    boosters = _quantile_models(replace(task, target=ratios), levels, runner)
    return replace(found, levels=tuple(boosters), boosters=tuple(boosters.values()))


def _zero_shares(predicted: np.ndarray, zero: np.ndarray) -> np.ndarray:
    count = int(np.clip(len(zero) // FEWEST_IN_ZERO_BIN, 1, MOST_ZERO_BINS))
    bins = np.array_split(np.argsort(predicted, kind="stable"), count)
    shares = sorted((zero[rows].mean() for rows in bins), reverse=True)
    return np.array([[predicted[rows].mean() for rows in bins], shares])


def _sizes(task: Training, runner: Runner, fine: bool) -> tuple[Member | None, np.ndarray]:
    """A model of the errors' size, and each error over a size that was predicted without it."""
    errors = task.target
    folds = task.rule.folds(2 if len(task) > 3_000 and not fine else 4, task.seed)
    if len(task) < FEWEST_ROWS_TO_MODEL or not folds or not errors.any():
        return None, errors
    sizes = np.minimum(np.abs(errors) / np.abs(errors).mean(), 10)
    task = replace(task, target=sizes, objective=Objective(loss="poisson" if fine else "squared"))
    jobs = [Job(FINE_SIZE_MODEL if fine else SIZE_MODEL, (fold,)) for fold in folds]
    outcomes, ratios = runner.here().run(task, jobs, "Intervals"), errors.copy()
    for fold, outcome in zip(folds, outcomes, strict=True):
        ratios[fold.scored] /= floored(outcome.predictions[0][:, 0])
    # One of the models, not their mean, so that it errs as they did when the ratios were taken.
    return outcomes[0].member, ratios


def _either_way(ratios: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """A period's miss of the level says how far the next will be missed, but not on which side."""
    misses = np.bincount(periods, ratios) / np.maximum(np.bincount(periods), 1)
    return ratios - 2 * misses[periods] * (np.arange(len(ratios)) % 2)


def _quantile_models(
    task: Training, levels: Sequence[float], runner: Runner
) -> dict[float, tuple[Member, ...]]:
    """A level that time leaves without a model falls back on the ratios."""
    seeds = range(int(np.clip(MOST_QUANTILE_FITS // len(levels), 1, 3)))
    work = [(level, seed) for seed in seeds for level in levels]

    def fit(_: None, each: tuple[float, int]) -> Member | None:
        own = replace(task, objective=Objective(0, "quantile", each[0]), seed=task.seed + each[1])
        return run_job(own, Job(QUANTILE_MODEL), clock=runner.clock()).member

    fits = list(zip(work, runner.here().map(fit, None, work, "Quantiles"), strict=True))
    found = {level: tuple(m for (p, _), m in fits if p == level and m) for level in levels}
    return {level: members for level, members in found.items() if members}
