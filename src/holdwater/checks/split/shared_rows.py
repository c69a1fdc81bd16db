"""Rows that are scored although the model trained on them."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from holdwater.checks.check import check
from holdwater.checks.stages import (
    HoldoutStage,
    Overlap,
)
from holdwater.features.inputs import Inputs
from holdwater.features.means import mixed
from holdwater.findings import Finding
from holdwater.stored import Stored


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

    def count(self, hashes: np.ndarray) -> int:
        at = np.minimum(self.hashes.searchsorted(hashes), len(self.hashes) - 1)
        return int((self.hashes[at] == hashes).sum())


@check("shared-rows", HoldoutStage)
def shared_rows(stage: HoldoutStage) -> list[Finding] | None:
    return _beyond_chance("shared-rows", stage.shared)


@check("seen-rows", HoldoutStage)
def seen_rows(stage: HoldoutStage) -> list[Finding] | None:
    return _beyond_chance("seen-rows", stage.seen)


def _beyond_chance(code: str, overlap: Overlap | None) -> list[Finding] | None:
    if overlap is None:
        return None
    shared, rows = overlap.shared, overlap.rows
    expected = overlap.chance * rows
    allowed = expected + 4 * np.sqrt(2 * expected * (1 - overlap.chance))
    # One or two among thousands are more likely twins than a leak, and move no score.
    if shared <= max(allowed, 0.002 * rows):
        return []
    return [
        Finding(
            code=code,
            severity="leak",
            message=f"{shared:,} of the {rows:,} scored rows are also training rows.",
            remedy="Remove them, and score on rows that the model has not seen.",
            evidence={"shared": shared, "rows": rows},
        )
    ]
