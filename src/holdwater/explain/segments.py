"""Where the errors fall: over time, and in which segments of which columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from holdwater.explain.anonymity import shared_numbers
from holdwater.explain.details import Breakdown, Curve, Errors
from holdwater.explain.holdout_predictions import HoldoutPredictions, binned_means, quantile_bins
from holdwater.scoring.objective import Objective

MOST_COLUMNS = 60
MOST_BREAKDOWNS = 3
NUMBER_BINS = 5
MOST_LEVELS = 7
FEWEST_ROWS = 20
# In standard errors. Hundreds of segments are tried, so two would be reached by luck.
CLEAR_EXCESS = 3.5
EMPTY, OTHERS = "(empty)", "(others)"


def row_errors(
    held: HoldoutPredictions, objective: Objective, said: np.ndarray | None
) -> tuple[str, np.ndarray]:
    """Each row's error, on the scale that the metric cares about. `said` is its class."""
    if said is not None:
        return "wrong", (said != held.target).astype(float)
    errors = np.abs(objective.working(held.target) - objective.working(held.predicted[:, 0]))
    if objective.definition.relative:
        return "relative", errors / np.abs(held.target)
    return "log" if objective.definition.log_target else "absolute", errors


def locate_errors(
    held: HoldoutPredictions, measure: str, errors: np.ndarray, names: Sequence[str], dated: bool
) -> Errors:
    overall = float(np.average(errors, weights=held.weight))
    ranked = []
    for name in names[:MOST_COLUMNS] if len(held) >= 2 * FEWEST_ROWS and errors.std() else ():
        column = held.table[name].gather(held.rows)
        bins = _level_bins(column) if column.dtype == pl.String else _range_bins(column)
        sizes = np.bincount(bins)
        if (sizes >= FEWEST_ROWS).sum() > 1:
            pull = np.bincount(bins, held.weight * (errors - overall))
            noise = errors.std() * np.sqrt(np.maximum(np.bincount(bins, held.weight**2), 1e-300))
            ranked.append((np.where(sizes >= FEWEST_ROWS, pull / noise, -np.inf), column, bins))
    ranked.sort(key=lambda each: -each[0].max())
    breakdowns = [_breakdown(held, errors, overall, *each) for each in ranked[:MOST_BREAKDOWNS]]
    return Errors(measure, overall, _over_time(held, errors, dated), tuple(breakdowns))


def _breakdown(
    held: HoldoutPredictions,
    errors: np.ndarray,
    overall: float,
    excess: np.ndarray,
    column: pl.Series,
    bins: np.ndarray,
) -> Breakdown:
    names = [_segment_name(column.filter(bins == at)) for at in range(bins.max() + 1)]
    every = [
        replace(each, low=max(each.low, 0.0)) for each in binned_means(names, bins, errors, held)
    ]
    shown = [each for each in every if each.rows >= FEWEST_ROWS]
    clear = [each for each, z in zip(every, excess, strict=True) if z > CLEAR_EXCESS]
    worst = max((e for e in clear if e.low > overall), key=lambda e: e.value, default=None)
    return Breakdown(column.name, tuple(shown), shown.index(worst) if worst else None)


def _level_bins(column: pl.Series) -> np.ndarray:
    """The commonest levels in order, then all others together."""
    codes = column.rank("dense").fill_null(0).to_numpy()
    sizes = np.bincount(codes)
    places = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.minimum(places, MOST_LEVELS)[codes]


def _range_bins(column: pl.Series) -> np.ndarray:
    values = column.to_physical().cast(pl.Float64).to_numpy()
    known, bins = ~np.isnan(values), np.zeros(len(values), dtype=int)
    if known.any():
        bins[known] = quantile_bins(values[known], NUMBER_BINS)
        bins[~known] = bins.max() + 1
    return bins


def _segment_name(cells: pl.Series) -> str:
    if cells.null_count() == len(cells):
        return EMPTY
    if cells.dtype == pl.String:
        return cells[0] if cells.n_unique() == 1 else OTHERS
    values = cells.to_physical().cast(pl.Float64).to_numpy()
    shared = shared_numbers(values, np.array([values.min(), values.max()]))
    if cells.dtype.is_temporal():
        moments = pl.Series(shared, nan_to_null=True).cast(pl.Int64).cast(cells.dtype)
        ends = [str(end)[:10] for end in moments]
    else:
        ends = [_number(end) for end in shared]
    return " to ".join(dict.fromkeys(ends))


def _number(value: float) -> str:
    return f"{value:.0f}" if 1_000 <= abs(value) < 1e15 else f"{value:.4g}"


def _over_time(held: HoldoutPredictions, errors: np.ndarray, dated: bool) -> Curve | None:
    if held.rule.time is None:
        return None
    bins = quantile_bins(held.rule.time, int(np.clip(len(held) // 50, 3, 20)))
    if not bins.any():
        return None
    means = binned_means([""] * (bins.max() + 1), bins, errors, held)
    y, low, high = np.array([(each.value, each.low, each.high) for each in means]).T
    times = np.bincount(bins, held.rule.time) / np.bincount(bins)
    return Curve("error", times, y, np.maximum(low, 0), high, dated)
