"""The report of `evaluate`."""

from holdwater.errors import counted
from holdwater.report.html import common
from holdwater.report.html.blocks import Page, Range, Ranges, Section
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
    return Page(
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


def _segments(summary: EvaluationSummary) -> list[Section]:
    if (segments := summary.segments) is None:
        return []
    name, score = segments.columns[0], summary.test_score
    largest = segments.sort("rows", descending=True).head(MOST_SEGMENTS)
    rows = [
        Range(
            "(empty)" if row[name] is None else str(row[name]),
            [f"{row['rows']:,}", figure(row["score"], score.value)],
            *(row[part] for part in ("score", "low", "high")),
        )
        for row in largest.iter_rows(named=True)
    ]
    header = [name, "Rows", metric_name(score.metric)]
    caption = "The largest segments first. The line is the score on all rows."
    return [
        Section(f"By {name}", "", [Ranges("", caption, header, rows, score.value, size="full")])
    ]
