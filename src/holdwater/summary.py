"""The plain values that describe a finished run. Views format them and compute nothing."""

from dataclasses import dataclass, field

from holdwater.findings import Finding, verdict_of
from holdwater.stored import Stored


@dataclass(frozen=True)
class Score(Stored):
    """A metric's value with its 95% interval, from `units` independent `unit`s."""

    metric: str
    value: float
    low: float
    high: float
    rows: int
    unit: str
    units: int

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


@dataclass(frozen=True)
class Provenance(Stored):
    """What is needed to repeat a run."""

    call: str
    seed: int
    versions: dict[str, str]
    fingerprint: str
    seconds: float


@dataclass(frozen=True)
class Summary(Stored):
    source: str
    rows: int
    task: str
    target: str
    metric: str
    greater_is_better: bool
    columns: dict[str, str]
    split: SplitSummary
    leaderboard: tuple[Entry, ...]
    # The candidate that `predict` uses.
    winner: str
    test_score: Score | None
    baseline_score: Score | None
    # The top of the stack against the best first-layer candidate.
    stack_gain: Gain | None
    random_claim: float | None
    findings: tuple[Finding, ...]
    checked: tuple[str, ...]
    notes: tuple[str, ...]
    # Work that failed, lost its race or ran out of time, by name, with the reason.
    skipped: dict[str, str]
    provenance: Provenance

    @property
    def winning_entry(self) -> Entry:
        return next(entry for entry in self.leaderboard if entry.candidate == self.winner)

    @property
    def verdict(self) -> str:
        return verdict_of(self.findings)


@dataclass(frozen=True)
class AuditSummary:
    source: str
    rows: int
    task: str
    target: str
    columns: dict[str, str]
    split: SplitSummary
    findings: tuple[Finding, ...]
    checked: tuple[str, ...]
    notes: tuple[str, ...]
    provenance: Provenance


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
    # "ols" or "logit". A logit's R² is McFadden's.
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


@dataclass(frozen=True)
class CompareSummary:
    source: str
    rows: int
    task: str
    target: str
    metric: str
    greater_is_better: bool
    split: SplitSummary
    # In the order given. `best` and `tied` are positions in it.
    table: tuple[Contender, ...]
    best: int
    tied: tuple[int, ...]
    # The winner's score, freed of the luck that made it the winner.
    test_score: Score
    advice: str
    # One per candidate; None for one that is not a formula.
    regressions: tuple[Regression | None, ...]
    findings: tuple[Finding, ...]
    checked: tuple[str, ...]
    notes: tuple[str, ...]
    provenance: Provenance
