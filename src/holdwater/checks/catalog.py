"""Every check, in the order in which they run."""

from typing import Any

from holdwater.checks.check import Check, CheckResults, Stage
from holdwater.checks.columns.drift import drift
from holdwater.checks.columns.rare_class import rare_class
from holdwater.checks.columns.row_number import row_number
from holdwater.checks.columns.row_order import row_order
from holdwater.checks.columns.strong_column import strong_column
from holdwater.checks.columns.target_copy import target_copy
from holdwater.checks.columns.target_sum import target_sum
from holdwater.checks.columns.telling_missingness import telling_missingness
from holdwater.checks.scores.no_gain import no_gain
from holdwater.checks.scores.overfit_gap import overfit_gap
from holdwater.checks.scores.poor_calibration import poor_calibration
from holdwater.checks.scores.poor_coverage import poor_coverage
from holdwater.checks.scores.separation import separation
from holdwater.checks.scores.small_test import short_backtest, small_test
from holdwater.checks.scores.validation_gap import validation_gap
from holdwater.checks.split.copied_rows import copied_rows
from holdwater.checks.split.dated_rows import dated_rows
from holdwater.checks.split.possible_entity import possible_entity
from holdwater.checks.split.repeated_entity import repeated_entity
from holdwater.checks.split.shared_entities import shared_entities
from holdwater.checks.split.shared_rows import seen_rows, shared_rows
from holdwater.checks.split.time_overlap import time_overlap

CHECKS: tuple[Check[Any], ...] = (
    dated_rows,
    repeated_entity,
    possible_entity,
    copied_rows,
    time_overlap,
    shared_entities,
    row_number,
    target_copy,
    target_sum,
    telling_missingness,
    strong_column,
    row_order,
    rare_class,
    small_test,
    drift,
    shared_rows,
    seen_rows,
    overfit_gap,
    no_gain,
    short_backtest,
    poor_coverage,
    poor_calibration,
    validation_gap,
    separation,
)


def run_checks(stage: Stage) -> CheckResults:
    results = CheckResults()
    for each in CHECKS:
        if isinstance(stage, each.stage) and (findings := each.function(stage)) is not None:
            results += CheckResults(tuple(findings), (each.code,))
            stage = stage.after(findings)
    return results
