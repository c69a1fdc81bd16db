"""A column that is filled in or left empty according to the outcome."""

from holdwater.checks.check import check
from holdwater.checks.columns.strong_column import both_scores, with_and_without
from holdwater.checks.dataset import explained_by
from holdwater.checks.stages import ColumnStage
from holdwater.errors import listed
from holdwater.findings import Finding

# Shares of the target's variance that being empty or not explains. At the second, it is suspect
# even if the other columns do nearly as well.
SUSPECT, TELLING = 0.3, 0.6
DEPENDENCE = 1.2
LEAST_CLASS_SHARE = 0.1


@check("telling-missingness", ColumnStage)
def telling_missingness(stage: ColumnStage) -> list[Finding]:
    asked = [name for each in stage.earlier for name in each.columns]
    dataset, trusted = stage.dataset.without(asked), stage.trusted
    part = dataset.sample(5_000)
    # A column may give away one class of several.
    views = [part.outputs, *(c[:, None] for c in part.outputs.T if c.mean() > LEAST_CLASS_SHARE)]
    empty = {
        n: part.frame[n].is_null().to_numpy().astype(int)
        for n in part.kinds
        if part.frame[n].null_count()
    }
    shares = {name: max(explained_by(empty[name], view) for view in views) for name in empty}
    suspects = [name for name in shares if shares[name] > SUSPECT]
    telling = max(shares.values(), default=0) > TELLING
    scores = with_and_without(dataset, suspects, 0 if telling else DEPENDENCE)
    if scores is None:
        return []
    return [
        Finding(
            code="telling-missingness",
            severity="note" if set(suspects) <= set(trusted) else "doubt",
            message=(
                f"Whether {listed(suspects)} is empty tells much of the answer. "
                + both_scores(dataset, scores)
            ),
            remedy="Drop it if it is filled in after the outcome; otherwise pass it in trust.",
            columns=tuple(suspects),
            evidence={**scores},
        )
    ]
