"""The plain values that describe a finished run. Views format them and compute nothing."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

from holdwater.errors import without_examples
from holdwater.findings import Finding, SplitTrial, verdict_of
from holdwater.stored import Stored

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Score(Stored):
    """A `metric`'s `value` on `rows` rows, with its 95% interval from `low` to `high`.

    The interval rests on `units` independent `unit`s: rows, groups, series or blocks of time.
    With `next_period`, it is the range to expect in the next period of the same length.
    `float(score)` is the value.
    """

    metric: str
    value: float
    low: float
    high: float
    rows: int
    unit: str
    units: int
    next_period: bool = False

    def __float__(self) -> float:
        return self.value


@dataclass(frozen=True)
class Gain(Stored):
    """By how much `candidate` beats `rival` on the same rows; positive is better."""

    candidate: str
    rival: str
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Pricing(Stored):
    """What the mistakes of a threshold cost per row, against the best answer for all rows."""

    false_positive: float
    false_negative: float
    threshold: float
    cost: Score
    # Its `rival` is that answer, in words.
    saving: Gain


@dataclass(frozen=True)
class Entry(Stored):
    """One line of the leaderboard. `low` and `high` bound the validation score."""

    candidate: str
    layer: int
    train: float | None
    validation: float
    low: float
    high: float
    weight: float | None
    seconds: float
    # What tells it from other candidates that are the same learner.
    settings: str = ""

    @property
    def label(self) -> str:
        return self.candidate + f" ({self.settings})" * bool(self.settings)


@dataclass(frozen=True)
class SplitSummary(Stored):
    kind: str
    columns: tuple[str, ...]
    rows: dict[str, int]
    folds: int
    # How many outer folds gave the test score; 0 for one test set, or none.
    outer_folds: int
    # Who the score speaks of, such as "later rows".
    question: str
    description: str
    # The first and last time of each set, as text.
    periods: dict[str, tuple[str, str]] = field(default_factory=dict)
    # The other ways of holding rows out that were tried.
    trials: tuple[SplitTrial, ...] = ()


@dataclass(frozen=True)
class Provenance(Stored):
    """What is needed to repeat a run."""

    call: str
    seed: int
    versions: dict[str, str]
    fingerprint: str
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What every kind of run reports."""

    # The file's name, or "the table".
    source: str
    rows: int
    target: str
    # On rows that had no part in fitting or choosing. None where there are no such rows.
    test_score: Score | None = None
    baseline_score: Score | None = None
    # Worst first, and the codes of the checks that were made.
    findings: tuple[Finding, ...]
    checked: tuple[str, ...]
    notes: tuple[str, ...]
    provenance: Provenance

    @property
    def verdict(self) -> str:
        return verdict_of(self.findings)


@dataclass(frozen=True, kw_only=True)
class TableSummary(Summary):
    """Of a run that split a table."""

    task: str
    split: SplitSummary


@dataclass(frozen=True, kw_only=True)
class ModelSummary(Summary):
    """Of a run that validated candidates and made a model of the best."""

    metric: str
    greater_is_better: bool
    # Validation scores, best first. One entry is the baseline's.
    leaderboard: tuple[Entry, ...]
    # The candidate that predicts: "blend" or a learner's name.
    winner: str
    # Work that failed, lost its race or ran out of time, by name, with the reason.
    skipped: dict[str, str]

    def anonymised(self) -> Self:
        return replace(self, notes=tuple(map(without_examples, self.notes)))

    @property
    def winning_entry(self) -> Entry:
        return next(entry for entry in self.leaderboard if entry.candidate == self.winner)


@dataclass(frozen=True, kw_only=True)
class FitSummary(TableSummary, ModelSummary, Stored):
    # Each column's type, or "ignored".
    columns: dict[str, str]
    # The top of the stack against the best first-layer candidate.
    stack_gain: Gain | None
    # What a random split would have claimed, where the split is not random.
    random_claim: float | None


@dataclass(frozen=True, kw_only=True)
class AuditSummary(TableSummary):
    columns: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class EvaluationSummary(Summary):
    """Of a saved model on new labelled rows."""

    test_score: Score
    baseline_score: Score
    # The model's own test score, from when it was fitted.
    promised: Score | None
    # With `by`: a row per segment, with its rows, score and rates, and each measure's largest gap.
    segments: "pl.DataFrame | None"
    gaps: "pl.DataFrame | None" = None
    pricing: Pricing | None = None


@dataclass(frozen=True)
class Contender:
    """One line of a comparison. `difference` is how much worse than the best it scored."""

    candidate: str
    score: float
    low: float
    high: float
    difference: float
    difference_low: float
    difference_high: float
    tied: bool
    # False for a column of predictions made elsewhere, which may have seen these rows.
    verified: bool
    settings: str = ""

    @property
    def label(self) -> str:
        said = self.settings if self.verified else "unverified"
        return self.candidate + f" ({said})" * bool(said)


@dataclass(frozen=True)
class Term(Stored):
    """One line of a regression table. An aliased term has no estimate."""

    term: str
    estimate: float | None
    std_error: float | None
    statistic: float | None
    p_value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Regression(Stored):
    formula: str
    # "ols", "logit", "poisson", "gamma" or "negative_binomial". For all but the first, R² is the
    # share of deviance explained.
    family: str
    se: str
    terms: tuple[Term, ...]
    n: int
    r2: float
    adjusted_r2: float
    aic: float
    bic: float
    # Each category's level that has no dummy.
    references: dict[str, str]
    # Aliased terms, separation and rows left out, in words.
    notes: tuple[str, ...]
    # Stands for the left side: it is the same for the same transform of the target.
    response: str = ""
    # The number of levels of each effect after `|`.
    absorbed: dict[str, int] = field(default_factory=dict)
    # A gamma's variance is this times the mean squared. A negative binomial's adds the mean.
    dispersion: float | None = None

    @property
    def outcome(self) -> tuple[str, bool]:
        """Likelihoods compare only if they are of the same values, and all densities or none."""
        return self.response, self.family in ("ols", "gamma")


def comparability_notes(regressions: list[Regression]) -> list[str]:
    if len({each.outcome for each in regressions}) > 1:
        return [
            "The formulas model the target on different scales or as different kinds of number, so "
            "AIC and BIC are left out, and R² does not compare. The held-out score does."
        ]
    if len({each.n for each in regressions}) > 1:
        return ["The formulas were fitted to different rows, so AIC and BIC do not compare."]
    return []


@dataclass(frozen=True, kw_only=True)
class CompareSummary(TableSummary):
    metric: str
    greater_is_better: bool
    # In the order given. `best` and `tied` are positions in it.
    table: tuple[Contender, ...]
    best: int
    tied: tuple[int, ...]
    # The winner's score, freed of the luck that made it the winner.
    test_score: Score
    advice: str
    # One per candidate; None for one that is not a formula.
    regressions: tuple[Regression | None, ...]
