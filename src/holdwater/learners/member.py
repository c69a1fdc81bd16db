"""Fitting one learner on some training rows, and the member that results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from holdwater.features.encoding import Encoder
from holdwater.features.inputs import Inputs
from holdwater.features.training import Training
from holdwater.features.trend import Trend, learn_trend
from holdwater.learners.contract import Clock, Predictor, Problem, UnsuitedError
from holdwater.learners.learner import Learner
from holdwater.learners.monotone import CANNOT_KEEP, MonotoneEncoder, constrains_clock, encode_for
from holdwater.learners.rates import balance, capped, least_prediction, per_unit
from holdwater.scoring.links import to_probabilities, to_scores
from holdwater.splitting.values import Fold
from holdwater.stored import Stored

BASELINE = Learner("baseline")
# A linear model that can bend. Boosting may start from it, and then shares its fit.
BENT_LINEAR = Learner(
    "linear",
    numbers="pieces",
    categories="dummies+means",
    clock=False,
    most_numbers=1_000,
    sample=60_000,
)
CHUNK_CELLS = 500_000


@dataclass(frozen=True, eq=False)
class Member(Stored):
    encoder: Encoder | MonotoneEncoder
    predictor: Predictor
    # The member whose scores the predictor adds to, and whether those are log odds.
    start: "Member | None" = None
    logistic: bool = False
    # What was taken out of the target.
    trend: Trend | None = None
    # Under a log link, the predictor multiplies `start`, and this makes totals come out right.
    factor: float | None = None
    least: float = -np.inf

    def predict(self, inputs: Inputs) -> np.ndarray:
        return mean_prediction([self], inputs)

    def from_encoded(self, matrix: Any, inputs: Inputs) -> np.ndarray:
        output = np.asarray(self.predictor.predict(matrix), dtype=float)
        if self.start is not None:
            begun = self.start.predict(inputs)
            if self.logistic:
                output = to_probabilities(to_scores(begun) + output)
            else:
                output = begun + output if self.factor is None else begun * output
        output = output if self.factor is None else self.factor * output
        # A formula with no columns gives one answer for all the rows.
        output = np.broadcast_to(output, (len(inputs), output.shape[1]))
        output = output if self.trend is None else self.trend.added_to(output, inputs)
        return np.maximum(output, self.least)


def mean_prediction(members: Sequence[Member], inputs: Inputs) -> np.ndarray:
    """Seeds of one candidate share an encoder, which then runs once."""
    if inputs.exposure is not None:
        return inputs.exposure[:, None] * mean_prediction(members, replace(inputs, exposure=None))
    size = max(CHUNK_CELLS // (inputs.numbers.shape[1] + inputs.codes.shape[1] + 20), 500)
    if len(inputs) > size:
        chunks = np.array_split(np.arange(len(inputs)), len(inputs) // size + 1)
        return np.vstack([mean_prediction(members, inputs.take(rows)) for rows in chunks])
    outputs = []
    for encoder, sharing in groupby(members, lambda member: member.encoder):
        matrix = encoder.transform(inputs)
        outputs += [member.from_encoded(matrix, inputs) for member in sharing]
    return np.mean(outputs, axis=0)


@dataclass(frozen=True)
class Allowance:
    """What a fit may use: the folds' findings if it is a refit, threads and time."""

    found: Mapping[str, float]
    threads: int
    clock: Clock


def fit_member(
    learner: Learner, train: Training, allowed: Allowance
) -> tuple[Member, dict[str, float]]:
    if train.inputs.monotone and not learner.implementation.monotone:
        raise UnsuitedError(CANNOT_KEEP)
    if (share := learner.parameters.get("cap")) and train.objective.log_link:
        limited, restored = capped(train, share)
        member, found = fit_member(learner.but(cap=None), limited, allowed)
        return replace(member, factor=(member.factor or 1.0) * restored), found
    train = train if learner.implementation.partial else per_unit(train)
    if learner == BENT_LINEAR:
        return train.once("bent linear", lambda: _fit(learner, train, replace(allowed, found={})))
    return _fit(learner, train, allowed)


