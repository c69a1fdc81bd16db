"""Step three of a run: the sealed rows' predictions, their score, and what they reveal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from holdwater.api.vetting import Vetted
from holdwater.checks.no_gain import find_no_gain
from holdwater.checks.poor_calibration import find_poor_calibration
from holdwater.checks.subject import Subject
from holdwater.engine.job import Job
from holdwater.engine.runner import Runner
from holdwater.ensemble.build import Built
from holdwater.ensemble.stack import BASELINE_NAME, Stack
from holdwater.features.inputs import Inputs, Layout
from holdwater.findings import Finding
from holdwater.learners.learner import Learner
from holdwater.scoring.intervals import Judge
from holdwater.summary import Score

ROWS_PER_THREAD = 500
RANDOM_CLAIM_ROWS = 15_000
MEMORISER = Learner("lightgbm", learning_rate=0.15, n_estimators=150, most_numbers=100)


@dataclass(frozen=True, eq=False)
class Tested:
    """A stack, and its predictions of rows that it had no part in."""

    stack: Stack
    layout: Layout
    rows: np.ndarray
    predicted: np.ndarray
    # As the metric reads them: the model's, and the baseline's.
    shown: np.ndarray
    baseline: np.ndarray


def predict_in_parallel(
    stack: Stack, inputs: Inputs, runner: Runner, candidate: str | None = None
) -> np.ndarray:
    pieces = min(runner.threads, len(inputs) // ROWS_PER_THREAD)
    if pieces < 2:
        return stack.predict(inputs, candidate)
    chunks = np.array_split(np.arange(len(inputs)), pieces)
    parts = runner.here().map(
        lambda _, rows: stack.predict(inputs.take(rows), candidate), None, chunks, "Predicting"
    )
    return np.vstack(parts)


def predict_sealed(
    vetted: Vetted, stack: Stack, layout: Layout, rows: np.ndarray, runner: Runner
) -> Tested:
    inputs = vetted.inputs(rows, layout)
    predicted = predict_in_parallel(stack, inputs, runner)
    baseline = stack.predict(inputs, BASELINE_NAME)
    # A formula gives no prediction for a row that lacks one of its values.
    known = ~np.isnan(predicted[:, 0])
    shown = stack.decision.shown_to(vetted.study.rows.scorer, predicted[known])
    return Tested(stack, layout, rows[known], predicted[known], shown, baseline[known])


def score_sealed(subject: Subject, tests: Sequence[Tested]) -> tuple[Score, Score, list[Finding]]:
    """The model's score, the baseline's, and the findings of the checks that read predictions."""
    rows, predicted, shown, baseline = (
        np.concatenate([getattr(test, part) for test in tests])
        for part in ("rows", "predicted", "shown", "baseline")
    )
    return score_against_baseline(
        Judge.of(subject.scorer, subject, rows, len(tests) > 1), predicted, shown, baseline
    )


def score_against_baseline(
    judge: Judge, predicted: np.ndarray, shown: np.ndarray, baseline: np.ndarray
) -> tuple[Score, Score, list[Finding]]:
    if judge.scorer.ranks:
        baseline = np.broadcast_to(baseline[0], baseline.shape)
    ours, theirs, gain = judge.versus(("model", BASELINE_NAME), shown, baseline)
    findings = find_no_gain(gain, ours.metric, ours.value, theirs.value)
    if judge.scorer.needs != "values":
        findings += find_poor_calibration(judge.truth, predicted)
    return ours, theirs, findings


def random_claim(built: Built, runner: Runner) -> float | None:
    """What the leading first-layer candidate scores when a random fifth is held out."""
    data, scorer = built.data, built.design.scorer
    first = built.stack.layers[0]
    if data.rule.independent or data.rule.assigned or not first or runner.remaining < 1:
        return None
    name = max(first, key=lambda name: built.stack.weights.get(name, 0))
    if len(data) > RANDOM_CLAIM_ROWS:
        data = data.take(data.rule.sample(RANDOM_CLAIM_ROWS, data.seed))
    data = replace(data, rule=replace(data.rule, time=None, group=None))
    fold = data.rule.holdout(0.2, data.seed)
    if fold is None:
        return None
    learner = first[name].learner
    if built.design.layers is None:
        # A random split rewards memorising, which the automatic portfolio would have exploited.
        learner = MEMORISER
    outcome = runner.run(data, [Job(learner, (fold,))], "Checking")[0]
    if outcome.error:
        return None
    predicted = data.goal.natural(outcome.predictions[0])
    known = ~np.isnan(predicted[:, 0])
    rows = fold.scored[known]
    return scorer(
        data.target[rows], predicted[known], None if data.weight is None else data.weight[rows]
    )
