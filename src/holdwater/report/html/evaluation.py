"""The report of `evaluate`."""

from typing import Any

from holdwater.errors import counted
from holdwater.report.evaluation import RATES, gap_sentences, named_segments
from holdwater.report.html import common
from holdwater.report.html.axes import number_axis
from holdwater.report.html.blocks import Block, Notes, Page, Range, Ranges, Section
from holdwater.report.html.pricing import with_pricing
from holdwater.report.terminal import metric_name
from holdwater.report.text import figure
from holdwater.summary import EvaluationSummary

MOST_SEGMENTS = 40


def evaluation_page(summary: EvaluationSummary) -> Page:
    score, metric = summary.test_score, metric_name(summary.test_score.metric)
    tiles = [common.score_tile(f"{metric} on these rows", score)]
    rows = common.score_range("These rows", score, "strong")
    if summary.promised and summary.promised.metric == score.metric:
        tiles.append(common.score_tile(f"{metric} when it was fitted", summary.promised))
        rows += common.score_range("When it was fitted", summary.promised)
    rows += common.score_range("The baseline", summary.baseline_score, "grey")
    page = Page(
        kind="Evaluation",
        title=f"Predicting {summary.target}",
        facts=f"{summary.source} · {counted(summary.rows, 'row')}",
        question="Does the model's score hold on these rows?",
        verdict=summary.verdict,
        reason=common.reason(summary.findings, summary.checked),
        tiles=tiles,
        picture=Ranges("Against the promise", f"{metric}. Bars are 95% intervals.", (), rows),
        steps=common.remedies(summary.findings) or ["Evaluate again as more labels arrive."],
        sections=[
            common.findings_section(summary.findings, summary.checked),
            *_segments(summary),
            common.notes_section(summary.notes, {}),
        ],
        provenance=summary.provenance,
    )
    return with_pricing(page, summary.pricing)


def _segments(summary: EvaluationSummary) -> list[Section]:
    if (segments := summary.segments) is None:
        return []
    heading, named = named_segments(segments.sort("rows", descending=True, maintain_order=True))
    largest, score = named[:MOST_SEGMENTS], summary.test_score
    rows = [
        Range(
            name,
            [f"{row['rows']:,}", figure(row["score"], score.value)],
            *(row[part] for part in ("score", "low", "high")),
        )
        for name, row in largest
    ]
    header = [heading, "Rows", metric_name(score.metric)]
    caption = "The largest segments first. The line is the score on all rows."
    blocks: list[Block] = [Ranges("", caption, header, rows, score.value, size="full")]
    blocks += [_rates(rate, largest) for rate in RATES if f"{rate}_low" in segments.columns]
    if gaps := gap_sentences(summary):
        blocks.append(Notes("The largest gaps", "With 95% intervals.", gaps))
    return [Section(f"By {heading}", "", blocks)]


def _rates(rate: str, segments: list[tuple[str, dict[str, Any]]]) -> Ranges:
    rows = [
        Range(name, [common.percent(share)], share, row[f"{rate}_low"], row[f"{rate}_high"])
        for name, row in segments
        if (share := row[rate]) is not None
    ]
    return Ranges(RATES[rate].capitalize(), "", (), rows, scale=number_axis(0, 1, percent=True))
