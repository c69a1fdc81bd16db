"""The points of a run at which checks are made, and what each knows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from holdwater.checks.check import Stage
from holdwater.checks.dataset import Dataset
from holdwater.checks.quick_model import Predictions
from holdwater.checks.structure.search import Structure
from holdwater.findings import Finding
from holdwater.scoring.metrics import Scorer
from holdwater.splitting.values import Fold, Units
from holdwater.summary import Entry, Gain, Regression, Score


@dataclass(frozen=True, eq=False)
class SplitStage(Stage):
    """The split has been chosen."""

    structure: Structure
    # Every row, and the folds that the user made with a second table or a fold column.
    dataset: Dataset
    users_folds: Sequence[Fold]


@dataclass(frozen=True, eq=False)
class ColumnStage(Stage):
    """The training rows alone, so these checks may change the model."""

    # Without the identifiers, and without the columns that earlier checks found to be leaks.
    dataset: Dataset
    identifiers: Sequence[str]
    # Columns that are kept whatever is found: on the user's word, and as a formula's terms.
    trusted: Collection[str]
    literal: Collection[str]
    # The name of each class code.
    labels: Sequence[object]
    earlier: tuple[Finding, ...] = ()

    def after(self, findings: list[Finding]) -> Self:
        leaks = [name for each in findings if "left_out" in each.evidence for name in each.columns]
        return replace(
            self, dataset=self.dataset.without(leaks), earlier=(*self.earlier, *findings)
        )


@dataclass(frozen=True, eq=False)
class PredictionsStage(Stage):
    """Columns of predictions that were made elsewhere, beside those made here."""

    dataset: Dataset
    columns: Sequence[str]
    trusted: Collection[str]
    verified: Sequence[Predictions]


@dataclass(frozen=True, eq=False)
class CovariateStage(Stage):
    """A forecast's history: the target, and the covariates that it takes to be known ahead."""

    dataset: Dataset
    # Each row's series. Within one, the rows are in time order.
    series: np.ndarray
    # Those that the user declared known ahead.
    trusted: Collection[str]


@dataclass(frozen=True)
class Overlap:
    """How many of some scored rows are training rows, and the share that chance would give."""

    shared: int
    rows: int
    chance: float
    # By what share the loss is larger without them, if that is known.
    flattery: float = 0.0


@dataclass(frozen=True, eq=False, kw_only=True)
class HoldoutStage(Stage):
    """The scored rows beside the training rows. From here on, checks only report."""

    # The scored rows' independent units and target, if there are any.
    units: Units | None = None
    truth: np.ndarray | None = None
    classes: int = 0
    # Per column, the share of the rows that have moved. It is `expected` between earlier and
    # later rows, or known and new entities.
    moved: Mapping[str, float] | None = None
    expected: bool = False
    # In the user's own split, and in rows given to a finished model.
    shared: Overlap | None = None
    seen: Overlap | None = None
    # Of a numeric target, how many values are only known to lie beyond a bound.
    censored: int | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreStage(Stage):
    """A model has been scored against the baseline on the same rows."""

    scorer: Scorer
    score: Score
    baseline: Score
    gain: Gain
    # The class codes and the predicted probabilities of those rows.
    truth: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    # The model's training and validation scores, and whether `score` is a test score beside them.
    entry: Entry | None = None
    tested: bool = True
    dated: bool = False
    # A finished model's test score, if these are new rows.
    promised: Score | None = None

    def size_of(self, score: Score) -> float:
        """Its distance from perfect, or from 0 where a user's metric does not say what is."""
        return float(np.nan_to_num(self.scorer.shortfall(score.value), nan=abs(score.value)))


@dataclass(frozen=True, eq=False, kw_only=True)
class BacktestStage(ScoreStage):
    """A forecast has been scored against seasonal naive."""

    # How many independent horizons the test spans.
    horizons: float
    # The intervals' level, the share of test values inside them, and half that share's interval.
    level: float
    coverage: float
    coverage_margin: float


@dataclass(frozen=True)
class RegressionStage(Stage):
    """Formulas have had their final fit."""

    regressions: Sequence[Regression]
