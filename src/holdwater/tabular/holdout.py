"""Step three of a run: the sealed rows' predictions, their score, and what they reveal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from holdwater.checks.dataset import Dataset
from holdwater.checks.stages import (
    ScoreStage,
)
from holdwater.engine.job import Job
from holdwater.engine.runner import Runner
from holdwater.ensemble.build import ValidatedStack
from holdwater.ensemble.stack import BASELINE_NAME, Stack
from holdwater.features.inputs import InputLayout, Inputs
from holdwater.learners.learner import Learner
from holdwater.scoring.intervals import Evaluator, Labelled
from holdwater.scoring.metrics import SCORERS, Scorer
from holdwater.splitting.forward import cut_points
from holdwater.tabular.screening import Screened

ROWS_PER_THREAD = 500
CONSTANTS_TRIED = 25
RANDOM_CLAIM_ROWS = 12_000
MEMORISER = Learner("lightgbm", learning_rate=0.25, n_estimators=80, most_numbers=100)


@dataclass(frozen=True, eq=False)
class Holdout:
    """A stack, and its predictions of rows that it had no part in."""

    stack: Stack
    layout: InputLayout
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


def predict_holdout(
    screened: Screened, stack: Stack, layout: InputLayout, rows: np.ndarray, runner: Runner
) -> Holdout:
    inputs = screened.inputs(rows, layout)
    predicted = predict_in_parallel(stack, inputs, runner)
    baseline = stack.predict(inputs, BASELINE_NAME)
    # A formula gives no prediction for a row that lacks one of its values.
    known = ~np.isnan(predicted[:, 0])
    shown = stack.shown_to(screened.task.scorer, inputs, predicted)[known]
    return Holdout(stack, layout, rows[known], predicted[known], shown, baseline[known])


def score_holdouts(dataset: Dataset, tests: Sequence[Holdout]) -> ScoreStage:
    rows, predicted, shown, baseline = (
        np.concatenate([getattr(test, part) for test in tests])
        for part in ("rows", "predicted", "shown", "baseline")
    )
    return score_against_baseline(
        Evaluator.of(dataset.scorer, dataset, rows, len(tests) > 1), predicted, shown, baseline
    )


def score_against_baseline(
    evaluator: Evaluator, predicted: np.ndarray, shown: np.ndarray, baseline: np.ndarray
) -> ScoreStage:
    baseline = best_constant(evaluator, baseline)
    ours, theirs, gain = evaluator.versus(("model", BASELINE_NAME), shown, baseline)
    return ScoreStage(
        scorer=evaluator.scorer,
        score=ours,
        baseline=theirs,
        gain=gain,
        truth=evaluator.truth,
        probabilities=None if evaluator.scorer.needs == "values" else predicted,
    )


def best_constant(evaluator: Evaluator, learned: np.ndarray) -> np.ndarray:
    """The one answer that the metric likes best, such as flagging every row under F1.

    `learned` is the best for the training loss, which settles it for the metrics that have one.
    """
    scorer, truth = evaluator.scorer, evaluator.truth
    if scorer.ranks:
        # Its small changes from fold to fold must not be read as a ranking.
        return np.broadcast_to(learned[0], learned.shape)
    if scorer.needs == "labels":
        answers = np.argsort(-np.bincount(truth), kind="stable")[:CONSTANTS_TRIED]
    elif scorer.needs == "values" and scorer.name not in SCORERS:
        answers = np.unique(np.quantile(truth, np.linspace(0.01, 0.99, CONSTANTS_TRIED)))
    else:
        return learned
    return max(
        [learned, *(np.full(len(truth), answer) for answer in answers)],
        key=lambda each: scorer.sign * scorer(truth, each, evaluator.weight),
    )


def score_validation(validated: ValidatedStack) -> ScoreStage:
    data, rows, stack = validated.data, validated.judged, validated.stack
    scorer, several = validated.spec.scorer, len(validated.validation.folds) > 1
    predicted = stack.finished(validated.predictions[validated.winner][rows])
    return score_against_baseline(
        Evaluator.of(scorer, data, rows, several),
        predicted,
        stack.shown_to(scorer, data.inputs.take(rows), predicted),
        data.objective.natural(validated.predictions[BASELINE_NAME][rows]),
    )


def period_scores(
    dataset: Dataset, validated: ValidatedStack, tests: Sequence[Holdout]
) -> list[float]:
    """A dated model's score in successive periods, each about half as long as the test's.

    With no test predictions at hand, they are four periods of the validation rows.
    """
    tested = []
    if tests:
        rows, shown = (np.concatenate([getattr(t, n) for t in tests]) for n in ("rows", "shown"))
        tested = _by_period(dataset.scorer, dataset, rows, shown, max(len(tests), 2))
    if len(tests) > 1:
        return tested
    stack, judged = validated.stack, validated.judged
    predicted = stack.finished(validated.predictions[validated.winner][judged])
    count = int(np.clip(round(2 * len(judged) / len(rows)), 2, 6)) if tests else 4
    earlier = stack.shown_to(dataset.scorer, validated.data.inputs.take(judged), predicted)
    return [*_by_period(dataset.scorer, validated.data, judged, earlier, count), *tested]


def _by_period(
    scorer: Scorer, data: Labelled, rows: np.ndarray, shown: np.ndarray, count: int
) -> list[float]:
    assert data.rule.time is not None
    times, weight = (
        data.rule.time[rows],
        np.ones(len(rows)) if data.weight is None else data.weight[rows],
    )
    period = np.searchsorted(cut_points(times, np.arange(1, count) / count), times, side="right")
    score_with = scorer.weighted(data.target[rows], shown)
    return [score_with(weight * (period == each)) for each in np.unique(period)]


def random_claim(validated: ValidatedStack, runner: Runner) -> float | None:
    """What the leading first-layer candidate scores when a random fifth is held out."""
    data, scorer = validated.data, validated.spec.scorer
    first = validated.stack.layers[0]
    if data.rule.independent or data.rule.assigned or not first or runner.remaining < 1:
        return None
    if scorer.levels:
        # One candidate gives no quantiles of its own to set beside the model's.
        return None
    name = max(first, key=lambda name: validated.stack.weights.get(name, 0))
    if len(data) > RANDOM_CLAIM_ROWS:
        data = data.take(data.rule.sample(RANDOM_CLAIM_ROWS, data.seed))
    data = replace(data, rule=replace(data.rule, time=None, group=None))
    fold = data.rule.holdout(0.2, data.seed)
    if fold is None:
        return None
    learner = first[name].learner
    if validated.spec.layers is None:
        # A random split rewards memorising, which the automatic portfolio would have exploited.
        learner = MEMORISER
    outcome = runner.run(data, [Job(learner, (fold,))], "Checking")[0]
    if outcome.error:
        return None
    predicted = data.objective.natural(outcome.predictions[0])
    known = ~np.isnan(predicted[:, 0])
    rows = fold.scored[known]
    return scorer(
        data.target[rows], predicted[known], None if data.weight is None else data.weight[rows]
    )
