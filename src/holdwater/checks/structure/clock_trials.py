"""Whether the score falls on later rows, for each clock that is not plainly one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from holdwater.checks.dataset import (
    explained_by,
    ranks,
)
from holdwater.checks.structure.clocks import Clock, Grade
from holdwater.checks.structure.trials import FEWEST_ROWS, NOTABLE, Trials
from holdwater.findings import SplitTrial

# The share of the errors' variance that comes with the time, above which it is more than a trait.
SHOCKS = 0.03
MOST_CONSIDERED, MOST_TRIED = 8, 2


@dataclass(frozen=True, eq=False)
class TriedClock:
    clock: Clock
    trial: SplitTrial | None
    # Whether the split should follow it, and if not, whether that leaves a doubt.
    followed: bool
    doubtful: bool = False


def try_clocks(clocks: Sequence[Clock], trials: Trials) -> list[TriedClock]:
    """The likeliest of the clocks, up to the first that is to be followed."""
    tried = []
    for clock in clocks[:MOST_CONSIDERED]:
        needs_shocks = clock.grade <= Grade.UNLIKELY
        if clock.grade == Grade.PLAIN or (needs_shocks and not _might_have_shocks(clock, trials)):
            tried.append(TriedClock(clock, None, followed=not needs_shocks))
        else:
            trial = trials.forward(f"later rows by {clock.name}", clock.columns, clock.times)
            worse = trial is not None and trial.loss_ratio > NOTABLE
            if worse and needs_shocks:
                blind = trials.without(*clock.columns).random
                times = clock.times[trials.rows]
                worse = blind is not None and _shocks(times[blind.rows], blind.residuals) > SHOCKS
            followed = worse and clock.grade == Grade.LIKELY
            tried.append(TriedClock(clock, trial, followed, worse and not followed))
        if tried[-1].followed or sum(bool(each.trial) for each in tried) == MOST_TRIED:
            break
    return tried


def _might_have_shocks(clock: Clock, trials: Trials) -> bool:
    """A test that needs no further model."""
    times = clock.times[trials.rows]
    if _shocks(times, trials.sample.outputs) > 0:
        return True
    return (
        trials.random is not None
        and _shocks(times[trials.random.rows], trials.random.residuals) > 0
    )


def _shocks(times: np.ndarray, values: np.ndarray) -> float:
    """The share of variance between short stretches of time, beyond a smooth curve.

    An age or a size acts smoothly, while each day or year brings something of its own.
    """
    known = ~np.isnan(times)
    if known.sum() < FEWEST_ROWS:
        return 0.0
    ranked, values = ranks(times[known]) * 0.999, values[known]
    shares = []
    for quarter in range(4):
        at = np.flatnonzero((ranked * 4).astype(int) == quarter)
        stretches = np.unique((ranked[at] * 100).astype(int), return_inverse=True)[1]
        if count := len(np.unique(stretches)):
            curves = np.vander(ranked[at] - quarter / 4, min(3, count // 3 + 1))
            share = explained_by(
                stretches, values[at] - curves @ np.linalg.lstsq(curves, values[at])[0]
            )
            shares.append(share if share > 1.5 * np.sqrt(2 * count) / len(at) else 0.0)
    # A step, such as at retirement, upsets only one quarter.
    return float(np.median(shares))
