"""How each column of some new rows differs from the training rows, and in what way."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from holdwater.explain.histogram import COMMON_SHARE, DECILES, ROUNDING, Histogram, excess_share
from holdwater.features.inputs import UNSEEN
from holdwater.monitoring.reference import ColumnReference, Reference

# The chance that each of the four kinds of test fires on any column, when nothing has changed.
RISK = 0.004
LEAST_FACTOR = 1.5
FEWEST_VALUES = 20
# A column that has moved less has not drifted, and is still a guide to the others.
LEAST_MOVE = 0.1


@dataclass(frozen=True)
class Movement:
    """Each figure is a share of the rows, and 0 if chance could explain it."""

    reference: ColumnReference
    moved: float
    empty: float
    # The part of `empty` that training does not account for, and the like for three more faults.
    emptied: float
    new: float
    outlying: float
    stuck: float
    # The factor and the offset that would turn training values into these.
    units: tuple[float, float] | None = None
    # The share of its numbers that are beyond nearly all of training's.
    outside: float = 0.0
    unlinked: float = 0.0
    partner: str = ""
    # What the faulty cells were seen to do to the predictions, on the scale of `impact`.
    felt: float = 0.0

    @property
    def unusual(self) -> float:
        """How much further it has moved than the training rows did among themselves."""
        return max(self.moved - self.reference.usual_move, 0.0)

    @cached_property
    def change(self) -> tuple[str, float]:
        """The code of the finding that explains the most, and the share of rows that it touches."""
        faults = {
            "emptied-column": self.emptied,
            "new-levels": self.new,
            "changed-units": self.moved if self.units else 0.0,
            "out-of-range": self.outlying,
            "stuck-value": self.stuck,
            "broken-link": self.unlinked,
        }
        for code, share in faults.items():
            if share and share >= max(self.unusual, *faults.values()) / 2:
                return code, max(share, self.unusual)
        return ("drift", self.unusual) if self.unusual >= LEAST_MOVE else ("", 0.0)

    @property
    def is_fault(self) -> bool:
        return self.change[0] not in ("", "drift")

    @property
    def is_plain(self) -> bool:
        """Whether it is a fault that no choice among sound rows could look like."""
        if self.change[0] == "changed-units":
            return self.outside > 0.3
        if self.change[0] == "emptied-column":
            return self.reference.histogram.empty_share < 0.05 or self.empty > 0.95
        return self.change[0] in ("new-levels", "out-of-range")

    @property
    def impact(self) -> float:
        return max(self.reference.impact(self.change[1]), self.felt)


def movements(
    reference: Reference, values: Mapping[str, np.ndarray], looks: int = 1
) -> dict[str, Movement]:
    """`looks` is how many sets of rows are being compared, among which the risk is shared."""
    risk = RISK / looks
    found = {
        name: movement(column, values[name], risk / len(reference.columns))
        for name, column in reference.columns.items()
    }
    if links := reference.links:
        bins = {name: reference.columns[name].histogram.bins(values[name]) for name in links.scores}
        changed = {name for name in bins if found[name].moved >= LEAST_MOVE}
        for link in links.broken(bins, changed, risk):
            own = found[link.column]
            found[link.column] = replace(own, unlinked=link.share, partner=link.partner)
    return found


def movement(column: ColumnReference, values: np.ndarray, risk: float) -> Movement:
    histogram, rows = column.histogram, len(values)
    counts, known = histogram.count(values), values[~np.isnan(values)]

    def excess(count: int, usual: float) -> float:
        return excess_share(count, rows, usual, histogram.rows, risk)

    moved = histogram.moved(counts, risk)
    new = int((known == UNSEEN).sum()) if histogram.is_category else 0
    far = histogram.beyond_fences(histogram.counts) / histogram.rows
    unusual = moved > column.usual_move and len(known) >= FEWEST_VALUES
    outside = histogram.share_outside(known) if unusual else 0.0
    return Movement(
        reference=column,
        moved=moved,
        empty=float(counts[-1] / rows),
        emptied=column.emptied(int(counts[-1]), rows, risk),
        # The usual share was measured on a fifth of the rows or so.
        new=excess_share(new, rows, column.usual_new, max(histogram.rows // 5, 1), risk),
        # Something that only grows, such as a year, is expected to leave its range.
        outlying=excess(histogram.beyond_fences(counts), far) if column.usual_move < 0.5 else 0.0,
        stuck=_stuck(column, known) * len(known) / rows if unusual else 0.0,
        units=_units(histogram, known, outside) if unusual else None,
        outside=outside,
    )


def _stuck(column: ColumnReference, known: np.ndarray) -> float:
    """The share of values that have gathered on one, as when a default fills a column."""
    histogram, (distinct, sizes) = column.histogram, np.unique(known, return_counts=True)
    share = sizes.max() / len(known)
    value = distinct[sizes.argmax()]
    own, before = histogram.bins(np.array([value, value - 3 * ROUNDING * abs(value) - 1e-30]))
    usual = histogram.counts[own] / histogram.rows
    if own == before and histogram.fenced:
        # A common number would have had a bin to itself.
        usual = min(usual, COMMON_SHARE)
    # More of a common level is a change of mix, unless there is nothing else.
    is_odd = share > 0.99 or (not histogram.is_category and share > 3 * usual + column.usual_move)
    return max(float(share - usual), 0.0) if is_odd else 0.0


def _units(histogram: Histogram, known: np.ndarray, outside: float) -> tuple[float, float] | None:
    known, before = known[known != 0], histogram.deciles
    if len(known) < FEWEST_VALUES or not len(before) or not before.all():
        return None
    now = np.quantile(known, DECILES)
    if not np.ptp(now) and np.ptp(before):
        return None
    if (now * before > 0).all():
        low, middle, high = np.quantile(np.log(now / before), [0.2, 0.5, 0.8])
        if abs(middle) >= np.log(LEAST_FACTOR) and high - low <= 0.3 * abs(middle):
            return float(np.exp(middle)), 0.0
    if len(np.unique(before)) < len(before) / 2 or np.corrcoef(before, now)[0, 1] < 0.98:
        return None
    # Degrees, or values on either side of 0. Rows of another mix would still lie in the old range.
    factor, offset = np.polyfit(before, now, 1)
    if outside < 0.15 or abs(np.log(factor)) < np.log(LEAST_FACTOR):
        return None
    return float(factor), float(offset) * bool(abs(offset) > 0.1 * np.ptp(now))