def _fit(learner: Learner, given: Training, allowed: Allowance) -> tuple[Member, dict[str, float]]:
    trend, whole = _for_later_rows(learner, given)
    train = whole
    if len(train) > (most := learner.parameters.get("sample") or len(train)):
        train = whole.once(
            ("sample", most), lambda: whole.take(whole.rule.sample(most, whole.seed))
        )
    encoder, problem = _problem(learner, train, allowed)
    if learner != BASELINE and not learner.implementation.partial and _nothing_to_learn(problem):
        return _fit(BASELINE, given, allowed)
    start, logistic = None, train.objective.is_classification
    if learner.parameters.get("linear_start"):
        start = fit_member(BENT_LINEAR, whole, allowed)[0]
        begun = start.predict(train.inputs)
        problem = replace(problem, start=train.objective.link(begun))
    fit = learner.implementation.fit(problem)
    member = Member(encoder, fit.predictor, start, logistic)
    if train.objective.log_link and learner.implementation.log_link:
        predicted = replace(member, factor=1.0).from_encoded(problem.matrix, train.inputs)
        member = replace(member, factor=balance(whole, train, predicted))
    least = least_prediction(given, learner.implementation)
    return replace(member, trend=trend, least=least), fit.found


def _for_later_rows(learner: Learner, train: Training) -> tuple[Trend | None, Training]:
    """Dated rows without their trend, and with more weight on the recent ones, if asked."""
    trend, time, half_life = None, train.rule.time, learner.parameters.get("half_life")
    if time is None or learner.implementation.partial:
        return None, train
    if learner.parameters.get("trend") and not constrains_clock(train.inputs):
        # Only trees with a clock can follow the level's steps themselves.
        bends = not (learner.features.clock and learner.features.numbers == "raw")
        if (trend := learn_trend(train, bends)) is not None:
            train = train.once(("detrended", bends), partial(trend.removed, train))
    if learner.features.seasonal:
        # On the last rows alone, a shift in level would stop a fit before it had learned much.
        train = train.once(
            "interleaved", partial(replace, train, interleaved=True, source=train.origin)
        )
    if half_life:
        later = 1 - np.sort(time).searchsorted(time, side="right") / len(time)
        train = train.reweighed(train.y, 0.5 ** (later / half_life))
    return trend, train


def has_shortcut(learner: Learner, train: Training, folds: Sequence[Fold]) -> bool:
    """Whether one fit can stand in for all the folds without a scored row teaching itself."""
    algorithm = learner.implementation
    return (
        algorithm.cross_fit is not None
        and len(folds) > 2
        and train.inputs.exposure is None
        and not train.inputs.monotone
        and all(len(fold.train) + len(fold.scored) == len(train) for fold in folds)
        and len(train) <= (learner.parameters.get("sample") or len(train))
        and not learner.features.reads_target(train.inputs)
        and algorithm.shortcut_holds(train, learner.settings)
    )


def cross_fit_member(
    learner: Learner, train: Training, folds: Sequence[Fold], allowed: Allowance
) -> tuple[Member, list[np.ndarray]]:
    encoder, problem = _problem(learner, train, allowed)
    cross_fit = learner.implementation.cross_fit
    assert cross_fit is not None
    if not learner.implementation.partial and _nothing_to_learn(problem):
        member = _fit(BASELINE, train, allowed)[0]
        return member, [member.predict(train.inputs.take(fold.scored)) for fold in folds]
    fit, predictions = cross_fit(problem, folds)
    least = least_prediction(train, learner.implementation)
    return Member(encoder, fit.predictor, least=least), [np.maximum(p, least) for p in predictions]


def _problem(
    learner: Learner, train: Training, allowed: Allowance
) -> tuple[Encoder | MonotoneEncoder, Problem]:
    allowed.clock.check()
    encoder, matrix = encode_for(train, learner.features)
    return encoder, Problem(
        matrix,
        train,
        learner.settings,
        train.seed + learner.parameters.get("seed", 0),
        coded=encoder.coded,
        found=allowed.found,
        threads=allowed.threads,
        clock=allowed.clock,
    )


def _nothing_to_learn(problem: Problem) -> bool:
    return problem.matrix.shape[1] == 0 or np.ptp(problem.train.y) == 0
