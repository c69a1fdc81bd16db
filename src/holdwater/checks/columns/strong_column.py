"""One column that all but gives the answer, and that the others cannot stand in for."""

from collections.abc import Collection

from holdwater.checks.check import check
from holdwater.checks.dataset import Dataset, explained_by
from holdwater.checks.quick_model import cross_predict, quick_sample
from holdwater.checks.stages import (
    ColumnStage,
)
from holdwater.errors import listed
from holdwater.findings import Finding

# The share of the target's variance that one column must explain to be suspect.
SUSPECT = {"regression": 0.88, "classes": 0.7}
NEAR_PERFECT = 0.97
# How many times larger the squared error must be without it.
DEPENDENCE = 3.0


@check("strong-column", ColumnStage)
def strong_column(stage: ColumnStage) -> list[Finding]:
    doubted = [name for each in stage.earlier for name in each.columns]
    dataset, trusted = stage.dataset.without(doubted), stage.trusted
    part = dataset.sample(5_000)
    least = SUSPECT["classes" if part.objective.is_classification else "regression"]
    shares = {
        name: explained_by(part.levels(name), part.outputs)
        for name, kind in part.kinds.items()
        if kind in ("number", "category")
    }
    ranked = sorted((name for name in shares if shares[name] > least), key=lambda n: -shares[n])
    # Strong columns may vouch for each other, but near-perfect ones may be the same leak twice.
    suspects = ranked[:1] + [name for name in ranked[1:] if shares[name] > NEAR_PERFECT]
    scores = with_and_without(dataset, suspects, DEPENDENCE)
    if scores is None:
        return []
    return [
        Finding(
            code="strong-column",
            severity="note" if set(suspects) <= set(trusted) else "doubt",
            message=f"{listed(suspects)} alone nearly gives the answer. "
            + both_scores(dataset, scores),
            remedy="Drop it if it is not known before the target is; otherwise pass it in trust.",
            columns=tuple(suspects),
            evidence={**scores},
        )
    ]


def with_and_without(
    dataset: Dataset, names: Collection[str], dependence: float
) -> dict[str, float] | None:
    """The quick model's two scores, if it depends on the columns that much."""
    if not names:
        return None
    part = quick_sample(dataset)
    kept, dropped = cross_predict(part), cross_predict(part.without(names))
    if not kept or not dropped or dropped.unexplained < dependence * kept.unexplained:
        return None
    return {"with": kept.score, "without": dropped.score}


def both_scores(dataset: Dataset, scores: dict[str, float]) -> str:
    return (
        f"A quick model's {dataset.scorer.name} is {scores['with']:.4g} with it and "
        f"{scores['without']:.4g} without."
    )
