"""Gathering a finished run into a FitSummary."""

from collections.abc import Sequence
from dataclasses import replace

from holdwater.checks.scores.no_gain import find_no_gain
from holdwater.checks.scores.overfit_gap import find_overfit_gap
from holdwater.checks.scores.validation_gap import find_test_gap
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
from holdwater.tabular.regression import regression_of, remarks
from holdwater.tabular.screening import Screened, check_held_rows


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
    findings, checked = check_held_rows(screened)
    findings += find_overfit_gap(winner, scorer)
    checked += ["overfit-gap", "no-gain"]
    skipped = {name: why for layer in validated.layers for name, why in layer.skipped.items()}
    notes = [*screened.notes, *(note for layer in validated.layers for note in layer.notes)]
    failed = {name: why for name, why in skipped.items() if why not in (NO_GAIN, OUT_OF_TIME)}
    notes += [f"Skipped {name}: {why}." for name, why in failed.items()]
    if late := [name for name, why in skipped.items() if why == OUT_OF_TIME]:
        notes.append(f"Skipped for lack of time: {', '.join(late)}.")
    score = baseline = None
    if tests:
        sealed = sum(len(trial.test) for trial in screened.split.tested)
        if not (predicted := sum(len(test.rows) for test in tests)):
            raise HoldwaterError("The formula can predict none of the test rows.")
        if predicted < sealed:
            notes.append(f"{counted(sealed - predicted, 'test row')} had no prediction to score.")
        score, baseline, seen = score_holdouts(screened.dataset, tests)
        findings += seen + find_test_gap(winner, score, scorer, screened.rule.time is not None)
        checked += ["test-gap", *["poor-calibration"] * bool(target.classes)]
    else:
        ours, theirs, gain = versus(validated, validated.winner, BASELINE_NAME)
        findings += find_no_gain(gain, scorer.name, ours.value, theirs.value)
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
        baseline_score=baseline,
        stack_gain=stack_gain,
        random_claim=random_claim(validated, runner.share(0.1)),
        findings=worst_first(findings),
        checked=tuple(checked),
        notes=tuple(notes),
        skipped=skipped,
        provenance=provenance,
    )


def with_final_remarks(summary: FitSummary, stack: Stack, late: Sequence[str]) -> FitSummary:
    """What only the final fits can say. `late` names the candidates that were not refitted."""
    notes, findings = list(summary.notes), list(summary.findings)
    if late:
        notes.append(
            f"{listed(late)} could not be refitted, for time or an error; earlier fits stand in."
        )
    for layer in stack.layers:
        for said, found in (remarks(regression_of(candidate)) for candidate in layer.values()):
            notes, findings = notes + said, findings + found
    return replace(summary, notes=tuple(notes), findings=worst_first(findings))
