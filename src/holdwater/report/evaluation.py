"""An evaluation as text."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from holdwater.errors import counted
from holdwater.report.pricing import pricing_text
from holdwater.report.terminal import (
    baseline_text,
    findings_text,
    metric_name,
    score_text,
    verdict_text,
)
from holdwater.report.text import aligned, figure, wrapped
from holdwater.summary import EvaluationSummary, Score
from holdwater.tabular.segment_scores import segment_name

RATES = {"precision": "precision", "recall": "recall", "flagged": "share flagged"}


def evaluation_text(summary: EvaluationSummary) -> str:
    score, promised = summary.test_score, summary.promised
    scored = f"{metric_name(score.metric)} on {counted(score.rows, 'row')}: {score_text(score)}."
    lines = [wrapped(scored), baseline_text(summary.baseline_score, score)]
    if promised is not None and promised.metric == score.metric:
        lines.append(wrapped(f"Its test score was {score_text(promised)}.", "  "))
    lines += [verdict_text(summary.findings), *findings_text(summary.findings)]
    lines += pricing_text(summary.pricing)
    if summary.segments is not None:
        lines += _segment_tables(summary.segments, score)
    if gaps := gap_sentences(summary):
        lines += ["", "The largest gaps, with 95% intervals:"]
        lines += [wrapped(each, "  ", "    ") for each in gaps]
    return "\n".join(lines)


def named_segments(segments: pl.DataFrame) -> tuple[str, list[tuple[str, dict[str, Any]]]]:
    """The columns' names as a heading, and each segment's name and figures."""
    by = segments.columns[: segments.columns.index("rows")]
    rows = segments.iter_rows(named=True)
    return ", ".join(by), [(segment_name([row[name] for name in by]), row) for row in rows]


def _segment_tables(segments: pl.DataFrame, score: Score) -> Iterator[str]:
    heading, named = named_segments(segments)
    rows = [
        [name, f"{row['rows']:,}", *(figure(row[x], score.value) for x in ("score", "low", "high"))]
        for name, row in named
    ]
    yield from ("", aligned([heading, "rows", metric_name(score.metric), "low", "high"], rows))
    if rates := [rate for rate in RATES if f"{rate}_low" in segments.columns]:
        rows = [[name, *(_rate_text(row, rate) for rate in rates)] for name, row in named]
        yield from ("", aligned([heading, *rates], rows))


def _rate_text(row: dict[str, Any], rate: str) -> str:
    if row[rate] is None:
        return ""
    return f"{row[rate]:.0%} ({100 * row[f'{rate}_low']:.0f} to {100 * row[f'{rate}_high']:.0f})"


def gap_sentences(summary: EvaluationSummary) -> list[str]:
    score, sentences = summary.test_score, []
    for measure, *sizes, highest, lowest in () if summary.gaps is None else summary.gaps.rows():
        is_rate = measure in RATES
        gap, low, high = (f"{100 * x:z.0f}" if is_rate else figure(x, score.value) for x in sizes)
        sentences.append(
            f"{RATES.get(measure, metric_name(score.metric))}: {gap}{' points' * is_rate} ({low} "
            f"to {high}) higher for [{highest}] than for [{lowest}]"
            + ("." if sizes[1] > 0 else ", which could be chance.")
        )
    return sentences
