"""Notes and findings on their way to the user's terminal or log."""

import logging
from collections.abc import Iterable

from holdwater.findings import Finding


def printable(text: str) -> str:
    """Control characters spelt out, so that a user's text cannot steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


log = logging.getLogger("holdwater")


findings_log = logging.getLogger("holdwater.findings")


def tell(notes: Iterable[str] = (), findings: Iterable[Finding] = ()) -> None:
    """To stderr, unless the program has set up logging."""
    for note in notes:
        log.warning("%s", printable(note))
    for finding in findings:
        findings_log.warning("%s", printable(f"{finding.message} {finding.remedy}"))
