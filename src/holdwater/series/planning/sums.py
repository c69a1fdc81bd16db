"""How far the sum of the next steps may be off, from the errors of such sums in a backtest.

Errors of consecutive steps go together, so neither summing their bounds nor taking them to be
independent gives the right width.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from holdwater.series.backtest.evaluation import BacktestFold
from holdwater.series.backtest.intervals import PROBABILITIES, Distribution, Errors, IntervalModel
from holdwater.series.backtest.run import Backtest
from holdwater.series.data.panel import ratio
from holdwater.series.planning.actuals import inside
from holdwater.stored import Stored

MOST_ORIGINS, MOST_LENGTHS = 5_000, 32
# With this many independent forecasts, the errors' own shape counts as much as Student's t.
EVIDENCE_FOR_A_SHAPE = 30
# How much of the backtest's lean to one side is expected again.
OWN_LEAN = 0.5


@dataclass(frozen=True, eq=False)
class Sums:
    """Of the first step, the first two, and so on: a row per origin."""

    forecasts: np.ndarray
    # The unit of their errors, were the steps independent.
    unit: np.ndarray
    floor: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, steps: Distribution, counted: np.ndarray) -> "Sums":
        """Only the `counted` steps are summed."""
        given, forecasts = steps.conditions, steps.forecasts * counted
        variances = np.square(steps.scale) * (counted & ~given.closed)
        unit = np.sqrt(np.cumsum(variances, axis=1))
        return cls(np.cumsum(forecasts, axis=1), unit, given.floor, given.counts)


@dataclass(frozen=True, eq=False)
class SumErrors(Stored):
    """Truth minus forecast, in the sums' unit: a row per probability, a column per length."""

    lengths: np.ndarray
    errors: np.ndarray

    @classmethod
    def fit(cls, stages: Sequence[tuple[Errors, Distribution]]) -> "SumErrors":
        from scipy.special import stdtrit

        horizon = stages[0][0].truth.shape[1]
        lengths = np.unique(np.geomspace(1, horizon, MOST_LENGTHS).round().astype(int))
        errors = np.vstack([_scaled(each.truth, steps, lengths) for each, steps in stages])
        errors = errors[np.random.default_rng(0).permutation(len(errors))[:MOST_ORIGINS]]
        independent = sum(each.weight.sum() for each, _ in stages)
        trust = independent / (independent + EVIDENCE_FOR_A_SHAPE)
        columns = [stdtrit(5, PROBABILITIES)]
        for at, length in enumerate(lengths):
            own = errors[~np.isnan(errors[:, at]), at]
            if not own.any():
                # Past the longest sum that was seen, every error may go the same way.
                columns.append(columns[-1] * np.sqrt(length / lengths[max(at - 1, 0)]))
                continue
            usual = np.sqrt(np.mean(own**2)) * stdtrit(2 + independent, PROBABILITIES)
            leaning = np.quantile(own, PROBABILITIES)
            even = np.quantile(np.append(own, -own), PROBABILITIES)
            columns.append(
                trust * (OWN_LEAN * leaning + (1 - OWN_LEAN) * even) + (1 - trust) * usual
            )
        return cls(lengths, np.column_stack(columns[1:]))

    def quantile(self, sums: Sums, steps: int, probability: float) -> np.ndarray:
        by_length = [np.interp(probability, PROBABILITIES, column) for column in self.errors.T]
        shift = np.interp(steps, self.lengths, by_length)
        found = sums.forecasts[:, steps - 1] + shift * sums.unit[:, steps - 1]
        whole = np.where(sums.counts.ravel(), np.round(found), found)
        return np.maximum(whole, sums.floor.ravel()) + 0.0

    def coverage(self, truth: np.ndarray, steps: Distribution, level: float) -> float:
        """Of the sums over a quarter, a half and the whole of the horizon."""
        sums, actual = Sums.of(steps, ~np.isnan(truth)), _summed(truth)
        longest, held = int((~np.isnan(actual)).sum(axis=1).max()), []
        for length in {-(-longest // parts) for parts in (1, 2, 4)}:
            low, high = (self.quantile(sums, length, (1 + s * level) / 2) for s in (-1, 1))
            own = actual[:, length - 1]
            held.append(inside(own, low, high)[~np.isnan(own)])
        return float(np.mean(np.concatenate(held)))


def fit_sums(
    run: Backtest, folds: Mapping[str, BacktestFold], spread: IntervalModel, level: float
) -> tuple[SumErrors, float | None]:
    """From the whole backtest; and how many test sums lay in the intervals that validation set."""

    def stage(name: str, under: IntervalModel) -> tuple[Errors, Distribution]:
        return folds[name].errors(run.blend(name)), folds[name].distribution(run.blend(name), under)

    final = SumErrors.fit([stage(name, spread) for name in folds])
    if "test" not in folds:
        return final, None
    early = folds["validation"].spread(run.blend("validation"))
    errors, steps = stage("test", early)
    return final, SumErrors.fit([stage("validation", early)]).coverage(errors.truth, steps, level)


def _summed(truth: np.ndarray) -> np.ndarray:
    """Over the observed steps, and NaN after the last of them."""
    remaining = np.cumsum(~np.isnan(truth[:, ::-1]), axis=1)[:, ::-1]
    return np.where(remaining > 0, np.nancumsum(truth, axis=1), np.nan)


def _scaled(truth: np.ndarray, steps: Distribution, lengths: np.ndarray) -> np.ndarray:
    sums = Sums.of(steps, ~np.isnan(truth))
    return ratio(_summed(truth) - sums.forecasts, sums.unit, np.nan)[:, lengths - 1]
