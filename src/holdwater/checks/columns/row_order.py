"""The position of a row in the file, or its id, predicts the target."""

from dataclasses import replace

import numpy as np

from holdwater.checks.check import check
from holdwater.checks.dataset import PROBE_FOLDS, Dataset
from holdwater.checks.stages import ColumnStage
from holdwater.findings import Finding
from holdwater.splitting.values import Fold

NOTABLE_LIKENESS = 0.25


@check("row-order", ColumnStage)
def row_order(stage: ColumnStage) -> list[Finding] | None:
    """Only a random split is at risk: it puts a row's neighbours in training."""
    dataset, ids = stage.dataset, stage.identifiers
    if dataset.rule.kind != "random" or len(dataset) < 50:
        return None
    firsts = np.sort(np.unique(dataset.rule.members, return_index=True)[1])
    dataset = dataset.take(firsts[:50_000] if dataset.rule.copies else firsts)
    orders = {None: np.arange(len(dataset))}
    orders |= {name: np.argsort(dataset.values(name), kind="stable") for name in ids}  # type: ignore[misc]
    centred = dataset.outputs - dataset.outputs.mean(axis=0)
    least = max(NOTABLE_LIKENESS, 4 / np.sqrt(len(dataset))) * (centred**2).sum()
    for name, order in orders.items():
        likeness = (centred[order[1:]] * centred[order[:-1]]).sum()
        if likeness > least:
            steps = np.diff(dataset.target[order])
            by_target = min(np.mean(steps > 0), np.mean(steps < 0)) < 0.002 or (
                dataset.objective.is_classification
                and np.count_nonzero(steps) < 4 * dataset.objective.classes
            )
            return [_finding(name, None if by_target else _on_new_stretches(dataset, order))]
    return []


def _on_new_stretches(dataset: Dataset, order: np.ndarray) -> str | None:
    """The quick model's scores, if most of its skill goes when neighbours are held out together."""
    position = np.argsort(order)
    stretch = position * 4 * PROBE_FOLDS // len(dataset)
    part = replace(dataset, rule=replace(dataset.rule, group=stretch, copies=False)).for_probing()
    assert part.rule.group is not None
    turn = part.rule.group % PROBE_FOLDS
    part = replace(part, rule=replace(part.rule, group=None))
    folds = [Fold(np.flatnonzero(turn != k), np.flatnonzero(turn == k)) for k in range(PROBE_FOLDS)]
    near, far = part.probe(), part.probe(folds)
    if not near or not far or near.unexplained > 0.9:
        return None
    if 1 - far.unexplained > 0.5 * (1 - near.unexplained):
        return None
    return (
        f" A quick model's {dataset.scorer.name} is {near.score:.4g} on random rows and "
        f"{far.score:.4g} on whole stretches of the file."
    )


def _finding(name: str | None, scores: str | None) -> Finding:
    what = "The order of the rows" if name is None else repr(name)
    return Finding(
        code="row-order",
        severity="doubt" if scores else "note",
        message=f"{what} predicts the target; the model does not use it.{scores or ''}",
        remedy="If the order is one of time or of entities, pass a column for it as time or group.",
        columns=() if name is None else (name,),
    )
