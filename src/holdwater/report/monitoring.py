"""A run of `monitor` as text."""

import polars as pl

from holdwater.errors import counted
from holdwater.monitoring.summary import MonitorSummary
from holdwater.report.terminal import findings_text, metric_name, score_text, verdict_text
from holdwater.report.text import aligned, figure, wrapped

MOST_COLUMNS = 8


def monitoring_text(summary: MonitorSummary) -> str:
    size = counted(summary.rows, "row")
    lines = [wrapped(f"{summary.source}: {size}, against the rows that the model learned from.")]
    if score := summary.expected_score:
        lines.append(wrapped(f"{metric_name(score.metric)} to expect: {score_text(score)}."))
        if summary.test_score:
            lines.append(wrapped(f"Its test score was {score_text(summary.test_score)}.", "  "))
        lines.append(wrapped(summary.blind_spot, "  "))
    lines += [verdict_text(summary.findings, summary.checked), *findings_text(summary.findings)]
    if rows := column_rows(summary.columns.filter(pl.col("moved") > 0).head(MOST_COLUMNS)):
        lines += ["", aligned(["column", "moved", "reliance", "impact", "change"], rows)]
    if summary.periods is not None:
        lines += ["", aligned(*period_rows(summary, summary.periods))]
    return "\n".join(lines)


def _percent(share: float | None, places: int = 0) -> str:
    return "unknown" if share is None else f"{share:.{places}%}"


def column_rows(columns: pl.DataFrame) -> list[list[str]]:
    return [
        [
            row["column"],
            _percent(row["moved"]),
            _percent(row["reliance"], 1),
            _percent(row["impact"], 1),
            row["change"] or "",
        ]
        for row in columns.iter_rows(named=True)
    ]


def period_rows(
    summary: MonitorSummary, periods: pl.DataFrame
) -> tuple[list[str], list[list[str]]]:
    """A header, and the rows."""
    score, like = summary.expected_score, periods["prediction"].abs().max()
    metric = [f"expected {metric_name(score.metric)}"] if score else []
    rows = [
        [
            label,
            f"{count:,}",
            figure(mean, like),  # type: ignore[arg-type]
            *([figure(expected, score.value)] if score else []),
            _percent(impact, 1),
            column or "",
        ]
        for label, count, mean, expected, _, _, impact, column in periods.iter_rows()
    ]
    return [periods.columns[0], "rows", "prediction", *metric, "impact", "most from"], rows
