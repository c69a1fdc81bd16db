"""What a check reports, and the verdict that follows."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from holdwater.stored import Stored

Severity = Literal["note", "doubt", "leak"]
VERDICTS = {"note": "holds", "doubt": "doubtful", "leak": "leaks"}


@dataclass(frozen=True)
class Finding(Stored):
    """What one check saw, how much it matters, and what to do about it."""

    code: str
    severity: Severity
    message: str
    remedy: str
    columns: tuple[str, ...] = ()
    # The figures and names behind the message, for programs to read.
    evidence: dict[str, float | str | tuple[str, ...]] = field(default_factory=dict, hash=False)


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: -list(VERDICTS).index(finding.severity)))


def verdict_of(findings: Iterable[Finding]) -> str:
    ranked = worst_first(findings)
    return VERDICTS[ranked[0].severity] if ranked else "holds"
