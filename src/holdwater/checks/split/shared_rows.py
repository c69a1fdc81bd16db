"""Rows that are scored although the model trained on them."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from holdwater.checks.check import check
from holdwater.checks.stages import (
    HoldoutStage,
    Overlap,
)
from holdwater.checks.structure.copies import exact_copies
from holdwater.features.inputs import Inputs
from holdwater.features.means import mixed
from holdwater.findings import Finding, Severity
from holdwater.stored import Stored

# Of the rows, and of the loss.
FEW = 0.05


def row_hashes(inputs: Inputs, target: np.ndarray) -> np.ndarray:
    """Numbers are compared at single precision, so that saving a table as text changes nothing."""
    with np.errstate(over="ignore"):
        state = reduce(mixed, [*inputs.codes.T, _coarse(target)], np.zeros(len(inputs), np.uint64))
        for column in inputs.numbers.T:
            state = mixed(state, _coarse(column))
    for counts in inputs.words:
        state = mixed(state, counts @ np.arange(1.0, counts.shape[1] + 1))
    return state


def _coarse(values: np.ndarray) -> np.ndarray:
    return np.where(np.abs(values) > 1e7, values, values.astype(np.float32))


@dataclass(frozen=True, eq=False)
class SeenRows(Stored):
    """Hashes of the training rows, and how often a new row would match one by chance."""

    hashes: np.ndarray
    chance: float

    @classmethod
    def of(cls, hashes: np.ndarray, members: np.ndarray | None = None) -> "SeenRows":
        """`members` ties together rows that are known to be copies."""
        if members is not None:
            hashes = hashes[np.unique(members, return_index=True)[1]]
        distinct, sizes = np.unique(hashes, return_counts=True)
        return cls(distinct, float(sizes[sizes > 1].sum() / len(hashes)))

    @classmethod
    def learn(cls, inputs: Inputs, target: np.ndarray) -> "SeenRows":
        """Copies are no sign that new rows will coincide, however the rows were split."""
        seen = cls.of(hashes := row_hashes(inputs, target))
        if not seen.chance:
            return seen
        words = [counts @ np.arange(1.0, counts.shape[1] + 1) for counts in inputs.words]
        copies = exact_copies([*inputs.codes.T, *inputs.numbers.T, *words, target])
        return cls.of(hashes, copies.groups) if copies else seen

    def holds(self, hashes: np.ndarray) -> np.ndarray:
        at = np.minimum(self.hashes.searchsorted(hashes), len(self.hashes) - 1)
        return self.hashes[at] == hashes

    def count(self, hashes: np.ndarray) -> int:
        return int(self.holds(hashes).sum())


@check("shared-rows", HoldoutStage)
def shared_rows(stage: HoldoutStage) -> list[Finding] | None:
    if (overlap := stage.shared) is None:
        return None
    return [_finding("shared-rows", "leak", overlap)] if _beyond_chance(overlap) else []


@check("seen-rows", HoldoutStage)
def seen_rows(stage: HoldoutStage) -> list[Finding] | None:
    """A new export often repeats a few rows that have not changed."""
    if (overlap := stage.seen) is None:
        return None
    few = overlap.shared <= FEW * overlap.rows and not overlap.flattery > FEW
    return (
        [_finding("seen-rows", "note" if few else "leak", overlap)]
        if _beyond_chance(overlap)
        else []
    )


def _beyond_chance(overlap: Overlap) -> bool:
    expected = overlap.chance * overlap.rows
    allowed = expected + 4 * np.sqrt(2 * expected * (1 - overlap.chance))
    # One or two among thousands are more likely twins than a leak, and move no score.
    return bool(overlap.shared > max(allowed, 0.002 * overlap.rows))


def _finding(code: str, severity: Severity, overlap: Overlap) -> Finding:
    message = f"{overlap.shared:,} of the {overlap.rows:,} scored rows are also training rows."
    return Finding(
        code=code,
        severity=severity,
        message=message + " They barely move the score." * (severity == "note"),
        remedy="Remove them, and score on rows that the model has not seen.",
        evidence={"shared": overlap.shared, "rows": overlap.rows},
    )
