"""Candidates validated on the same folds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from holdwater.engine.job import Job, Outcome
from holdwater.engine.runner import Runner
from holdwater.features.training import Training
from holdwater.learners.learner import Learner
from holdwater.learners.member import Member, has_shortcut
from holdwater.splitting.values import NO_ROWS, Fold


@dataclass(eq=False)
class CandidateRun:
    """What one candidate has done so far."""

    learner: Learner
    # By position among the folds.
    predictions: dict[int, np.ndarray] = field(default_factory=dict)
    outcomes: list[Outcome] = field(default_factory=list)
    # Its one member was fitted on all rows, by a shortcut.
    whole: bool = False

    @property
    def members(self) -> tuple[Member, ...]:
        return tuple(outcome.member for outcome in self.outcomes if outcome.member)

    @property
    def seconds(self) -> float:
        return sum(outcome.seconds for outcome in self.outcomes)

    @property
    def found(self) -> dict[str, float]:
        keys = {key for outcome in self.outcomes for key in outcome.found}
        values = {key: [o.found[key] for o in self.outcomes if key in o.found] for key in keys}
        return {key: _typical(values[key]) for key in sorted(keys)}


def _typical(values: list[float]) -> float:
    """Between the mean and the median: one fold's freak value should not set a refit's."""
    return float(np.sqrt(np.mean(values) * np.median(values)))


@dataclass(eq=False)
class CrossValidation:
    data: Training
    folds: Sequence[Fold]
    candidates: dict[str, CandidateRun] = field(default_factory=dict)
    # Why each candidate that is no longer here left.
    skipped: dict[str, str] = field(default_factory=dict)

    def run(
        self, learners: Mapping[str, Learner], runner: Runner, folds: Iterable[int] | None = None
    ) -> None:
        """Runs the folds that each candidate lacks. One that fails on any fold is dropped."""
        wanted = list(range(len(self.folds)) if folds is None else folds)
        work: list[tuple[str, Sequence[int]]] = []
        for name, learner in learners.items():
            if name not in self.candidates:
                whole = has_shortcut(learner, self.data, self.folds)
                self.candidates[name] = CandidateRun(learner, whole=whole)
                work += [(name, range(len(self.folds)))] * whole
        entered = {name: self.candidates[name] for name in learners}
        work += [
            (name, [at])
            for at in wanted
            for name, candidate in entered.items()
            if not candidate.whole and at not in candidate.predictions
        ]
        real = sum(learners[name].algorithm != "baseline" for name, _ in work)
        waves = max(-(-real // runner.slots), 1)
        seconds = None if runner.until is None else 0.85 * runner.remaining / waves
        jobs = [
            Job(learners[name], tuple(self.folds[at] for at in ats), seconds=seconds)
            for name, ats in work
        ]
        for (name, ats), outcome in zip(work, runner.run(self.data, jobs), strict=True):
            if outcome.error:
                self.drop(name, outcome.error)
            else:
                entered[name].predictions.update(zip(ats, outcome.predictions, strict=True))
                entered[name].outcomes.append(outcome)

    def drop(self, name: str, reason: str) -> None:
        self.candidates.pop(name, None)
        self.skipped.setdefault(name, reason)

    def out_of_fold(self, name: str, folds: Iterable[int] | None = None) -> np.ndarray:
        """Each row's mean prediction over the folds that scored it; NaN if none did."""
        done = self.candidates[name].predictions
        total = np.zeros((len(self.data), self.data.objective.width))
        times = np.zeros((len(self.data), 1))
        for at in sorted(done if folds is None else folds):
            total[self.folds[at].scored] += done[at]
            times[self.folds[at].scored] += 1
        return total / np.where(times > 0, times, np.nan)


def scored_rows(folds: Iterable[Fold]) -> np.ndarray:
    return np.flatnonzero(np.bincount(np.concatenate([NO_ROWS, *(f.scored for f in folds)])))


def restricted(folds: Iterable[Fold], rows: np.ndarray) -> list[Fold]:
    """The folds among `rows` alone, as positions in `rows`, less any left with an empty side."""

    def among(side: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(rows, side))

    parts = (Fold(among(fold.train), among(fold.scored), fold.judged) for fold in folds)
    return [fold for fold in parts if len(fold.train) and len(fold.scored)]
