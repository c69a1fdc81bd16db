"""Gathering a finished run into a FitSummary."""

from collections.abc import Sequence
from dataclasses import replace

from holdwater.checks.catalog import run_checks
from holdwater.checks.check import CheckResults
from holdwater.checks.stages import (
    RegressionStage,
)
from holdwater.engine.job import OUT_OF_TIME
from holdwater.engine.runner import Runner
from holdwater.ensemble.build import ValidatedStack
from holdwater.ensemble.leaderboard import rank
from holdwater.ensemble.search import NO_GAIN
from holdwater.ensemble.stack import BASELINE_NAME, Stack
from holdwater.errors import HoldwaterError, counted, listed
from holdwater.findings import worst_first
from holdwater.scoring.intervals import for_next_period
from holdwater.scoring.metrics import SCORERS
from holdwater.summary import Entry, FitSummary, Provenance, Score
from holdwater.tabular.describe_split import describe_split
from holdwater.tabular.holdout import (
    Holdout,
    period_scores,
    random_claim,
    score_holdouts,
    score_validation,
)
from holdwater.tabular.regression import regression_notes, regression_of
from holdwater.tabular.screening import Screened, holdout_stage


def summarise(
    screened: Screened,
    validated: ValidatedStack,
    tests: Sequence[Holdout],
    provenance: Provenance,
    runner: Runner,
) -> FitSummary:
    scorer, target = validated.spec.scorer, screened.task.target
    assert target is not None
    leaderboard, stack_gain = rank(validated, runner)
    if scorer.needs == "labels" or scorer.name not in SCORERS:
        leaderboard = _with_baseline(leaderboard, score_validation(validated).baseline)
    winner = next(entry for entry in leaderboard if entry.candidate == validated.winner)
    skipped = {name: why for layer in validated.layers for name, why in layer.skipped.items()}
    notes = [*screened.notes, *(note for layer in validated.layers for note in layer.notes)]
    failed = {name: why for name, why in skipped.items() if why not in (NO_GAIN, OUT_OF_TIME)}
    notes += [f"Skipped {name}: {why}." for name, why in failed.items()]
    if late := [name for name, why in skipped.items() if why == OUT_OF_TIME]:
        notes.append(f"Skipped for lack of time: {', '.join(late)}.")
    if tests:
        sealed = sum(len(trial.test) for trial in screened.split.tested)
        if not (predicted := sum(len(test.rows) for test in tests)):
            raise HoldwaterError("The formula can predict none of the test rows.")
        if predicted < sealed:
            notes.append(f"{counted(sealed - predicted, 'test row')} had no prediction to score.")
        scores = score_holdouts(screened.dataset, tests)
    else:
        scores = replace(score_validation(validated), tested=False, probabilities=None)
    scores = replace(scores, entry=winner, dated=screened.rule.time is not None)
    checks = screened.checks + run_checks(holdout_stage(screened)) + run_checks(scores)
    score = scores.score if tests else None
    if score and screened.clock:
        score = for_next_period(score, period_scores(screened.dataset, validated, tests), scorer)
    if validated.stack.calibration:
        notes.append("The probabilities are calibrated, which helped out of fold.")
    if target.classes == 2 and validated.stack.decision.threshold != 0.5:
        notes.append(
            f"The positive class is predicted from {validated.stack.decision.threshold:.3g}."
        )
    return FitSummary(
        source=screened.task.name,
        rows=screened.rule.rows,
        task=target.task,
        target=target.name,
        metric=scorer.name,
        greater_is_better=scorer.greater_is_better,
        columns=screened.column_types,
        split=describe_split(screened),
        leaderboard=leaderboard,
        winner=validated.winner,
        test_score=score,
        baseline_score=scores.baseline if tests else None,
        stack_gain=stack_gain,
        random_claim=random_claim(validated, runner.share(0.1)),
        findings=worst_first(checks.findings),
        checked=checks.codes,
        notes=tuple(notes),
        skipped=skipped,
        provenance=provenance,
    )


def _with_baseline(leaderboard: tuple[Entry, ...], best: Score) -> tuple[Entry, ...]:
    """The constant that was learned need not be the best for the metric."""
    return tuple(
        replace(entry, train=None, validation=best.value, low=best.low, high=best.high)
        if entry.candidate == BASELINE_NAME
        else entry
        for entry in leaderboard
    )


def with_final_remarks(summary: FitSummary, stack: Stack, late: Sequence[str]) -> FitSummary:
    """What only the final fits can say. `late` names the candidates that were not refitted."""
    notes = list(summary.notes)
    if late:
        notes.append(
            f"{listed(late)} could not be refitted, for time or an error; earlier fits stand in."
        )
    fits = (regression_of(candidate) for layer in stack.layers for candidate in layer.values())
    regressions = [each for each in fits if each]
    checks = CheckResults(summary.findings, summary.checked) + run_checks(
        RegressionStage(regressions)
    )
    return replace(
        summary,
        notes=(*notes, *regression_notes(regressions)),
        findings=worst_first(checks.findings),
        checked=checks.codes,
    )
