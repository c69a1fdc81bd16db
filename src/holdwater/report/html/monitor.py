"""The report of `monitor`."""

import numpy as np
import polars as pl

from holdwater.errors import counted
from holdwater.monitoring.summary import MonitorSummary
from holdwater.report.html import common
from holdwater.report.html.axes import number_axis, step_axis
from holdwater.report.html.blocks import (
    Block,
    Mark,
    Page,
    Plot,
    Range,
    Ranges,
    Section,
    TableBlock,
    Tile,
)
from holdwater.report.html.quality import level_line
from holdwater.report.monitoring import column_rows, period_rows
from holdwater.report.terminal import metric_name

MOST_COLUMNS = 40


def monitor_page(summary: MonitorSummary) -> Page:
    expected, promised, columns = summary.expected_score, summary.test_score, summary.columns
    tiles = [
        common.score_tile(f"{metric_name(score.metric)} {label}", score)
        for label, score in (("to expect on these rows", expected), ("when fitted", promised))
        if score
    ]
    changed = columns["change"].count()
    tiles.append(Tile("Columns that changed", f"{changed:,}", f"of {columns.height:,} compared"))
    scores = common.score_range("Expected here", expected, "strong")
    scores += common.score_range("When it was fitted", promised)
    scores += common.score_range("The baseline then", summary.baseline_score, "grey")
    return Page(
        kind="Monitoring",
        title=f"Predicting {summary.target}",
        facts=f"{summary.source} · {counted(summary.rows, 'row')} · no labels used",
        question="Are these rows like those that the model learned from?",
        verdict=summary.verdict,
        reason=common.reason(summary.findings, summary.checked),
        tiles=tiles,
        picture=Ranges("The score to expect", summary.blind_spot, (), scores) if expected else None,
        steps=common.remedies(summary.findings) or ["Run evaluate when the labels arrive."],
        sections=[
            common.findings_section(summary.findings, summary.checked),
            _columns(columns),
            *([] if summary.periods is None else [_periods(summary, summary.periods)]),
            common.notes_section(summary.notes, {}),
        ],
        provenance=summary.provenance,
    )


def _columns(columns: pl.DataFrame) -> Section:
    shown = columns.head(MOST_COLUMNS)
    rows = [
        Range(name, cells, moved, tone="warm" if change else "grey")
        for (name, *cells, change), moved in zip(column_rows(shown), shown["moved"], strict=True)
    ]
    lead = (
        "Moved is the share of rows that would have to change to match training, and 0 where "
        "chance explains the difference. Reliance is the share of the predictions' variance that "
        "depends on the column. Impact is their product, less what the training rows varied by."
    )
    caption = f"The first {shown.height} of {columns.height:,}." * (shown.height < columns.height)
    header, scale = ["Column", "Moved", "Reliance", "Impact"], number_axis(0, 1, percent=True)
    block = Ranges("", caption, header, rows, scale=scale, size="full") if rows else None
    return Section("Columns", lead, [block])


def _periods(summary: MonitorSummary, periods: pl.DataFrame) -> Section:
    by, steps = periods.columns[0], np.arange(periods.height)
    x = step_axis(0, periods.height - 1, periods[by].to_list(), by)
    mean, value, low, high, impact = (
        periods[name].to_numpy() for name in ("prediction", "expected", "low", "high", "impact")
    )
    blocks: list[Block | None] = []
    if score := summary.expected_score:
        promised = summary.test_score
        marks = [Mark("whiskers", steps, low, high), Mark("dots", steps, value)]
        marks += [level_line(x, promised.value)] if promised else []
        y = number_axis(low, high, promised and promised.value, title=metric_name(score.metric))
        caption = "With 95% intervals." + " The dashed line is the test score." * bool(promised)
        blocks.append(Plot("The score to expect", caption, x, y, marks, size="third"))
    line = [Mark(shape, steps, mean) for shape in ("line", "dots")]
    heights = number_axis(impact, 0, 0.05, percent=True)
    header, rows = period_rows(summary, periods)
    blocks += [
        Plot("Mean prediction", "", x, number_axis(mean), line, size="third"),
        Plot("Impact of all changes", "", x, heights, [Mark("bars", steps, impact)], size="third"),
        TableBlock("", "", header, rows, size="full"),
    ]
    return Section(f"By {by}", "Each part is compared with all the training rows.", blocks)
