"""Fitting candidates at a cut-off and forecasting with them, as jobs for threads or a cluster."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from threading import Event
from typing import Any, cast

import numpy as np

from holdwater.engine.fingerprint import fingerprint
from holdwater.engine.job import OUT_OF_TIME, Job, Outcome
from holdwater.engine.runner import Runner
from holdwater.errors import HoldwaterError
from holdwater.learners.contract import Clock, OutOfTimeError
from holdwater.learners.learner import Learner
from holdwater.series.data.panel import Origins, Panel
from holdwater.series.models.contract import FitInput, Forecaster, NoWindowsError
from holdwater.series.models.naive import Naive
from holdwater.series.models.reduction import TabularForecaster, window_table
from holdwater.series.models.registry import ALGORITHMS, fit_learner, settings_of

BATCH_CELLS = 300_000
TOO_SHORT = "no series is long enough for one training window"


@dataclass(frozen=True)
class Deadline:
    """On the wall clock, which unlike the monotonic one means the same on another machine."""

    at: float | None
    cancelled: Event | None

    @classmethod
    def of(cls, runner: Runner) -> "Deadline":
        at = None if runner.until is None else time.time() + runner.remaining
        return cls(at, None if runner.cluster else runner.cancelled)

    def clock(self, share: float = 1.0) -> Clock:
        until = None if self.at is None else time.monotonic() + share * (self.at - time.time())
        return Clock(until, self.cancelled or Event())


@dataclass
class StageResult:
    """Candidates at one cut-off. One that is in `failed` is in neither of the first two."""

    members: dict[str, Forecaster] = field(default_factory=dict)
    forecasts: dict[str, np.ndarray] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    cut_short: list[str] = field(default_factory=list)

    def record(self, name: str, outcome: Outcome) -> None:
        if outcome.member is not None:
            self.members[name] = cast(Forecaster, outcome.member)
        self.seconds[name] = self.seconds.get(name, 0) + outcome.seconds
        if outcome.cut_short:
            self.cut_short.append(name)
        if outcome.error:
            self.failed[name] = outcome.error
            self.members.pop(name, None)


def _outcome_of(work: Callable[[], dict[str, Any]], clock: Clock) -> Outcome:
    """A candidate's failure is an outcome, so that the run goes on without it."""
    started = time.monotonic()
    try:
        clock.check()
        with np.errstate(all="ignore"):
            return Outcome(**work(), seconds=time.monotonic() - started, cut_short=clock.ran_out)
    except Exception as error:
        return Outcome(error=_reason(error))


def _reason(error: Exception) -> str:
    if isinstance(error, OutOfTimeError):
        return OUT_OF_TIME
    if isinstance(error, NoWindowsError):
        return TOO_SHORT
    if isinstance(error, HoldwaterError):
        return str(error)
    return f"{type(error).__name__}: {error}".splitlines()[0][:300]


def _fit_job(panel: Panel, item: tuple[Learner, dict[str, Any], Deadline, float]) -> Outcome:
    learner, given, deadline, share = item
    clock = deadline.clock(share)
    fit_input = FitInput(panel, clock=clock, **given)
    return _outcome_of(lambda: {"member": fit_learner(learner, fit_input)}, clock)


def _key(panel: Panel, item: tuple[Learner, dict[str, Any], Deadline, float]) -> Any:
    content = [
        getattr(panel, each.name) for each in fields(panel) if each.init and each.name != "training"
    ]
    return [
        panel.once("fingerprint", lambda: fingerprint(content)),
        settings_of(item[0]),
        *item[:2],
    ]


def _forecast_job(panel: Panel, item: tuple[Forecaster, Origins, Deadline]) -> Outcome:
    member, origins, deadline = item

    def forecast() -> dict[str, Any]:
        forecasts = member.predict(panel, origins)
        if (lacking := ~np.isfinite(forecasts).all(axis=1)).any():
            forecasts[lacking] = Naive(panel.season).predict(panel, origins.take(lacking))
        return {"predictions": (np.maximum(forecasts, panel.floor(origins)),)}

    return _outcome_of(forecast, deadline.clock())


