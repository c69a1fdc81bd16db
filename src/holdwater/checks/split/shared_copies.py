"""The user's test table holds altered copies of training rows, as oversampling first leaves."""

from holdwater.checks.check import check
from holdwater.checks.stages import SplitStage
from holdwater.checks.structure.search import shared_share
from holdwater.findings import Finding

LEAST_SHARE = 0.02


@check("shared-copies", SplitStage)
def shared_copies(stage: SplitStage) -> list[Finding] | None:
    structure = stage.structure
    copies, tables = structure.all_copies, structure.hints.tables
    if not (structure.sought_copies and len(tables.scored)):
        return None
    # Exact copies are shared-rows' to report.
    if copies is None or copies.exact:
        return []
    if (share := shared_share(copies.groups + 1, tables)) < LEAST_SHARE:
        return []
    return [
        Finding(
            code="shared-copies",
            severity="leak",
            message=f"{share:.1%} of the scored rows are near copies of training rows.",
            remedy="Split before you oversample, or pass one table and let Holdwater split.",
            columns=copies.columns,
            evidence={"share": share},
        )
    ]
