"""Columns that add up to the target, or multiply to it, are left out."""

import numpy as np

from holdwater.checks.check import check
from holdwater.checks.columns.leaving_out import leak_finding
from holdwater.checks.dataset import Dataset
from holdwater.checks.stages import (
    ColumnStage,
)
from holdwater.features.numbers import correlations
from holdwater.findings import Finding

MOST_COLUMNS = 200
MOST_PARTS = 12
MOST_SUMS = 3


@check("target-sum", ColumnStage)
def target_sum(stage: ColumnStage) -> list[Finding] | None:
    if stage.dataset.objective.is_classification:
        return None
    dataset, findings = stage.dataset, list[Finding]()
    remedy = "Pass trust with any of them that is truly known before the target is."
    while len(findings) < MOST_SUMS and (found := parts_of_target(dataset)):
        verb, parts = found
        reason = f"they {verb} to the target"
        findings.append(leak_finding(stage, "target-sum", parts, reason, remedy))
        dataset = dataset.without(parts)
    return findings


def parts_of_target(dataset: Dataset) -> tuple[str, list[str]] | None:
    """How some columns make the target, and which."""
    part = dataset.sample(3_000)
    names = np.array([name for name, kind in part.kinds.items() if kind == "number"], dtype=object)
    if len(names) < 2 or len(part) < 20:
        return None
    matrix = np.nan_to_num(np.column_stack([part.values(name) for name in names]))
    verb, parts = "add up", names[_parts(matrix, part.target)]
    positive, rows = (matrix > 0).mean(axis=0) > 0.9, part.target > 0
    rows &= (matrix[:, positive] > 0).all(axis=1)
    if not len(parts) and positive.sum() > 1 and rows.sum() >= 20:
        logs = np.log(matrix[rows][:, positive]), np.log(part.target[rows])
        verb, parts = "multiply or divide", names[positive][_parts(*logs)]
    return (verb, parts.tolist()) if len(parts) else None


def _parts(matrix: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The columns whose plain sum or difference is the target, but for rounding and a few slips."""
    none = np.empty(0, dtype=int)
    likely = np.argsort(-correlations(matrix, target[:, None]), kind="stable")
    likely = likely[: min(MOST_COLUMNS, len(target) // 3)]
    centred, y = matrix[:, likely] - matrix[:, likely].mean(axis=0), target - target.mean()
    spread = np.maximum(centred.std(axis=0), 1e-300)
    scaled = centred / spread
    gram, toward = scaled.T @ scaled + 1e-8 * np.eye(len(likely)), scaled.T @ y
    weights = np.linalg.solve(gram, toward)
    if np.mean((y - scaled @ weights) ** 2) > 0.02 * y.var():
        return none
    # Backward elimination, since a column that repeats others takes a share of their weight.
    kept = np.argsort(-np.abs(weights), kind="stable")[: 2 * MOST_PARTS]
    while len(kept) > 1:
        inverse = np.linalg.inv(gram[np.ix_(kept, kept)])
        weights = inverse @ toward[kept]
        signs = np.round(weights / spread[kept])
        errors = y - centred[:, kept] @ signs
        exact = np.mean(np.abs(errors - np.median(errors)) < 0.01 * y.std()) > 0.95
        if exact and np.abs(signs).max() == 1 and 2 <= np.count_nonzero(signs) <= MOST_PARTS:
            return np.sort(likely[kept[signs != 0]])
        kept = np.delete(kept, np.argmin(weights**2 / np.diag(inverse)))
    return none
