"""Training a stack's first layer again, on more rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from holdwater.engine.job import Job
from holdwater.engine.runner import Runner
from holdwater.ensemble.build import ValidatedStack
from holdwater.ensemble.cross_validation import CandidateRun
from holdwater.ensemble.portfolio import SEEDLESS, repeats
from holdwater.ensemble.stack import BASELINE_NAME, Stack
from holdwater.features.training import Training
from holdwater.learners.learner import Learner
from holdwater.learners.member import BASELINE, Member
from holdwater.summary import Entry

# Each candidate's new members, and the candidates that could not be refitted.
Refits = tuple[dict[str, tuple[Member, ...]], list[str]]


def _affordable(
    built: ValidatedStack, candidates: Mapping[str, CandidateRun], rows: int, runner: Runner
) -> dict[str, Learner]:
    """If the refits would overrun the time limit, boosters take fewer and larger steps."""
    learners = {name: each.learner for name, each in candidates.items()}
    if runner.until is None:
        return learners
    growth = (rows / np.mean([len(fold.train) for fold in built.validation.folds])) ** 1.5
    slower = {name: each.settings.get("refit_slower", 1) for name, each in learners.items()}
    costs = [c.seconds / len(c.outcomes) * growth * slower[n] for n, c in candidates.items()]
    needed = max([sum(costs) / runner.slots, *costs, 1e-9])
    share = float(np.clip(0.6 * runner.remaining / needed, 0.25, 1))
    return {
        name: each.but(refit_slower=share * slower[name])
        if share < 1 and "refit_slower" in each.settings
        else each
        for name, each in learners.items()
    }


def refitted(
    built: ValidatedStack, stack: Stack, data: Training, runner: Runner
) -> tuple[Stack, list[str]]:
    """The stack with its first layer trained on `data`, and the candidates that could not be."""
    members, late = refits(built, data, runner)
    return stack.with_first_layer(members), late


def refits(built: ValidatedStack, data: Training, runner: Runner, final: bool = False) -> Refits:
    """The first layer and the baseline, trained on `data`."""
    same_rows = len(data) == len(built.data)
    candidates = {
        name: built.validation.candidates[name]
        for name in sorted(built.stack.layers[0], key=lambda name: -built.layers[0].seconds[name])
        if not (same_rows and built.validation.candidates[name].whole)
    }
    seconds = None if runner.until is None else runner.remaining
    learners = _affordable(built, candidates, len(data), runner)
    work = [(n, Job(learners[n], found=c.found, seconds=seconds)) for n, c in candidates.items()]
    seeded = final and built.spec.layers is None
    if seeded:
        work += [
            (name, _with_seed(job, 100 + again))
            for name, job in work
            for again in range(1, repeats(job.learner, data))
        ]
    before = runner.remaining
    members = _members(work, data, runner)
    if seeded and runner.until is not None and runner.remaining > 0.6 * before:
        # Spare time buys as many seeds again, whose mean is steadier.
        again = [
            (name, replace(_with_seed(job, 200 + at), seconds=runner.remaining))
            for at, (name, job) in enumerate(work)
            if job.learner.algorithm not in SEEDLESS
        ]
        for name, more in _members(again, data, runner).items():
            members[name] = (*members.get(name, ()), *more)
    members |= _members([(BASELINE_NAME, Job(BASELINE))], data, runner.here())
    return members, [name for name in candidates if name not in members]


def _with_seed(job: Job, seed: int) -> Job:
    return replace(job, learner=job.learner.but(seed=seed))


def _members(
    work: Sequence[tuple[str, Job]], data: Training, runner: Runner
) -> dict[str, tuple[Member, ...]]:
    """By candidate, the fits that were finished."""
    members: dict[str, tuple[Member, ...]] = {}
    outcomes = runner.run(data, [job for _, job in work], "Refitting")
    for (name, _), outcome in zip(work, outcomes, strict=True):
        if outcome.member and not outcome.cut_short:
            members[name] = (*members.get(name, ()), outcome.member)
    return members


def with_narrower_intervals(built: ValidatedStack, stack: Stack, winner: Entry, rows: int) -> Stack:
    """Intervals for the refit on `rows` rows. Later rows and new groups hold other surprises."""
    scorer = built.spec.scorer
    if stack.conformal is None or built.data.rule.kind != "random" or winner.train is None:
        return stack
    with np.errstate(all="ignore"):
        ratio = np.divide(scorer.shortfall(winner.train), scorer.shortfall(winner.validation))
    gap = 1 - np.nan_to_num(ratio, nan=1) ** (1 if scorer.name == "r2" else 2)
    share = float(np.mean([len(fold.train) for fold in built.validation.folds])) / rows
    return replace(stack, conformal=stack.conformal.after_refit(gap, share))
