"""The report of a forecast against what happened."""

from holdwater.errors import counted
from holdwater.report.forecast import bias_text, worst_rows
from holdwater.report.html import common
from holdwater.report.html.blocks import Page, Ranges, Section, TableBlock, Tile
from holdwater.report.html.common import percent
from holdwater.report.html.series import levels_section
from holdwater.report.terminal import metric_name
from holdwater.series.summary import ActualsSummary

MOST_LISTED = 20


def actuals_page(summary: ActualsSummary) -> Page:
    score, metric = summary.test_score, metric_name(summary.test_score.metric)
    rows = common.score_range("These values", score, "strong")
    rows += common.score_range("The backtest", summary.promised)
    rows += common.score_range("Seasonal naive", summary.baseline_score, "grey")
    header = ["Series", "Actual", "Forecast", "Scaled error", "Inside the interval"]
    worst = TableBlock("", "", header, worst_rows(summary, MOST_LISTED), size="full")
    lead = "Actual and forecast are sums. A scaled error of 1 is seasonal naive's over the history."
    return Page(
        kind="Evaluation",
        title=f"Forecasting {summary.target}",
        facts=f"{summary.source} · {counted(summary.rows, 'value')} · "
        + " to ".join(summary.period),
        question="How did the forecast do against what happened?",
        verdict=summary.verdict,
        reason=common.reason(summary.findings, summary.checked),
        tiles=[
            common.score_tile(f"{metric} on these values", score),
            Tile("Bias", bias_text(summary.bias), "Of the actual values, in total."),
            Tile(
                "Inside the interval",
                percent(summary.coverage),
                f"{percent(summary.level)} was asked for.",
            ),
        ],
        picture=Ranges("Against the promise", f"{metric}. Bars are 95% intervals.", (), rows),
        steps=common.remedies(summary.findings) or ["Forecast again from the newer history."],
        sections=[
            common.findings_section(summary.findings, summary.checked),
            Section("The worst series", lead, [worst]),
            levels_section(summary.levels, score.metric, "On these values."),
            common.notes_section(summary.notes, {}),
        ],
        provenance=summary.provenance,
    )
