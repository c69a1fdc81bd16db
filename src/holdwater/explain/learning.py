"""The learning curve: would more rows help?"""

import numpy as np

from holdwater.engine.job import Job
from holdwater.engine.runner import Runner
from holdwater.ensemble.build import ValidatedStack
from holdwater.ensemble.stack import BASELINE_NAME
from holdwater.errors import HoldwaterError
from holdwater.explain.details import Curve, Learning
from holdwater.scoring.intervals import Evaluator
from holdwater.splitting.rule import Rule
from holdwater.splitting.values import Fold

SHARES = (1 / 8, 1 / 4, 1 / 2)
FEWEST_ROWS = 15
FEWEST_GROUPS = 8
# Folds are added until this many rows are scored.
ENOUGH_SCORED = 2_000
MOST_FOLDS = 5


def learning_curve(validated: ValidatedStack, runner: Runner) -> Learning:
    """The leading candidate, trained on growing parts of its folds' training rows."""
    data, folds, name = validated.data, _folds(validated), _leader(validated)
    candidate, sizes = (
        validated.validation.candidates[name],
        [len(fold.train) for fold in folds.values()],
    )
    shares = [share for share in SHARES if share * min(sizes) >= FEWEST_ROWS]
    parts = [
        [Fold(f.train[_part(data.rule.take(f.train), share)], f.scored) for f in folds.values()]
        for share in reversed(shares)
    ]
    jobs = [Job(candidate.learner, (fold,)) for part in parts for fold in part]
    outcomes = runner.run(data, jobs, "Learning curve")
    points = {float(np.mean(sizes)): np.vstack([candidate.predictions[at] for at in folds])}
    for at, part in enumerate(parts):
        own = outcomes[at * len(folds) : (at + 1) * len(folds)]
        if any(outcome.error or outcome.cut_short for outcome in own):
            break
        size = float(np.mean([len(fold.train) for fold in part]))
        points[size] = np.vstack([outcome.predictions[0] for outcome in own])
    known = ~np.isnan(np.hstack(list(points.values()))).any(axis=1)
    if len(points) < 2 or not known.any():
        errors = [outcome.error for outcome in outcomes if outcome.error]
        reason = "out of time" if any(each.cut_short for each in outcomes) else "too few rows"
        raise HoldwaterError(errors[0] if errors else reason)
    rows = np.concatenate([fold.scored for fold in folds.values()])[known]
    evaluator = Evaluator.of(validated.spec.scorer, data, rows, len(folds) > 1)
    shown = [data.objective.natural(each[known]) for each in points.values()]
    y, low, high = np.array([(s.value, s.low, s.high) for s in map(evaluator.score, shown[::-1])]).T
    gain = evaluator.versus(("all rows", "half of them"), shown[0], shown[1])[2]
    return Learning(Curve(name, np.array([*points][::-1]), y, low, high), gain)


def _folds(validated: ValidatedStack) -> dict[int, Fold]:
    """The last few judged folds that share no scored row. Forward folds differ in size."""
    chosen, scored = {}, np.zeros(len(validated.data), dtype=bool)
    for at, fold in reversed(list(enumerate(validated.validation.folds))):
        if fold.judged and not scored[fold.scored].any():
            chosen[at], scored[fold.scored] = fold, True
        if len(chosen) == MOST_FOLDS or scored.sum() >= ENOUGH_SCORED:
            break
    return chosen


def _leader(validated: ValidatedStack) -> str:
    """The blend's main member, unless it learns from a capped sample and so must level off."""
    data, rows, scorer = validated.data, validated.judged, validated.spec.scorer

    def merit(name: str) -> tuple[bool, bool, float, float]:
        learner = validated.validation.candidates[name].learner
        capped = learner.algorithm == "kernel" or bool(learner.parameters.get("sample"))
        predicted = data.objective.natural(validated.layers[0].predictions[name][rows])
        score = scorer(
            data.target[rows], predicted, None if data.weight is None else data.weight[rows]
        )
        return (
            name != BASELINE_NAME,
            not capped,
            validated.stack.weights.get(name, 0),
            scorer.sign * score,
        )

    return max(validated.layers[0].predictions, key=merit)


def _part(rule: Rule, share: float) -> np.ndarray:
    """Each part holds the smaller ones. Groups stay whole, as further data would come."""
    units = rule.members if rule.members.max() + 1 >= FEWEST_GROUPS else np.arange(rule.rows)
    count = units.max() + 1
    return np.flatnonzero(np.random.default_rng(0).permutation(count)[units] < share * count)
