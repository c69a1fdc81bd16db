"""What a check is, and what running some of them gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

from holdwater.findings import Finding


class CannotCheckError(Exception):
    """A check had something to examine and failed to. That is never a pass."""


class Stage:
    """What a run knows at one point, as the checks of that point read it."""

    def after(self, findings: list[Finding]) -> Self:
        """What the next check reads, once one has found these."""
        return self


S = TypeVar("S", bound=Stage)
# No findings is a pass. None says that there was nothing here for the check to examine.
CheckFunction = Callable[[S], list[Finding] | None]


@dataclass(frozen=True)
class Check(Generic[S]):
    # Stable: users' scripts test for it, and docs/findings.md explains it.
    code: str
    stage: type[S]
    function: CheckFunction[S]


def check(code: str, stage: type[S]) -> Callable[[CheckFunction[S]], Check[S]]:
    return lambda function: Check(code, stage, function)


@dataclass(frozen=True)
class CheckResults:
    findings: tuple[Finding, ...] = ()
    # The checks that ran, whatever they found.
    codes: tuple[str, ...] = ()

    def __add__(self, other: "CheckResults") -> "CheckResults":
        return CheckResults(
            tuple(dict.fromkeys(self.findings + other.findings)),
            tuple(dict.fromkeys(self.codes + other.codes)),
        )
