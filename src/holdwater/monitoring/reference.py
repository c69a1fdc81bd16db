"""What a model's file remembers of its training rows, for new rows to be compared with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from holdwater.errors import counted, listed
from holdwater.explain.details import Estimate
from holdwater.explain.histogram import DECILES, Histogram, excess_share
from holdwater.features.inputs import MISSING, InputLayout
from holdwater.monitoring.expectation import ErrorModel
from holdwater.monitoring.links import Links
from holdwater.stored import Stored

# A change counts once the share of the rows that it touches, times the reliance on its column,
# reaches this. It is low because a wrong value can do several times the harm of a shuffled one.
LEAST_IMPACT = 0.005
# `predict` speaks of empty cells that a table like the training rows would have this seldom.
EMPTY_RISK = 0.01


@dataclass(frozen=True, eq=False)
class ColumnReference(Stored):
    histogram: Histogram
    # The share of the predictions' variance that goes when the column is held fixed. NaN if the
    # file does not say.
    reliance: float = np.nan
    # The share of held-out rows whose level the other rows lacked.
    usual_new: float = 0.0
    # The most that one period, or one set of entities, differed from all the training rows.
    usual_move: float = 0.0
    usual_empty: float = 0.0

    def impact(self, share: float) -> float:
        """Of a change to this share of the rows. An unknown reliance may be a large one."""
        return share * (0.1 if np.isnan(self.reliance) else self.reliance)

    def emptied(self, count: int, rows: int, risk: float) -> float:
        usual = max(self.usual_empty, self.histogram.empty_share)
        return excess_share(count, rows, usual, self.histogram.rows, risk)


@dataclass(frozen=True, eq=False)
class Profile(Stored):
    """In format 1: each column's deciles or commonest codes, and the rows in each bin."""

    marks: dict[str, np.ndarray]
    counts: dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Reference(Stored):
    columns: dict[str, ColumnReference]
    # Of `headline`, on rows that the model had not seen.
    predictions: ColumnReference | None = None
    # Of those predictions, `steadied`.
    variance: float = 0.0
    links: Links | None = None
    errors: ErrorModel | None = None
    # In words, what a file from before `monitor` existed does not hold.
    lacks: tuple[str, ...] = ()

    @classmethod
    def from_profile(
        cls, profile: Profile, layout: InputLayout, importance: Sequence[Estimate]
    ) -> "Reference":
        """As much as a format 1 file can tell."""
        losses = {each.name: max(each.value, 0.0) for each in importance}
        total = sum(losses.values())
        columns = {
            name: ColumnReference(
                _converted(marks, profile.counts[name], name in layout.categories),
                losses.get(name, 0.0) / total if total else np.nan,
            )
            for name, marks in profile.marks.items()
        }
        lacks = (
            *["how much the model relies on each column, so all count alike"] * (not total),
            "how columns go together",
            "the usual predictions and the size of their errors",
            "how much the rows usually vary",
            *["its dates and texts"] * bool(layout.dates or layout.texts),
        )
        return cls(columns, lacks=lacks)

    def anchored(self, score: float) -> "Reference":
        """For a model that has since learned from many more rows, and then got this score."""
        if self.errors is None or self.errors.losses is None or not self.errors.scores:
            return self
        errors = replace(self.errors, scores=(score, score, self.errors.scores[-1]))
        return replace(self, errors=errors)

    def empty_cells_note(self, empty: Mapping[str, int], rows: int) -> list[str]:
        """What `predict` says when columns that matter are far emptier than in training."""
        impacts = {
            name: column.impact(column.emptied(count, rows, EMPTY_RISK))
            for name, count in empty.items()
            if count and (column := self.columns.get(name))
        }
        names = sorted((n for n in impacts if impacts[n] >= LEAST_IMPACT), key=impacts.__getitem__)
        if not names:
            return []
        worst, others = names[-1], names[-2::-1]
        usual = self.columns[worst].histogram.empty_share
        also = f" The same goes for {listed(others)}." if others else ""
        return [
            f"{worst!r} is empty in {empty[worst]:,} of {counted(rows, 'row')}, against "
            f"{usual:.0%} in training, so those predictions are less accurate than the model's "
            f"score says.{also}"
        ]


def headline(predicted: np.ndarray) -> np.ndarray:
    """One number a row: the value, the positive class's probability or the likeliest class's."""
    return predicted.max(axis=1)


def _converted(marks: np.ndarray, counts: np.ndarray, is_category: bool) -> Histogram:
    if not is_category:
        filled = np.cumsum(counts[:-2]) / max(counts[:-1].sum(), 1)
        spread = len(marks) > len(DECILES) and marks.all()
        return Histogram(
            marks, counts, False, np.interp(DECILES, filled, marks) if spread else marks[:0]
        )
    # A profile counts empty cells as a level if they are common, and among the rest if not.
    named, levels = marks != MISSING, counts[:-2]
    counts = np.append(levels[named], [counts[-1], levels[~named].sum()])
    return Histogram(marks[named].astype(float), counts, True)
