"""What the report draws. No part grows with the table."""

from dataclasses import dataclass, replace

import numpy as np

from holdwater.explain.background import Background
from holdwater.explain.ranking import Ranking
from holdwater.stored import Stored
from holdwater.summary import Gain


@dataclass(frozen=True)
class Estimate(Stored):
    """A named value with its 95% interval, and the rows behind it."""

    name: str
    value: float
    low: float
    high: float
    rows: int


@dataclass(frozen=True, eq=False)
class Curve(Stored):
    """Points, perhaps with a band. A dated `x` is in microseconds since 1970."""

    name: str
    x: np.ndarray
    y: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    dated: bool = False


@dataclass(frozen=True, eq=False)
class Residuals(Stored):
    """A regression's errors, as actual minus predicted in the target's own units."""

    # Half of the rows, and nine in ten, are missed by no more than these.
    median: float
    ninth_decile: float
    baseline_median: float
    mean: float
    # A sample of rows: actual values, and errors, against predictions.
    actual: Curve
    errors: Curve
    # The share of rows in each of some equal bins, by its centre.
    histogram: Curve
    # Whether each point of the sample is the mean of a few rows.
    grouped: bool = False


@dataclass(frozen=True, eq=False)
class Totals(Stored):
    """Of counts and amounts, with the rows in the order of their predictions."""

    # The mean in each tenth of the rows.
    actual: Curve
    expected: Curve
    # The share of the actual total against the share of the rows, or of the exposure.
    lorenz: Curve
    gini: float
    # The actual total over the expected one.
    ratio: float
    per_exposure: bool


@dataclass(frozen=True, eq=False)
class Confusion(Stored):
    """A row per actual class and a column per predicted one; rare classes share the last."""

    labels: tuple[str, ...]
    counts: np.ndarray
    # Of each actual class's weight.
    shares: np.ndarray
    accuracy: float
    baseline_accuracy: float


@dataclass(frozen=True)
class Breakdown(Stored):
    """The error in each segment of one column. `worst` is set only if chance cannot explain it."""

    column: str
    segments: tuple[Estimate, ...]
    worst: int | None


@dataclass(frozen=True)
class Errors(Stored):
    """Where the errors fall. `measure` is "absolute", "log", "relative" or "wrong"."""

    measure: str
    overall: float
    over_time: Curve | None
    breakdowns: tuple[Breakdown, ...]


@dataclass(frozen=True)
class Effect(Stored):
    """The mean prediction with one column set to each of some values, or of some `levels`."""

    curve: Curve
    levels: tuple[str, ...] = ()
    # The class whose probability is shown.
    label: str | None = None


@dataclass(frozen=True)
class Learning(Stored):
    """One candidate's validation score by training rows, and the gain from the last doubling."""

    curve: Curve
    gain: Gain


@dataclass(frozen=True, eq=False)
class Details(Stored):
    # Which rows the figures come from, "test" or "validation", and how many.
    basis: str = "test"
    rows: int = 0
    background: Background | None = None
    # Per forward fold: the first and last time trained on, then those scored.
    fold_times: np.ndarray | None = None
    errors: Errors | None = None
    residuals: Residuals | None = None
    # The share of rows inside the interval, by its level. `own_intervals` is false if they were
    # made afresh from other held-out rows, there being no single test set to try the model's on.
    coverage: Curve | None = None
    own_intervals: bool = True
    totals: Totals | None = None
    # By the level of each quantile that was asked for, the share of rows at or below it.
    quantiles: Curve | None = None
    confusion: Confusion | None = None
    # The positive class, or each of the commonest classes against the rest.
    rankings: tuple[Ranking, ...] = ()
    calibration: Curve | None = None
    importance: tuple[Estimate, ...] = ()
    effects: tuple[Effect, ...] = ()
    learning: Learning | None = None
    # The parts that are absent, each with its reason.
    left_out: tuple[tuple[str, str], ...] = ()

    def anonymised(self) -> "Details":
        return replace(self, rankings=tuple(each.anonymised() for each in self.rankings))
