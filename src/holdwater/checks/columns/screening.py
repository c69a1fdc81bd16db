"""The checks of columns, in order. They see training rows alone, so they may change the model."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from holdwater.checks.columns.row_number import find_row_numbers
from holdwater.checks.columns.row_order import find_row_order
from holdwater.checks.columns.strong_column import find_strong_columns
from holdwater.checks.columns.target_copy import find_target_copies
from holdwater.checks.columns.target_sum import find_target_sums
from holdwater.checks.columns.telling_missingness import find_telling_missingness
from holdwater.checks.dataset import Dataset
from holdwater.errors import listed
from holdwater.findings import Finding

CODES = (
    "row-number",
    "target-copy",
    "target-sum",
    "strong-column",
    "telling-missingness",
    "row-order",
)
MOST_ROUNDS_OF_SUMS = 3


@dataclass(frozen=True)
class ScreenedColumns:
    # The columns that learners may use.
    kinds: dict[str, str]
    findings: list[Finding]


def screen_columns(
    dataset: Dataset, trusted: Collection[str], literal: Collection[str], time: str | None
) -> ScreenedColumns:
    """`trusted` columns are kept whatever is found; `literal` ones are used by a formula."""
    examined = dataset.without([time] if time else [])
    ids = find_row_numbers(examined.without(trusted), dataset.rule.copies)
    examined = examined.without(_columns(ids))
    leaks = find_target_copies(examined)
    for _ in range(MOST_ROUNDS_OF_SUMS):
        sums = find_target_sums(examined.without(_columns(leaks)))
        leaks += sums
        if not sums:
            break
    examined = examined.without(_columns(leaks))
    doubts = find_telling_missingness(examined, trusted)
    doubts += find_strong_columns(examined.without(_columns(doubts)), trusted)
    doubts += find_row_order(examined, _columns(ids))
    left_out = set(_columns(ids + leaks)) - set(trusted)
    kept = [_as_kept(finding, {*trusted, *literal}) for finding in leaks]
    ids = [finding for finding in ids if finding.columns[0] not in literal]
    return ScreenedColumns(dict(dataset.without(left_out).kinds), ids + kept + doubts)


def _columns(findings: Collection[Finding]) -> list[str]:
    return [name for finding in findings for name in finding.columns]


def _as_kept(finding: Finding, kept: set[str]) -> Finding:
    reason = finding.message.rpartition(": ")[2]
    if kept >= set(finding.columns):
        message = f"Kept {listed(finding.columns)} as asked, but {reason}"
        return replace(finding, severity="leak", message=message, remedy="Leave it out.")
    if used := sorted(kept & set(finding.columns)):
        gone = [name for name in finding.columns if name not in kept]
        return replace(finding, message=f"Left out {listed(gone)}: with {listed(used)} {reason}")
    return finding
