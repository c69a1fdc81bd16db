"""A forecast's summary as text, at 80 columns and without colour."""

from collections.abc import Sequence

from holdwater.errors import counted, listed
from holdwater.messages import printable
from holdwater.report.terminal import findings_text, metric_name, score_text, verdict_text
from holdwater.report.text import aligned, figure, wrapped
from holdwater.series.summary import ActualsSummary, ForecastSummary, LevelScore
from holdwater.summary import Score

WORST_SHOWN = 3
ROLES = {"future": "Known ahead", "past": "Used only as lags", "static": "Static"}


def forecast_text(summary: ForecastSummary) -> str:
    like = summary.leaderboard[0].validation
    rows = [
        [each.candidate, figure(each.validation, like), f"{each.weight:.2f}" if each.weight else ""]
        for each in summary.leaderboard
    ]
    lines = [wrapped(_opening(summary)), wrapped(summary.backtest), ""]
    if not summary.rolled:
        lines += [aligned(["candidate", "validation", "weight"], rows), ""]
    lines += _levels(summary.levels, summary.metric)
    return "\n".join([*lines, *_outcome(summary), *findings_text(summary.findings)])


def level_rows(levels: Sequence[LevelScore]) -> list[list[str]]:
    return [
        [
            printable(each.level),
            f"{each.series:,}",
            figure(each.score),
            figure(each.baseline, each.score),
            f"{each.coverage:.0%}",
        ]
        for each in levels
    ]


def _levels(levels: Sequence[LevelScore], metric: str) -> list[str]:
    header = ["level", "series", metric_name(metric), "naive", "held"]
    return [aligned(header, level_rows(levels)), ""] if levels else []


def bias_text(bias: float) -> str:
    return f"{abs(bias):.1%} too {'high' if bias > 0 else 'low'}"


def worst_rows(summary: ActualsSummary, most: int) -> list[list[str]]:
    return [
        [
            printable(row["series"][:30]),
            *(figure(row[name], row["actual"] or None) for name in ("actual", "forecast")),
            figure(row["scaled_error"]),
            f"{row['coverage']:.0%}",
        ]
        for row in summary.series.head(most).iter_rows(named=True)
    ]


def actuals_text(summary: ActualsSummary) -> str:
    score, (first, last) = summary.test_score, summary.period
    opening = (
        f"{summary.source}: {counted(summary.rows, 'value')} of {summary.target} in "
        f"{summary.series.height:,} series, from {first} to {last}, against their forecast."
    )
    lines = [wrapped(opening), "", *_levels(summary.levels, score.metric)]
    if summary.series.height > 1:
        header = ["worst series", "actual", "forecast", "scaled error", "held"]
        lines += [aligned(header, worst_rows(summary, WORST_SHOWN)), ""]
    verdict = verdict_text(summary.findings, summary.checked)
    lines += [
        wrapped(f"{metric_name(score.metric)} on these values: {score_text(score)}. {verdict}"),
        *_promise(summary.promised),
        f"  Seasonal naive scores {figure(summary.baseline_score.value, score.value)}.",
        f"  In total the forecasts were {bias_text(summary.bias)}.",
        f"  The {100 * summary.level:g}% intervals held {summary.coverage:.1%} of the values.",
    ]
    return "\n".join([*lines, *findings_text(summary.findings)])


def _promise(promised: Score | None) -> list[str]:
    return [wrapped(f"The backtest promised {score_text(promised)}.", "  ")] if promised else []


def _opening(summary: ForecastSummary) -> str:
    lengths = dict.fromkeys(f"{length:,}" for length in (summary.shortest, summary.longest))
    periods = " and ".join(f"{period:g}" for period in summary.seasons)
    seasons = "no season" if summary.seasons == (1,) else f"a season of {periods}"
    text = (
        f"{summary.source}: {summary.series:,} series of {' to '.join(lengths)} values, "
        f"{summary.frequency}, with {seasons}. Forecast of {summary.target}, "
        f"{counted(summary.horizon, 'step')} ahead, scored by {metric_name(summary.metric)}."
    )
    for role, words in ROLES.items():
        if names := [name for name, its in summary.covariates.items() if its == role]:
            text += f" {words}: {listed(names, 10)}."
    return text


def _outcome(summary: ForecastSummary) -> list[str]:
    score, baseline = summary.test_score, summary.baseline_score
    if score is None or baseline is None:
        return [wrapped("No test score: validation chose the model, so flatters it.")]
    verdict = verdict_text(summary.findings, summary.checked)
    where = (
        "in the backtest of the fit"
        if summary.rolled and not summary.retested
        else "on unseen values"
    )
    held, totals, level = summary.coverage, summary.totals_coverage, f"{100 * summary.level:g}%"
    return [
        wrapped(f"{metric_name(score.metric)} {where}: {score_text(score)}. {verdict}"),
        *_promise(summary.promised),
        f"  Seasonal naive scores {figure(baseline.value, score.value)}.",
        wrapped(f"The mean error is {figure(summary.mean_error)} in {summary.target}.", "  "),
        *([] if held is None else [f"  The {level} intervals held {held:.1%} of the test values."]),
        *([] if totals is None else [f"  Those of the totals held {totals:.1%}."]),
    ]
