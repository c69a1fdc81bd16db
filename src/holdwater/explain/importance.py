"""Permutation importance of a whole model, and the effect curves of its top columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from holdwater.explain.anonymity import shared_levels, shared_numbers
from holdwater.explain.details import Curve, Effect, Estimate
from holdwater.explain.holdout_predictions import HoldoutPredictions, sample
from holdwater.explain.swapping import MOST_COLUMNS, Predict, Swapper
from holdwater.scoring.decision import Decision
from holdwater.scoring.intervals import Evaluator
from holdwater.scoring.metrics import Scorer

# The work is set by the table's shape and not by the clock, so that a run repeats exactly.
SHUFFLED_ROWS = 30_000
FEWEST_ROWS, MOST_ROWS = 500, 5_000
MOST_REPEATS = 5
SCREENING_ROWS = 20
MOST_EFFECTS = 6
EFFECT_ROWS = 100
EFFECT_POINTS = 12
EFFECT_LEVELS = 8


@dataclass(frozen=True, eq=False)
class FoldPredictor:
    """A model, and the positions of the held rows that it can speak for."""

    predict: Predict
    decision: Decision
    rows: np.ndarray


def permutation_importance(
    held: HoldoutPredictions,
    fold_predictors: Sequence[FoldPredictor],
    names: Sequence[str],
    scorer: Scorer,
    seed: int = 0,
) -> tuple[Estimate, ...]:
    """How much the score worsens with each column shuffled, the largest first."""
    random, measured = np.random.default_rng(seed), min(len(names), MOST_COLUMNS)
    most = int(np.clip(SHUFFLED_ROWS // measured, FEWEST_ROWS, MOST_ROWS))
    parts = [
        each.rows[sample(len(each.rows), most // len(fold_predictors), seed)]
        for each in fold_predictors
    ]
    rows = np.concatenate(parts)
    repeats = int(np.clip(SHUFFLED_ROWS // (measured * len(rows)), 1, MOST_REPEATS))
    swappers = [
        Swapper(fold_predictor.predict, held.take(part).frame, names)
        for fold_predictor, part in zip(fold_predictors, parts, strict=True)
    ]
    columns = swappers[-1].influential(sample(len(parts[-1]), SCREENING_ROWS, seed))
    shown = []
    for fold_predictor, swapper, part in zip(fold_predictors, swappers, parts, strict=True):
        own, orders = np.arange(len(part)), [random.permutation(len(part)) for _ in range(repeats)]
        predicted = swapper(own, [((), own), *(([at], each) for at in columns for each in orders)])
        # A formula may be undefined for a shuffled row, which then counts as unchanged.
        predicted = np.where(np.isnan(predicted), predicted[0], predicted)
        shown.append(
            np.array([fold_predictor.decision.shown_to(scorer, each) for each in predicted])
        )
    evaluator, versions = (
        Evaluator.of(scorer, held, rows, len(fold_predictors) > 1),
        np.hstack(shown),
    )
    shuffled = np.split(versions[1:], len(columns))
    estimates = _losses(evaluator, versions[0], {names[at]: shuffled.pop(0) for at in columns})
    return tuple(sorted(estimates, key=lambda each: -np.nan_to_num(each.value)))


def _losses(
    evaluator: Evaluator, intact: np.ndarray, shuffled: dict[str, np.ndarray]
) -> list[Estimate]:
    score, without = evaluator.jackknife(intact)
    # The intervals hold for all columns at once, or one noise column in twenty would stand out.
    risk, estimates = 0.05 / len(shuffled), []
    for name, repeats in shuffled.items():
        scores, withouts = zip(*map(evaluator.jackknife, repeats), strict=True)
        loss = evaluator.scorer.sign * float(np.mean(score - np.array(scores))) + 0.0
        margin = evaluator.margin(np.mean(without - np.array(withouts), axis=0), risk)
        estimates.append(Estimate(name, loss, loss - margin, loss + margin, len(intact)))
    return estimates


def effects(
    held: HoldoutPredictions,
    fold_predictor: FoldPredictor,
    names: Sequence[str],
    wanted: Sequence[str],
    labels: Sequence[str],
) -> tuple[Effect, ...]:
    """Partial dependence on the first few of `wanted`: every row is given the same value."""
    frame = held.take(fold_predictor.rows).sample(MOST_ROWS).frame
    swapper, rows = Swapper(fold_predictor.predict, frame, names), sample(frame.height, EFFECT_ROWS)
    found = []
    for name in wanted[:MOST_EFFECTS]:
        column = frame[name]
        donors = _common_levels(column) if column.dtype == pl.String else _spaced_values(column)
        if len(donors) < 2:
            continue
        predicted = swapper(rows, [([names.index(name)], donor) for donor in donors])
        known = ~np.isnan(predicted).any(axis=(0, 2))
        if known.any():
            found.append(_effect(column, donors, predicted[:, known].mean(axis=1), labels))
    return tuple(found)


def _effect(
    values: pl.Series, donors: np.ndarray, means: np.ndarray, labels: Sequence[str]
) -> Effect:
    moving = int(np.ptp(means, axis=0).argmax())
    y, label = means[:, moving], labels[moving + (len(labels) == 2)] if labels else None
    if values.dtype == pl.String:
        order = np.argsort(-y)
        named = values.fill_null("(empty)")
        levels = tuple(map(str, shared_levels(named, named.gather(donors[order]))))
        return Effect(Curve(values.name, np.arange(len(y)), y[order]), levels, label)
    numbers = values.to_physical().cast(pl.Float64).to_numpy()
    x = shared_numbers(numbers, numbers[donors])
    return Effect(Curve(values.name, x, y, dated=values.dtype.is_temporal()), (), label)


def _common_levels(column: pl.Series) -> np.ndarray:
    """A row for each of the commonest levels."""
    codes = column.rank("dense").fill_null(0).to_numpy()
    _, firsts, sizes = np.unique(codes, return_index=True, return_counts=True)
    return firsts[np.argsort(-sizes, kind="stable")[:EFFECT_LEVELS]]


def _spaced_values(column: pl.Series) -> np.ndarray:
    """Rows at even quantiles of the values, and of the distinct ones lest a common one be all."""
    values = column.to_physical().cast(pl.Float64).to_numpy()
    known = np.flatnonzero(~np.isnan(values))
    if not len(known):
        return known
    distinct, firsts = np.unique(values[known], return_index=True)
    shares = np.linspace(0.02, 0.98, EFFECT_POINTS)
    chosen = np.unique(np.quantile(values[known], shares, method="nearest"))
    if len(chosen) < EFFECT_POINTS // 2:
        chosen = np.union1d(chosen, np.quantile(distinct, shares[::2], method="nearest"))
    chosen = distinct if len(distinct) <= EFFECT_POINTS else chosen
    return known[firsts[np.searchsorted(distinct, chosen)]]
