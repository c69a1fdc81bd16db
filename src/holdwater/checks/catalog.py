"""Every check, in the order in which they run."""

from collections.abc import Sequence
from typing import Any

from holdwater.checks.check import CannotCheckError, Check, CheckResults, Stage
from holdwater.checks.columns.covariate_leak import covariate_leak
from holdwater.checks.columns.drift import drift
from holdwater.checks.columns.leak_twin import leak_twin
from holdwater.checks.columns.outside_predictions import outside_predictions
from holdwater.checks.columns.rare_class import rare_class
from holdwater.checks.columns.row_number import row_number
from holdwater.checks.columns.strong_column import strong_column
from holdwater.checks.columns.target_copy import target_copy
from holdwater.checks.columns.target_sum import target_sum
from holdwater.checks.columns.telling_missingness import telling_missingness
from holdwater.checks.columns.zero_flag import zero_flag
from holdwater.checks.scores.broken_promise import broken_promise
from holdwater.checks.scores.censored_target import censored_target
from holdwater.checks.scores.no_gain import no_gain, unproven_gain
from holdwater.checks.scores.overfit_gap import overfit_gap
from holdwater.checks.scores.poor_calibration import poor_calibration
from holdwater.checks.scores.poor_coverage import poor_coverage
from holdwater.checks.scores.separation import separation
from holdwater.checks.scores.small_test import short_backtest, small_test
from holdwater.checks.scores.validation_gap import validation_gap
from holdwater.checks.split.close_rows import close_rows
from holdwater.checks.split.copied_rows import copied_rows
from holdwater.checks.split.dated_rows import dated_rows
from holdwater.checks.split.possible_entity import possible_entity
from holdwater.checks.split.possible_time import possible_time
from holdwater.checks.split.repeated_entity import repeated_entity
from holdwater.checks.split.row_order import row_order
from holdwater.checks.split.shared_copies import shared_copies
from holdwater.checks.split.shared_entities import shared_entities
from holdwater.checks.split.shared_rows import seen_rows, shared_rows
from holdwater.checks.split.short_history import short_history
from holdwater.checks.split.time_overlap import time_overlap
from holdwater.findings import Finding

CHECKS: tuple[Check[Any], ...] = (
    dated_rows,
    possible_time,
    row_order,
    short_history,
    repeated_entity,
    possible_entity,
    copied_rows,
    close_rows,
    time_overlap,
    shared_entities,
    shared_copies,
    row_number,
    target_copy,
    target_sum,
    zero_flag,
    leak_twin,
    telling_missingness,
    strong_column,
    rare_class,
    outside_predictions,
    covariate_leak,
    censored_target,
    small_test,
    drift,
    shared_rows,
    seen_rows,
    overfit_gap,
    no_gain,
    unproven_gain,
    broken_promise,
    short_backtest,
    poor_coverage,
    poor_calibration,
    validation_gap,
    separation,
)


def run_checks(stage: Stage, checks: Sequence[Check[Any]] = CHECKS) -> CheckResults:
    results, failures = CheckResults(), dict[str, str]()
    for each in (each for each in checks if isinstance(stage, each.stage)):
        try:
            findings = each.function(stage)
        except CannotCheckError as error:
            failures[each.code] = str(error)
            continue
        if findings is not None:
            results += CheckResults(tuple(findings), (each.code,))
            stage = stage.after(findings)
    return results + CheckResults((_not_checked(failures),)) if failures else results


def _not_checked(failures: dict[str, str]) -> Finding:
    return Finding(
        code="not-checked",
        severity="doubt",
        message=f"Could not check {', '.join(failures)}: {next(iter(failures.values()))}.",
        remedy="Remove that cause and run again. Until then, nothing rules these faults out.",
        evidence={"checks": tuple(failures)},
    )
