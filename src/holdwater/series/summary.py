"""The plain values that describe a finished forecast. Their size does not grow with the data."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from holdwater.stored import Stored
from holdwater.summary import Gain, ModelSummary, Score, Summary

if TYPE_CHECKING:
    import polars as pl

MOST_DRAWN = 6
MOST_POINTS = 600


@dataclass(frozen=True)
class Stretch(Stored):
    """Forecasts of consecutive steps, with the bounds of their interval."""

    # The position of the first one in its series' `times`.
    start: int
    forecast: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]


@dataclass(frozen=True)
class Drawn(Stored):
    """One series to draw. Its steps are evenly spaced, so a position in `times` serves as x."""

    # The user's own text: the series' id, or the target's name if there is only one series.
    name: str
    # Why it was picked: "worst", "typical" or "best" by test score, or "" for no reason.
    role: str
    # Its own test score, if it has one.
    score: float | None
    # A label for each step of `history`, and then for each step of `forecast`.
    times: tuple[str, ...]
    # The latest values, at most MOST_POINTS, with NaN where none was observed.
    history: tuple[float, ...]
    # Forecasts made at test origins. They do not overlap, and there may be none.
    backtests: tuple[Stretch, ...]
    # Starts at len(history). At most MOST_POINTS steps.
    forecast: Stretch
    # What the level, the season, holidays and covariates each add to those steps.
    components: dict[str, tuple[float, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class StepError(Stored):
    """The test score of forecasts made `step` steps ahead, counted from 1."""

    step: int
    score: float
    # Seasonal naive's score on the same values.
    baseline: float
    # The share of those values inside the interval.
    coverage: float


@dataclass(frozen=True)
class LevelScore(Stored):
    """One level of a hierarchy, named by the columns that it keeps apart."""

    level: str
    series: int
    score: float
    # Seasonal naive's score, and the share of the values inside their interval.
    baseline: float
    coverage: float


@dataclass(frozen=True, kw_only=True)
class ForecastSummary(ModelSummary, Stored):
    """`rows` counts observed values, and the baseline is seasonal naive."""

    # The time column, and the columns that name a series (none for a single series).
    time: str
    ids: tuple[str, ...]
    # How many series there are, and the extremes of their lengths in steps.
    series: int
    shortest: int
    longest: int
    # In words, such as "monthly" or "every 15 minutes".
    frequency: str
    # Periods in steps. The first is that of seasonal naive and of MASE; (1,) means no season.
    seasons: tuple[float, ...]
    horizon: int
    # How many past values a window holds.
    lags: int
    # Each covariate's role: "future", "past" or "static".
    covariates: dict[str, str]
    # The share of values that the intervals are meant to cover, such as 0.9.
    level: float
    # A sentence or two on where the validation and test origins lie.
    backtest: str
    # The winner against seasonal naive at the test origins. None with test=0.
    gain: Gain | None
    # The winner's mean absolute test error, in the target's own units.
    mean_error: float | None
    # The share of test values inside intervals that were set at the validation origins.
    coverage: float | None
    # Up to 100 steps, spread over the horizon. Empty with test=0.
    by_step: tuple[StepError, ...]
    # Up to MOST_DRAWN series, the worst first.
    drawn: tuple[Drawn, ...]
    # Of the `dense` or `linear` candidate named here, if the model has one: the weight of each
    # lag in the forecast one step ahead, lag 1 first, at most MOST_POINTS of them.
    lag_candidate: str | None
    lag_weights: tuple[float, ...]
    # Of `dense`: (epoch, mean squared training error) pairs, at most MOST_POINTS. The error is in
    # the series' own units if there is one series, and on the standardised scale otherwise.
    loss_curve: tuple[tuple[int, float], ...]
    # The median length of a series. Files of format 1 do not say.
    usual_length: int | None = None
    # With a hierarchy: each level's test score, the coarsest first, and the totals' coverage.
    levels: tuple[LevelScore, ...] = ()
    totals_coverage: float | None = None
    # The coverage of sums over the first quarter, half and whole of the horizon.
    sums_coverage: float | None = None
    # Whether a fitted model forecast from new history, and whether that held values it had not
    # seen. If so the scores are on those, and its test score from the fit is the promise.
    rolled: bool = False
    retested: bool = False
    promised: Score | None = None


@dataclass(frozen=True, kw_only=True)
class ActualsSummary(Summary):
    """Of a forecast against what happened. `rows` counts the forecasts whose value is known."""

    test_score: Score
    baseline_score: Score
    gain: Gain
    # The backtest's score, if it is by the same metric.
    promised: Score | None
    # The first and the last time that is scored.
    period: tuple[str, str]
    level: float
    coverage: float
    # By what share of the actual values the forecasts were too high.
    bias: float
    mean_error: float
    levels: tuple[LevelScore, ...]
    # A row per series, the worst first.
    series: "pl.DataFrame"
