"""The report of `compare`."""

from collections.abc import Sequence

import numpy as np

from holdwater.errors import counted
from holdwater.findings import verdict_of
from holdwater.report.html import common
from holdwater.report.html.axes import Axis
from holdwater.report.html.blocks import Block, Page, Range, Ranges, Section, Tile
from holdwater.report.html.common import between
from holdwater.report.regression import errors_text, measures_text, model_text
from holdwater.report.terminal import metric_name
from holdwater.report.text import figure
from holdwater.summary import CompareSummary, Regression, Term

MOST_TERMS = 40
MOST_REGRESSIONS = 20


def compare_page(summary: CompareSummary) -> Page:
    metric, best = metric_name(summary.metric), summary.table[summary.best]
    regressions = [
        _coefficients(at, each, summary.regressions)
        for at, each in enumerate(summary.regressions, 1)
        if each
    ]
    lead = (
        "Estimates with 95% intervals. Units differ, so each term is drawn to its own scale. The "
        "dashed line is zero, and grey intervals include it."
    )
    if len(regressions) > MOST_REGRESSIONS:
        lead += f" These are the first {MOST_REGRESSIONS} formulas."
    return Page(
        kind="Comparison",
        title=f"Comparing models of {summary.target}",
        facts=f"{summary.source} · {counted(summary.rows, 'row')} · "
        + counted(len(summary.table), "candidate"),
        question=f"Which best predicts {summary.split.question}? {summary.split.description}",
        verdict=verdict_of(summary.findings),
        reason=common.reason(summary.findings, summary.checked),
        tiles=[
            Tile("Best candidate", f"({summary.best + 1})", best.candidate),
            common.score_tile(f"{metric} to expect of it", summary.test_score),
            *_lead_tile(summary),
        ],
        picture=None,
        steps=[*common.remedies(summary.findings), summary.advice],
        sections=[
            _candidates(summary),
            Section("Coefficients", lead, regressions[:MOST_REGRESSIONS]),
            common.split_section(summary.split),
            common.findings_section(summary.findings, summary.checked),
            common.notes_section(summary.notes, {}),
        ],
        provenance=summary.provenance,
    )


def _lead_tile(summary: CompareSummary) -> list[Tile]:
    rivals = [at for at, each in enumerate(summary.table) if figure(each.difference)]
    if not (rivals := [at for at in rivals if at != summary.best]):
        return []
    at = min(rivals, key=lambda at: summary.table[at].difference)
    rival, like = summary.table[at], summary.table[summary.best].score
    interval = between(rival.difference_low, rival.difference_high, like) or "unknown"
    said = f"95% interval {interval}: {'a tie' if rival.tied else 'more than chance'}"
    return [Tile(f"Lead over ({at + 1}), the next best", figure(rival.difference, like), said)]


def _candidates(summary: CompareSummary) -> Section:
    metric, like = metric_name(summary.metric), summary.table[summary.best].score
    differences, scores = [], []
    for at, each in enumerate(summary.table):
        label = f"({at + 1}) {each.label}"
        tone = "strong" if at == summary.best else "main" if each.tied else "grey"
        gap = figure(each.difference, like) or "skipped"
        cells = ["best", ""] if at == summary.best else [gap, "tied" if each.tied else "worse"]
        gaps = (each.difference, each.difference_low, each.difference_high)
        differences.append(Range(label, cells, *gaps, tone=tone))
        cells = [figure(each.score, like)]
        scores.append(Range(label, cells, each.score, each.low, each.high, tone=tone))
    paired = (
        f"How much worse than the best each one's {metric} is on the same rows, with a 95% "
        "interval. One that reaches zero is tied."
    )
    alone = (
        "These intervals share the luck of the rows, so two may overlap although the paired "
        "difference is clear. The best one's own score is flattered by having been picked."
    )
    blocks: list[Block | None] = [
        Ranges(
            "Paired differences", paired, ["Candidate", "Behind", ""], differences, 0, size="full"
        ),
        Ranges("Scores", alone, ["Candidate", metric], scores, size="full"),
    ]
    lead = (
        f"Scored on held-out rows by {common.direction(summary.metric, summary.greater_is_better)}."
    )
    return Section("Candidates", lead, blocks)


def _coefficients(
    number: int, regression: Regression, among: Sequence[Regression | None]
) -> Ranges:
    measures = "; ".join(map(" ".join, measures_text(regression, among).items()))
    facts = [f"{measures}. {errors_text(regression)}.", *model_text(regression), *regression.notes]
    if references := [f"{name} = {level}" for name, level in regression.references.items()]:
        facts.append(f"Reference levels: {'; '.join(references)}.")
    if len(regression.terms) > MOST_TERMS:
        facts.append(f"These are the first {MOST_TERMS} of {len(regression.terms):,} terms.")
    terms = regression.terms[:MOST_TERMS]
    rows = [_term(term, terms) for term in terms]
    title, header = f"({number}) {regression.formula}", ["Term", "Estimate", "95% interval"]
    return Ranges(title, " ".join(facts), header, rows, 0, scale=Axis(-1, 1, ()), size="full")


def _term(term: Term, terms: Sequence[Term]) -> Range:
    """On a scale of its own, which the levels of one category share."""
    family = [each for each in terms if each.term.split("[")[0] == term.term.split("[")[0]]
    ends = np.array([(each.estimate, each.low, each.high) for each in family], dtype=float)
    reach = np.abs(ends[np.isfinite(ends)]).max(initial=1e-300)
    value, low, high = np.array([term.estimate, term.low, term.high], dtype=float) / reach
    cells = [figure(term.estimate) or "aliased", between(term.low, term.high, term.estimate)]
    return Range(term.term, cells, value, low, high, tone="main" if low * high > 0 else "grey")
