"""A column that is filled in or left empty according to the outcome."""

from collections.abc import Collection

from holdwater.checks.strong_column import with_and_without
from holdwater.checks.subject import Subject, explained_by
from holdwater.errors import listed
from holdwater.findings import Finding

SUSPECT = 0.45
DEPENDENCE = 1.3


def find_telling_missingness(subject: Subject, trusted: Collection[str]) -> list[Finding]:
    part = subject.sample(5_000)
    suspects = [
        name
        for name in part.kinds
        if part.frame[name].null_count()
        and explained_by(part.frame[name].is_null().to_numpy().astype(int), part.outputs) > SUSPECT
    ]
    scores = with_and_without(subject, suspects, DEPENDENCE)
    if scores is None:
        return []
    return [
        Finding(
            code="telling-missingness",
            severity="note" if set(suspects) <= set(trusted) else "doubt",
            message=f"Whether {listed(suspects)} is empty tells much of the answer. {scores}",
            remedy="Drop it if it is filled in after the outcome; otherwise pass it in trust.",
            columns=tuple(suspects),
        )
    ]
