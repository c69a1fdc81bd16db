"""A column that says what a leaking column said, and so would take its place."""

import numpy as np

from holdwater.checks.check import check
from holdwater.checks.columns.leaving_out import left_out
from holdwater.checks.dataset import Dataset, explained_by, ranks
from holdwater.checks.stages import (
    ColumnStage,
)
from holdwater.errors import listed
from holdwater.findings import Finding

# The share of the leaking column's variance that its twin explains.
ALIKE = 0.97


@check("leak-twin", ColumnStage)
def leak_twin(stage: ColumnStage) -> list[Finding] | None:
    if not (leaks := sorted(left_out(stage.earlier))):
        return None
    asked = [name for each in stage.earlier for name in each.columns]
    part, findings = stage.dataset.without(asked).sample(5_000), []
    levels = {name: part.levels(name) for name in part.named("number", "category")}
    for leak in leaks:
        said = _as_numbers(part, leak)
        twins = [name for name in levels if explained_by(levels[name], said) > ALIKE]
        if twins:
            findings.append(
                Finding(
                    code="leak-twin",
                    severity="note" if set(twins) <= set(stage.trusted) else "doubt",
                    message=f"{listed(twins)} tells the model what {leak!r}, a leak, would have.",
                    remedy="If it is known before the target is, pass it in trust; else drop it.",
                    columns=tuple(twins),
                    evidence={"leak": leak},
                )
            )
    return findings


def _as_numbers(dataset: Dataset, name: str) -> np.ndarray:
    levels = dataset.levels(name)
    if dataset.frame[name].dtype.is_numeric():
        return ranks(levels)[:, None]
    return (levels[:, None] == np.argsort(-np.bincount(levels))[:20]).astype(float)
