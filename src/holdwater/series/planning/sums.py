"""How far the sum of the next steps may be off, from the errors of such sums in a backtest.

Errors of consecutive steps go together, so neither summing their bounds nor taking them to be
independent gives the right width.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from holdwater.scoring.quantiles import t_quantile
from holdwater.series.backtest.evaluation import BacktestFold
from holdwater.series.backtest.intervals import PROBABILITIES, Distribution, IntervalModel
from holdwater.series.backtest.run import Backtest
from holdwater.series.data.panel import Origins, Panel, mean_where, ratio
from holdwater.series.planning.actuals import inside
from holdwater.stored import Stored

MOST_ORIGINS, MOST_LENGTHS = 5_000, 32
# With this many independent forecasts, the errors' own shape counts as much as Student's t.
EVIDENCE_FOR_A_SHAPE = 30
# How much of the backtest's lean to one side is expected again.
OWN_LEAN = 0.5
PERSISTENCE_STEPS = 100
SHARED_LUCK = 0.2


@dataclass(frozen=True, eq=False)
class Sums:
    """Of the first step, the first two, and so on: a row per origin."""

    forecasts: np.ndarray
    # The unit of their errors, were the steps independent.
    unit: np.ndarray
    # How much a change in the history has tended to last: the higher, the more errors pile up.
    persistence: np.ndarray
    floor: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, steps: Distribution, counted: np.ndarray, panel: Panel, origins: Origins) -> "Sums":
        """Only the `counted` steps are summed."""
        given, forecasts = steps.conditions, np.cumsum(steps.forecasts * counted, axis=1)
        unit = np.sqrt(np.cumsum(np.square(steps.scale) * (counted & ~given.closed), axis=1))
        return cls(forecasts, unit, _persistence(panel, origins), given.floor, given.counts)


def _persistence(panel: Panel, origins: Origins) -> np.ndarray:
    """The correlation of each change over a season with the next."""
    values, real = panel.history(origins, PERSISTENCE_STEPS + panel.season)
    real = real[:, : -panel.season]
    changes = values[:, panel.season :] - values[:, : -panel.season]
    changes = (changes - mean_where(changes, real)) * real
    return ratio((changes[:, 1:] * changes[:, :-1]).sum(axis=1), (changes**2).sum(axis=1))


@dataclass(frozen=True, eq=False)
class _Outcome:
    """A stage's sums beside the true ones, which are NaN after the last observed step."""

    sums: Sums
    actual: np.ndarray
    fold: BacktestFold

    @classmethod
    def of(cls, fold: BacktestFold, forecasts: np.ndarray, spread: IntervalModel) -> "_Outcome":
        seen, steps = ~np.isnan(fold.truth), fold.distribution(forecasts, spread)
        remaining = np.cumsum(seen[:, ::-1], axis=1)[:, ::-1]
        actual = np.where(remaining > 0, np.nancumsum(fold.truth, axis=1), np.nan)
        sums = Sums.of(steps, seen, fold.panel, fold.stage.origins)
        return cls(sums, actual, fold)


