"""Columns whose values in the scored rows differ from those in training."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from holdwater.checks.check import check
from holdwater.checks.stages import (
    HoldoutStage,
)
from holdwater.errors import listed
from holdwater.explain.anonymity import shared_numbers
from holdwater.features.inputs import InputLayout
from holdwater.findings import Finding
from holdwater.stored import Stored

SAMPLE_ROWS = 5_000
BINS = 10
# The share of rows that would have to move for the two sets to look alike.
NOTABLE, LARGE = 0.15, 0.3


@dataclass(frozen=True, eq=False)
class Profile(Stored):
    """Per column: a number's deciles or a category's commonest codes, and the rows in each bin."""

    marks: dict[str, np.ndarray]
    counts: dict[str, np.ndarray]

    @classmethod
    def of(cls, frame: pl.DataFrame, layout: InputLayout) -> "Profile":
        columns, marks = _columns(frame, layout), {}
        for name, values in columns.items():
            if name in layout.categories:
                marks[name] = np.sort(np.argsort(-np.bincount(values), kind="stable")[:BINS])
            else:
                ordered = np.sort(values[~np.isnan(values)])
                # A model file holds these, so none may be a single row's value.
                deciles = shared_numbers(values, ordered[:: max(len(ordered) // BINS, 1)])
                marks[name] = np.unique(deciles[~np.isnan(deciles)])
        return cls(marks, _counts(columns, marks))

    def count(self, frame: pl.DataFrame, layout: InputLayout) -> dict[str, np.ndarray]:
        return _counts(_columns(frame, layout), self.marks)

    def moved(self, counts: Mapping[str, np.ndarray]) -> dict[str, float]:
        return {name: _distance(self.counts[name], counts[name]) for name in counts}


@check("drift", HoldoutStage)
def drift(stage: HoldoutStage) -> list[Finding] | None:
    if (moved := stage.moved) is None:
        return None
    names = sorted((name for name in moved if moved[name] > NOTABLE), key=lambda n: -moved[n])
    if not names:
        return []
    return [
        Finding(
            code="drift",
            severity="note" if stage.expected or moved[names[0]] < LARGE else "doubt",
            message=f"The scored rows differ from the training rows in {listed(names)}.",
            remedy="Check that they are like the rows to come, and refit as those change.",
            columns=tuple(names),
            evidence={"moved": moved[names[0]]},
        )
    ]


def _columns(frame: pl.DataFrame, layout: InputLayout) -> dict[str, np.ndarray]:
    if frame.height > SAMPLE_ROWS:
        frame = frame[np.sort(np.random.default_rng(0).choice(frame.height, SAMPLE_ROWS, False))]
    numbers = {name: frame[name].to_numpy() for name in layout.numbers if name != layout.time}
    return numbers | {name: each.codes(frame[name]) for name, each in layout.categories.items()}


def _counts(
    columns: Mapping[str, np.ndarray], marks: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    counts = {}
    for name, values in columns.items():
        bins, other = np.searchsorted(marks[name], values), len(marks[name]) + 1
        odd = np.isnan(values) if values.dtype.kind == "f" else ~np.isin(values, marks[name])
        counts[name] = np.bincount(np.where(odd, other, bins), minlength=other + 1)
    return counts


def _distance(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The total variation, or 0 if sampling alone could explain it."""
    noise = 2.2 * np.sqrt(1 / ours.sum() + 1 / max(theirs.sum(), 1))
    distance = np.abs(ours / ours.sum() - theirs / max(theirs.sum(), 1)).sum() / 2
    return float(distance) if distance > noise + 0.03 else 0.0
