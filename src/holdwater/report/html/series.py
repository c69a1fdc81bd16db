"""The report of `forecast`."""

from collections.abc import Sequence

import numpy as np

from holdwater.errors import counted
from holdwater.report.forecast import level_rows
from holdwater.report.html import common
from holdwater.report.html.axes import number_axis, step_axis
from holdwater.report.html.blocks import Block, Mark, Page, Plot, Ranges, Section, TableBlock, Tile
from holdwater.report.html.common import percent
from holdwater.report.html.quality import level_line
from holdwater.report.html.series_chart import components_chart, series_chart
from holdwater.report.terminal import gain_text, metric_name
from holdwater.report.text import figure
from holdwater.series.summary import Drawn, ForecastSummary, LevelScore

RIVAL = "seasonal_naive"
MOST_LISTED = 12


def forecast_page(summary: ForecastSummary) -> Page:
    ahead, many = counted(summary.horizon, "step"), summary.series > 1
    rows = common.score_range("This model", summary.test_score, "strong")
    rows += common.score_range("Seasonal naive", summary.baseline_score, "grey")
    rows += common.score_range("When it was fitted", summary.promised)
    direction = common.direction(summary.metric, summary.greater_is_better)
    caption = f"{direction}. Bars are 95% intervals."
    lead = (
        f"Bands are {percent(summary.level)} intervals. A backtest used only what came before it."
    )
    if many and summary.test_score:
        lead += " The worst series by test score come first."
    series: list[Block] = [
        series_chart(one, summary, "half" if many else "full") for one in summary.drawn
    ]
    if not many:
        series += [_listed(each) for each in summary.drawn]
    return Page(
        kind="Forecast",
        title=f"Forecasting {summary.target}",
        facts=f"{summary.source} · {summary.series:,} series · {counted(summary.rows, 'value')} · "
        + summary.frequency,
        question=f"How well does it forecast {ahead} ahead? {summary.backtest}",
        verdict=summary.verdict,
        reason=common.reason(summary.findings, summary.checked),
        tiles=_tiles(summary),
        picture=Ranges("Against the baseline", caption, (), rows) if rows else None,
        steps=_steps(summary),
        sections=[
            Section("Forecasts", lead, series),
            common.findings_section(summary.findings, summary.checked),
            _components(summary),
            levels_section(summary.levels, summary.metric, "At the test origins."),
            Section("By horizon", "At the test origins.", _by_step(summary)),
            _candidates(summary, direction),
            common.notes_section(summary.notes, summary.covariates),
        ],
        provenance=summary.provenance,
    )


def _tiles(summary: ForecastSummary) -> list[Tile]:
    metric, score = metric_name(summary.metric), summary.test_score
    if score is None:
        entry = next(each for each in summary.leaderboard if each.candidate == summary.winner)
        said = "Validation chose the model, so it flatters it."
        return [Tile(f"{metric} in validation (no test)", figure(entry.validation), said)]
    tiles = [common.score_tile(f"{metric} on unseen periods", score)]
    if baseline := summary.baseline_score:
        said = f"for repeating the last {'season' if summary.seasons[0] > 1 else 'value'}"
        tiles.append(Tile(f"{metric} of the baseline", figure(baseline.value), said))
    if summary.mean_error is not None:
        said = f"In the units of {summary.target}."
        if summary.coverage is not None:
            asked, held = percent(summary.level), percent(summary.coverage)
            said += f" The {asked} intervals held {held} of the values."
        tiles.append(Tile("Mean error", f"±{figure(summary.mean_error)}", said))
    return tiles


def _steps(summary: ForecastSummary) -> list[str]:
    steps = common.remedies(summary.findings)
    if summary.series > 1 and summary.drawn and summary.drawn[0].role == "worst":
        steps.append(f"Look at {summary.drawn[0].name}, the series that it forecast worst.")
    return [*steps, "Plan for the interval, and forecast again as new values arrive."]


def _listed(drawn: Drawn) -> TableBlock:
    ahead = drawn.forecast
    lines = zip(drawn.times[ahead.start :], ahead.forecast, ahead.low, ahead.high, strict=False)
    planned = [line for line in lines if not np.isnan(line[1])]
    rows = [[time, *(figure(each, planned[0][3]) for each in rest)] for time, *rest in planned]
    caption = f"The first {MOST_LISTED} steps." * (len(rows) > MOST_LISTED)
    return TableBlock(
        "What comes next", caption, ["", "Forecast", "Low", "High"], rows[:MOST_LISTED]
    )


def _components(summary: ForecastSummary) -> Section:
    size = "half" if summary.series > 1 else "full"
    charts = [components_chart(each, size) for each in summary.drawn]
    lead = "The forecast is the level, plus what the season, holidays and covariates each add."
    return Section("What makes the forecast", lead, charts)


def levels_section(levels: Sequence[LevelScore], metric: str, lead: str) -> Section:
    header = ["Totals by", "Series", metric_name(metric), "Seasonal naive", "Inside the interval"]
    table = TableBlock("", "", header, level_rows(levels), size="full")
    return Section(
        "By level", f"{lead} Each total is the sum of its parts.", [table] * bool(levels)
    )


def _by_step(summary: ForecastSummary) -> list[Block | None]:
    if len(summary.by_step) < 2:
        return []
    steps, ours, theirs, inside = np.array(
        [(each.step, each.score, each.baseline, each.coverage) for each in summary.by_step]
    ).T
    x = step_axis(1, int(steps[-1]), title="Steps ahead")
    marks = [
        Mark("line", steps, theirs, None, "grey", "seasonal naive"),
        Mark("line", steps, ours, None, "main", "this model"),
    ]
    y = number_axis(ours, theirs, 0, title=metric_name(summary.metric))
    shares = number_axis(0, 1, title="Values inside the interval", percent=True)
    asked = f"The dashed line is the {percent(summary.level)} that was asked for."
    covered = [level_line(x, summary.level), Mark("line", steps, inside)]
    return [
        Plot("Error by horizon", "", x, y, marks),
        Plot("Interval coverage", asked, x, shares, covered),
    ]


def _candidates(summary: ForecastSummary, direction: str) -> Section:
    entries, lead = summary.leaderboard, f"Scored by {direction}."
    if summary.gain and summary.test_score:
        lead += f" {gain_text(summary.gain, summary.test_score.value, 'At the test origins')}"
    blocks: list[Block | None] = [
        common.leaderboard(entries, summary.winner, RIVAL, "Validation scores and 95% intervals."),
        common.stack_diagram(entries, summary.winner, RIVAL, f"{summary.series:,} series"),
    ]
    if weights := summary.lag_weights:
        x = step_axis(1, len(weights), title="Steps back")
        bars = [Mark("bars", np.arange(1, len(weights) + 1), weights)]
        caption = f"What {summary.lag_candidate} multiplies each past value by, one step ahead."
        blocks.append(
            Plot("Lag weights", caption, x, number_axis(weights, 0, title="Weight"), bars)
        )
    if summary.loss_curve:
        epochs, losses = np.array(summary.loss_curve).T
        x = step_axis(int(epochs[0]), int(epochs[-1]), title="Epoch")
        y = number_axis(losses, 0, title="Mean squared training error")
        caption = "If it is still falling at the end, more epochs would help."
        blocks.append(Plot("Training loss", caption, x, y, [Mark("line", epochs, losses)]))
    return Section("Candidates", lead, blocks)
