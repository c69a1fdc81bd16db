"""A test score far from the validation score."""

from holdwater.findings import Finding
from holdwater.scoring.metrics import Scorer
from holdwater.summary import Entry, Score

LARGE = 1.25


def find_test_gap(winner: Entry, test: Score, scorer: Scorer, expected: bool) -> list[Finding]:
    """A gap is `expected` between one period and the next."""
    apart = test.low > winner.high or test.high < winner.low
    small, large = sorted(scorer.shortfall(value) for value in (winner.validation, test.value))
    if not apart or not large > LARGE * small:
        return []
    return [
        Finding(
            code="test-gap",
            severity="note" if expected else "doubt",
            message=(
                f"The test score ({test.value:.4g}) is far from the validation score "
                f"({winner.validation:.4g}), so the score depends on which rows are scored."
            ),
            remedy="Promise the worse of the two, and look for what differs between the sets.",
        )
    ]
