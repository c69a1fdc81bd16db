"""Gathering a finished run into a FitSummary."""

from collections.abc import Sequence
from dataclasses import replace

from holdwater.checks.catalog import run_checks
from holdwater.checks.check import CheckResults
from holdwater.checks.stages import (
    RegressionStage,
    ScoreStage,
)
from holdwater.engine.job import OUT_OF_TIME
from holdwater.engine.runner import Runner
from holdwater.ensemble.build import ValidatedStack
from holdwater.ensemble.leaderboard import rank, versus
from holdwater.ensemble.search import NO_GAIN
from holdwater.ensemble.stack import BASELINE_NAME, Stack
from holdwater.errors import HoldwaterError, counted, listed
from holdwater.findings import worst_first
from holdwater.summary import FitSummary, Provenance
from holdwater.tabular.describe_split import describe_split
from holdwater.tabular.holdout import Holdout, random_claim, score_holdouts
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
        ours, theirs, gain = versus(validated, validated.winner, BASELINE_NAME)
        scores = ScoreStage(scorer=scorer, score=ours, baseline=theirs, gain=gain, tested=False)
    scores = replace(scores, entry=winner, dated=screened.rule.time is not None)
    checks = screened.checks + run_checks(holdout_stage(screened)) + run_checks(scores)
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
        test_score=scores.score if tests else None,
        baseline_score=scores.baseline if tests else None,
        stack_gain=stack_gain,
        random_claim=random_claim(validated, runner.share(0.1)),
        findings=worst_first(checks.findings),
        checked=checks.codes,
        notes=tuple(notes),
        skipped=skipped,
        provenance=provenance,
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
