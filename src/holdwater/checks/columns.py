"""The checks of columns, in order. They see training rows alone, so they may change the model."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from holdwater.checks.row_number import find_row_numbers
from holdwater.checks.row_order import find_row_order
from holdwater.checks.strong_column import find_strong_columns
from holdwater.checks.subject import Subject
from holdwater.checks.target_copy import find_target_copies
from holdwater.checks.target_sum import find_target_sums
from holdwater.checks.telling_missingness import find_telling_missingness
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
class Vetted:
    # The columns that learners may use.
    kinds: dict[str, str]
    findings: list[Finding]


def vet_columns(
    subject: Subject, trusted: Collection[str], literal: Collection[str], time: str | None
) -> Vetted:
    """`trusted` columns are kept whatever is found; `literal` ones are used by a formula."""
    examined = subject.without([time] if time else [])
    ids = find_row_numbers(examined.without(trusted), subject.rule.copies)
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
    return Vetted(dict(subject.without(left_out).kinds), ids + kept + doubts)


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