@dataclass(frozen=True, eq=False)
class SumErrors(Stored):
    """Truth minus forecast, in the sums' unit: a row per probability, a column per length."""

    lengths: np.ndarray
    errors: np.ndarray
    # By length, how the log of that unit grows with a persistence above the usual one.
    slopes: np.ndarray
    usual_persistence: float

    @classmethod
    def fit(cls, stages: Sequence[_Outcome]) -> "SumErrors":
        horizon = stages[0].actual.shape[1]
        lengths = np.unique(np.geomspace(1, horizon, MOST_LENGTHS).round().astype(int))
        scaled = [
            ratio(each.actual - each.sums.forecasts, each.sums.unit, np.nan) for each in stages
        ]
        persistence = np.concatenate([each.sums.persistence for each in stages])
        some = np.random.default_rng(0).permutation(len(persistence))[:MOST_ORIGINS]
        errors, usual = np.vstack(scaled)[some][:, lengths - 1], float(persistence.mean())
        independent = sum(each.fold.stage.independent(horizon) for each in stages)
        widening = few_periods([each.fold for each in stages])
        trust = independent / (independent + EVIDENCE_FOR_A_SHAPE)
        columns, slopes, size = list[np.ndarray](), np.zeros(len(lengths)), 0.0
        for at, length in enumerate(lengths):
            seen = ~np.isnan(errors[:, at])
            own, above = errors[seen, at], persistence[some][seen] - usual
            if not own.any():
                # Past the longest sum that was seen, every error may go the same way.
                last = columns[-1] if columns else _student(1.0, independent)
                columns.append(last * np.sqrt(length / lengths[max(at - 1, 0)]))
                continue
            relative = np.abs(own) / np.abs(own).mean() - 1
            slopes[at] = trust * (above @ relative) / (above @ above + 0.01 * len(own))
            own = own / np.exp(slopes[at] * above)
            # In a short backtest errors may cancel by luck, which is not to be counted on.
            size = max(size, np.sqrt(np.mean(own**2)))
            leaning = np.quantile(own, PROBABILITIES)
            even = np.quantile(np.append(own, -own), PROBABILITIES)
            shape = OWN_LEAN * leaning + (1 - OWN_LEAN) * even
            columns.append(trust * widening * shape + (1 - trust) * _student(size, independent))
        return cls(lengths, np.column_stack(columns), slopes, usual)

    def quantile(self, sums: Sums, steps: int, probability: float) -> np.ndarray:
        by_length = [np.interp(probability, PROBABILITIES, column) for column in self.errors.T]
        shift, slope = (np.interp(steps, self.lengths, each) for each in (by_length, self.slopes))
        unit = sums.unit[:, steps - 1] * np.exp(slope * (sums.persistence - self.usual_persistence))
        found = sums.forecasts[:, steps - 1] + shift * unit
        whole = np.where(sums.counts.ravel(), np.round(found), found)
        return np.maximum(whole, sums.floor.ravel()) + 0.0

    def coverage(self, stage: _Outcome, level: float) -> float:
        """Of the sums over a quarter, a half and the whole of the horizon."""
        longest, held = int((~np.isnan(stage.actual)).sum(axis=1).max()), []
        for length in {-(-longest // parts) for parts in (1, 2, 4)}:
            low, high = (self.quantile(stage.sums, length, (1 + s * level) / 2) for s in (-1, 1))
            own = stage.actual[:, length - 1]
            held.append(inside(own, low, high)[~np.isnan(own)])
        return float(np.mean(np.concatenate(held)))


def few_periods(folds: Sequence[BacktestFold]) -> float:
    """By how much to widen bounds on sums: however many series there are, they share the luck of
    each period, and one or two periods understate that of the next."""
    periods = sum(max(fold.stage.span / fold.panel.horizon, 1) for fold in folds)
    return 1 + SHARED_LUCK / periods**2


def _student(size: float, independent: float) -> np.ndarray:
    """For a new error, where the blend was chosen on the same few that gave this `size`."""
    return size * np.sqrt(1 + 2 / independent) * t_quantile(2 + independent, PROBABILITIES)


def fit_sums(
    run: Backtest, folds: Mapping[str, BacktestFold], spread: IntervalModel, level: float
) -> tuple[SumErrors, float | None]:
    """From the whole backtest; and how many test sums lay in the intervals that validation set."""

    def outcomes(under: IntervalModel) -> list[_Outcome]:
        return [_Outcome.of(fold, run.blend(name), under) for name, fold in folds.items()]

    final = SumErrors.fit(outcomes(spread))
    if "test" not in folds:
        return final, None
    valid, test = outcomes(folds["validation"].spread(run.blend("validation")))
    return final, SumErrors.fit([valid]).coverage(test, level)
