"""A training score far better than the validation score."""

from holdwater.findings import Finding
from holdwater.scoring.metrics import Scorer
from holdwater.summary import Entry

LARGE = 3.0


def find_overfit_gap(winner: Entry, scorer: Scorer) -> list[Finding]:
    if winner.train is None:
        return []
    train, validation = scorer.shortfall(winner.train), scorer.shortfall(winner.validation)
    if not validation > max(LARGE * train, 1e-9) or winner.low <= winner.train <= winner.high:
        return []
    return [
        Finding(
            code="overfit-gap",
            severity="note",
            message=(
                f"The training score ({winner.train:.4g}) is far better than validation "
                f"({winner.validation:.4g}): the model partly memorises its rows."
            ),
            remedy="Never quote the training score. More rows would probably help.",
        )
    ]