def fit_candidates(
    learners: Mapping[str, Learner], fit_input: FitInput, earlier: Mapping[str, Any], runner: Runner
) -> StageResult:
    done = StageResult()
    own = {name: each for name, each in learners.items() if each.algorithm in ALGORITHMS}
    tables = {name: each for name, each in learners.items() if name not in own}
    deadline = Deadline.of(runner.share(0.5) if tables else runner)
    # Those that train until told to stop must leave time for any that wait behind them.
    training = [name for name, each in own.items() if ALGORITHMS[each.algorithm].iterative]
    shares = {
        name: 1 / -(-(len(training) - at) // runner.slots) for at, name in enumerate(training)
    }
    names = sorted(own, key=lambda name: name in training)
    given = {"cut": fit_input.cut, "lags": fit_input.lags, "absolute": fit_input.absolute}
    seeds = {name: fit_input.seed + sum(name.encode()) for name in names}
    items = [
        (own[n], given | {"seed": seeds[n], "earlier": earlier.get(n)}, deadline, shares.get(n, 1))
        for n in names
    ]
    outcomes = dict(
        zip(
            names,
            runner.map(
                _fit_job, fit_input.panel, items, "Training", partial(_key, fit_input.panel)
            ),
            strict=True,
        )
    )
    outcomes |= _fit_tables(tables, fit_input, earlier, runner) if tables else {}
    for name in learners:
        done.record(name, outcomes[name])
    return done


def _fit_tables(
    learners: Mapping[str, Learner], fit_input: FitInput, earlier: Mapping[str, Any], runner: Runner
) -> dict[str, Outcome]:
    try:
        runner.clock().check()
        with np.errstate(all="ignore"):
            table = window_table(fit_input)
    except (OutOfTimeError, NoWindowsError) as error:
        return dict.fromkeys(learners, Outcome(error=_reason(error)))
    found = {
        name: each.found for name, each in earlier.items() if isinstance(each, TabularForecaster)
    }
    jobs = [Job(learner, found=found.get(name, {})) for name, learner in learners.items()]
    # A thread each: on tables this small, a booster's further threads mostly wait for each other.
    outcomes = replace(runner, threads=min(runner.threads, len(jobs))).run(table, jobs)
    return {
        name: replace(
            each,
            member=each.member
            and cast(
                Any,
                TabularForecaster(fit_input.lags, each.member, each.found or found.get(name, {})),
            ),
        )
        for name, each in zip(learners, outcomes, strict=True)
    }


def forecast_with(
    fitted: StageResult,
    panel: Panel,
    origins: Origins,
    runner: Runner,
    only: Mapping[str, np.ndarray | None] | None = None,
) -> StageResult:
    """Adds each member's forecasts. Batches hang on the data alone, and so the results do.

    A member that has origins listed in `only` forecasts just those, and NaN elsewhere.
    """
    done, deadline = replace(fitted, forecasts={}), Deadline.of(runner)
    # Histories of like length share a batch, so that little of it is padding.
    order = np.argsort(-origins.known, kind="stable")
    batches = [
        (name, rows)
        for name, member in done.members.items()
        for size in [max(BATCH_CELLS // _cells(member, panel), 1)]
        for some in [(only or {}).get(name)]
        for own in [order if some is None else some]
        for rows in np.array_split(own, -(-len(own) // size))
    ]
    items = [(done.members[name], origins.take(rows), deadline) for name, rows in batches]
    forecasts = {name: np.full((len(origins), panel.horizon), np.nan) for name in done.members}
    outcomes = runner.map(_forecast_job, panel, items, "Forecasting")
    for (name, rows), outcome in zip(batches, outcomes, strict=True):
        done.record(name, outcome)
        if outcome.predictions:
            forecasts[name][rows] = outcome.predictions[0]
    done.forecasts = {name: forecasts[name] for name in done.members}
    return done


def _cells(member: Forecaster, panel: Panel) -> int:
    return (member.reach(panel) + panel.horizon) * (1 + panel.future.shape[1] // 4)
