"""A column's training values as counts in bins, and how far new values have moved from them."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from holdwater.features.anonymity import FEWEST_ROWS, shared_quantiles
from holdwater.features.inputs import MISSING, InputLayout, Inputs
from holdwater.scoring.quantiles import chi_square_limit
from holdwater.stored import Stored

DECILES = np.arange(1, 10) / 10
QUANTILES = np.array([0.005, 0.03, *DECILES, 0.97, 0.995])
MOST_LEVELS = 30
# A number that this share of the rows have gets a bin of its own.
COMMON_SHARE = 0.05
# Relative. A table saved in single precision must fall in the same bins.
ROUNDING = 1e-6
MICROSECONDS_A_DAY = 86_400e6


def binnable_values(
    frame: pl.DataFrame, layout: InputLayout, inputs: Inputs
) -> dict[str, np.ndarray]:
    """Floats with NaN for empty: a level's code, a date's days or a text's length."""
    codes = dict(zip(layout.categories, inputs.codes.T, strict=True))

    def values(column: pl.Series) -> np.ndarray:
        if column.name in codes:
            return np.where(codes[column.name] == MISSING, np.nan, codes[column.name])
        if column.dtype == pl.String:
            column = column.str.len_chars()
        elif column.dtype.is_temporal():
            column = column.dt.epoch("us") / MICROSECONDS_A_DAY
        return column.cast(pl.Float64).to_numpy()

    return {name: values(frame.get_column(name)) for name in layout.names}


@dataclass(frozen=True, eq=False)
class Histogram(Stored):
    """Bins that end at each mark, one for the rest, and a last one for empty cells.

    The marks of a category are its commonest levels' codes. No mark is a single row's value.
    """

    marks: np.ndarray
    counts: np.ndarray
    is_category: bool = False
    # Of the numbers other than 0, which is the same in every unit.
    deciles: np.ndarray = field(default_factory=lambda: np.empty(0))
    # Whether the first and the last mark lie well outside the training values.
    fenced: bool = False

    @classmethod
    def of(cls, values: np.ndarray, is_category: bool = False) -> "Histogram":
        known, none = np.sort(values[~np.isnan(values)]), np.empty(0)
        if len(known) < 2 * FEWEST_ROWS:
            empty = cls(none, none, is_category)
        elif is_category:
            empty = cls(_commonest_levels(known), none, is_category)
        else:
            empty = cls(_number_marks(known), none, False, _deciles(known[known != 0]), True)
        return replace(empty, counts=empty.count(values))

    @property
    def rows(self) -> int:
        return int(self.counts.sum())

    @property
    def empty_share(self) -> float:
        return float(self.counts[-1] / self.rows)

    def bins(self, values: np.ndarray) -> np.ndarray:
        bins, rest = np.searchsorted(self.marks, values), len(self.marks)
        if self.is_category:
            bins[np.append(self.marks, np.nan)[bins] != values] = rest
        bins[np.isnan(values)] = rest + 1
        return bins

    def count(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.bins(values), minlength=len(self.marks) + 2)

    def beyond_fences(self, counts: np.ndarray) -> int:
        return int(counts[0] + counts[-2]) if self.fenced else 0

    def share_outside(self, numbers: np.ndarray) -> float:
        """Beyond the marks that enclose nearly all the training values."""
        if not self.fenced:
            return 0.0
        inner = self.marks[1:-1] if len(self.marks) > 2 else self.marks
        slack = 3 * ROUNDING * abs(inner[0])
        return float(np.mean((numbers < inner[0] - slack) | (numbers > inner[-1])))

    def moved(self, counts: np.ndarray, risk: float) -> float:
        """The share of rows that would have to change bins for the two sets to look alike.

        It is 0 unless sampling would give so large a difference with a chance under `risk`, and
        otherwise leaves out what sampling adds to it.
        """
        rows, used = counts.sum(), (self.counts + counts) > 0
        if not rows or used.sum() < 2:
            return 0.0
        ours, theirs, noise = self.counts / self.rows, counts / rows, 1 / self.rows + 1 / rows
        # Freeman and Tukey's test. The padding keeps it sound in bins of very few rows.
        roots = np.sqrt(ours + noise / 2) - np.sqrt(theirs + noise / 2)
        if 4 * (roots @ roots) / noise < chi_square_limit(used.sum() - 1, risk):
            return 0.0
        excess = (ours - theirs) ** 2 - noise * np.minimum(ours, theirs)
        return float(np.sqrt(np.maximum(excess, 0)).sum() / 2)


def excess_share(count: int, rows: int, usual: float, usual_rows: int, risk: float) -> float:
    """By how much a share exceeds the `usual` one, or 0 if chance could explain that."""
    if count <= usual * rows:
        return 0.0
    # Two shares are compared through their divergence from the pooled one, as in a G-test.
    pooled = (count + usual * usual_rows) / (rows + usual_rows)
    evidence = rows * _divergence(count / rows, pooled) + usual_rows * _divergence(usual, pooled)
    return count / rows - usual if evidence > -np.log(risk) else 0.0


def _divergence(share: float, other: float) -> float:
    return float(sum(p * np.log(p / q) for p, q in ((share, other), (1 - share, 1 - other)) if p))


def _commonest_levels(codes: np.ndarray) -> np.ndarray:
    levels, sizes = np.unique(codes[codes > 0], return_counts=True)
    top = np.argsort(-sizes, kind="stable")[:MOST_LEVELS]
    return np.sort(levels[top[sizes[top] >= FEWEST_ROWS]])


def _quantiles(ordered: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return shared_quantiles(ordered[:, None], levels)[:, 0]


def _deciles(ordered: np.ndarray) -> np.ndarray:
    return _quantiles(ordered, DECILES) if len(ordered) >= 10 * FEWEST_ROWS else np.empty(0)


def _number_marks(ordered: np.ndarray) -> np.ndarray:
    marks = np.unique(_quantiles(ordered, QUANTILES))
    sizes = np.searchsorted(ordered, marks, "right") - np.searchsorted(ordered, marks, "left")
    common = marks[sizes >= max(COMMON_SHARE * len(ordered), FEWEST_ROWS)]
    low, high = ordered[:FEWEST_ROWS].mean(), ordered[-FEWEST_ROWS:].mean()
    reach = (high - low) / 2
    # A column that was never negative has a natural fence at 0.
    fence = max(low - reach, 0) if ordered[0] >= 0 else low - reach
    below, above = np.append(common, fence), np.append(marks, high + reach)
    tiny = np.finfo(np.float32).tiny
    ends = [below - ROUNDING * np.abs(below) - tiny, above + ROUNDING * np.abs(above)]
    return np.unique(np.concatenate(ends))
