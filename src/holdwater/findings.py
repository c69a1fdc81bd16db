"""What a check reports, and the verdict that follows."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from holdwater.stored import Stored

Severity = Literal["note", "doubt", "leak"]
Evidence = dict[str, float | str | tuple[str, ...]]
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
    evidence: Evidence = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class SplitTrial(Stored):
    """A quick model's score on random rows, and on rows held out in another way."""

    # Which rows those were, such as "later rows by 'year'".
    held_out: str
    columns: tuple[str, ...]
    metric: str
    random_score: float
    score: float
    # How many times larger the loss is on them, and the share of the gain over the baseline that
    # goes. They are 1 and 0 where chance explains the difference.
    loss_ratio: float
    gain_lost: float

    @property
    def sentence(self) -> str:
        return (
            f"A quick model's {self.metric} is {self.random_score:.4g} on random rows and "
            f"{self.score:.4g} on {self.held_out}."
        )

    @property
    def evidence(self) -> Evidence:
        return {"random_score": self.random_score, "score": self.score}


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: -list(VERDICTS).index(finding.severity)))


def verdict_of(findings: Iterable[Finding]) -> str:
    ranked = worst_first(findings)
    return VERDICTS[ranked[0].severity] if ranked else "holds"
