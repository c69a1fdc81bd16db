"""Predictions made elsewhere that are too good for rows that their model had not seen."""

from dataclasses import replace

import numpy as np

from holdwater.checks.check import check
from holdwater.checks.dataset import Dataset
from holdwater.checks.giveaways import copies_of_target
from holdwater.checks.quick_model import Predictions, cross_predict, quick_sample
from holdwater.checks.stages import (
    PredictionsStage,
)
from holdwater.findings import Finding

# Their squared error over that of the best model that could be verified.
SUSPECT = 0.7


@check("outside-predictions", PredictionsStage)
def outside_predictions(stage: PredictionsStage) -> list[Finding] | None:
    if not stage.columns:
        return None
    dataset = stage.dataset
    copies = copies_of_target(replace(dataset, kinds=dict.fromkeys(stage.columns, "number")))
    findings = [
        Finding(
            code="outside-predictions",
            severity="leak",
            message=f"The predictions in {name!r} are a copy or a transform of the target.",
            remedy="Compare predictions that were made before the target was known.",
            columns=(name,),
        )
        for name in copies
        if _theirs(dataset, name).unexplained < 0.5
    ]
    rest = [name for name in stage.columns if name not in {*stage.trusted, *copies}]
    # With no columns of our own there is nothing to hold them against.
    if rest and dataset.kinds and (quick := cross_predict(quick_sample(dataset))):
        ours = min([quick, *stage.verified], key=lambda each: each.unexplained)
        findings += [f for name in rest if (f := _too_good(name, _theirs(dataset, name), ours))]
    return findings


def _theirs(dataset: Dataset, name: str) -> Predictions:
    values = dataset.objective.working(dataset.values(name))
    rows = np.flatnonzero(np.isfinite(values))
    return Predictions(dataset, rows, values[rows, None])


def _too_good(name: str, theirs: Predictions, ours: Predictions) -> Finding | None:
    if not theirs.unexplained < SUSPECT * ours.unexplained:
        return None
    return Finding(
        code="outside-predictions",
        severity="doubt",
        message=(
            f"The predictions in {name!r} may be of their model's own training rows: their "
            f"{ours.dataset.scorer.name} is {theirs.score:.4g}, and the best on unseen rows here "
            f"is {ours.score:.4g}."
        ),
        remedy=f"If that model never saw these rows, pass trust={name!r}.",
        columns=(name,),
        evidence={"score": theirs.score, "verified_score": ours.score},
    )
