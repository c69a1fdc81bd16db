"""One learner on one fold: the unit of parallel work, caching and resuming."""

import time
from collections import OrderedDict
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any

import numpy as np

from holdwater.features.training import Training
from holdwater.learners.contract import Clock, OutOfTimeError, UnsuitedError
from holdwater.learners.learner import Learner
from holdwater.learners.member import Allowance, Member, cross_fit_member, fit_member
from holdwater.splitting.values import Fold
from holdwater.stored import Stored

OUT_OF_TIME = "out of time"


@dataclass(frozen=True, eq=False)
class Job:
    """With no fold, a fit on every row; with several, a learner's shortcut through them all."""

    learner: Learner
    folds: tuple[Fold, ...] = ()
    found: dict[str, float] = field(default_factory=dict)
    # How long it may run once started, under a time limit.
    seconds: float | None = None


@dataclass(frozen=True, eq=False)
class Outcome(Stored):
    # A table's Member, or a series' Forecaster.
    member: Any = None
    # One matrix per fold of the job.
    predictions: tuple[np.ndarray, ...] = ()
    found: dict[str, float] = field(default_factory=dict)
    seconds: float = 0.0
    cut_short: bool = False
    error: str | None = None


class RecentFolds:
    """The last few folds' training rows, and with them their encodings."""

    def __init__(self) -> None:
        self.lock = Lock()
        self.recent: OrderedDict[bytes, Training] = OrderedDict()

    def training(self, data: Training, fold: Fold) -> Training:
        key = fold.train.tobytes()
        with self.lock:
            if key not in self.recent:
                self.recent[key] = data.take(fold.train)
            # Jobs come in fold order, and one that is still running holds its own reference.
            while len(self.recent) > 2:
                self.recent.popitem(last=False)
            return self.recent[key]


def run_job(data: Training, job: Job, threads: int = 1, clock: Clock | None = None) -> Outcome:
    """A learner's failure is an outcome, so that the run goes on without it."""
    start, clock = time.monotonic(), clock or Clock()
    if job.seconds is not None:
        clock.until = min(clock.until or np.inf, start + job.seconds)
    try:
        member, predictions, found = _work(data, job, Allowance(job.found, threads, clock))
    except OutOfTimeError:
        return Outcome(error=OUT_OF_TIME)
    except UnsuitedError as error:
        return Outcome(error=str(error))
    except Exception as error:
        reason = (str(error).strip().splitlines() or [""])[0]
        return Outcome(error=f"{type(error).__name__}: {reason}"[:300])
    partial = job.learner.implementation.partial
    if not partial and not all(np.isfinite(part).all() for part in predictions):
        return Outcome(error="it predicted NaN or infinity")
    return Outcome(member, tuple(predictions), found, time.monotonic() - start, clock.ran_out)


def _work(
    data: Training, job: Job, allowed: Allowance
) -> tuple[Member, list[np.ndarray], dict[str, float]]:
    if job.learner.features.blind:
        data = replace(data, inputs=data.inputs.without_columns())
    if len(job.folds) > 1:
        return *cross_fit_member(job.learner, data, job.folds, allowed), {}
    train = data
    if job.folds:
        train = data.once("recent folds", RecentFolds).training(data, job.folds[0])
    member, found = fit_member(job.learner, train, allowed)
    return member, [member.predict(data.inputs.take(fold.scored)) for fold in job.folds], found
