"""A forecast's summary as text, at 80 columns and without colour."""

from holdwater.errors import counted, listed
from holdwater.report.terminal import findings_text, metric_name, score_text, verdict_text
from holdwater.report.text import aligned, figure, wrapped
from holdwater.series.summary import ForecastSummary

ROLES = {"future": "Known ahead", "past": "Used only as lags", "static": "Static"}


def forecast_text(summary: ForecastSummary) -> str:
    like = summary.leaderboard[0].validation
    rows = [
        [each.candidate, figure(each.validation, like), f"{each.weight:.2f}" if each.weight else ""]
        for each in summary.leaderboard
    ]
    lines = [wrapped(_opening(summary)), wrapped(summary.backtest), ""]
    lines += [aligned(["candidate", "validation", "weight"], rows), ""]
    return "\n".join([*lines, *_outcome(summary), *findings_text(summary.findings)])


def _opening(summary: ForecastSummary) -> str:
    lengths = dict.fromkeys(f"{length:,}" for length in (summary.shortest, summary.longest))
    periods = " and ".join(map(str, summary.seasons))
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
    return [
        wrapped(f"{metric_name(score.metric)} on unseen values: {score_text(score)}. {verdict}"),
        f"  Seasonal naive scores {figure(baseline.value, score.value)}.",
        wrapped(f"The mean error is {figure(summary.mean_error)} in {summary.target}.", "  "),
        f"  The {100 * summary.level:g}% intervals held {summary.coverage:.1%} of the test values.",
    ]
