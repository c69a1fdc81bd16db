"""The reports of `fit` and `audit`."""

from holdwater.errors import counted
from holdwater.explain.details import Details, Effect, Learning
from holdwater.report.html import common, quality
from holdwater.report.html.axes import number_axis, time_axis
from holdwater.report.html.blocks import (
    Block,
    Notes,
    Page,
    Plot,
    Range,
    Ranges,
    Section,
    Tile,
)
from holdwater.report.html.common import between, percent
from holdwater.report.terminal import gain_text, metric_name
from holdwater.report.text import figure
from holdwater.summary import AuditSummary, FitSummary, Score

MOST_RANKED = 20
TASKS = {"regression": "regression", "binary": "two classes", "multiclass": "several classes"}


def _facts(summary: FitSummary | AuditSummary) -> str:
    size = f"{counted(summary.rows, 'row')} · {counted(len(summary.columns), 'column')}"
    return f"{summary.source} · {size} · {TASKS[summary.task]}"


def fit_page(summary: FitSummary, details: Details) -> Page:
    rows = f"{details.rows:,} {details.basis} rows"
    lead = f"On {rows}, which the model had no part in."
    if details.basis != "test":
        lead = (
            f"On {rows}, predicted out of fold. They chose the model, so they flatter it a little."
        )
    blocks: list[Block | None] = []
    if details.residuals:
        blocks = quality.regression_blocks(details.residuals, details, summary.target)
    elif details.confusion:
        blocks = quality.classification_blocks(details.confusion, details)
    labels = details.confusion.labels if details.confusion else ()
    return Page(
        kind="Model",
        title=f"Predicting {summary.target}",
        facts=_facts(summary) + (f", {labels[1]} being positive" if len(labels) == 2 else ""),
        question=f"How well does it predict {summary.split.question}? {summary.split.description}",
        verdict=summary.verdict,
        reason=common.reason(summary.findings, summary.checked),
        tiles=_tiles(summary, details),
        picture=_against_baseline(summary, *_scores(summary, details)),
        steps=_steps(summary, details),
        sections=[
            common.split_section(summary.split, details.fold_times),
            common.findings_section(summary.findings, summary.checked),
            _candidates(summary, details),
            Section("Predictions", lead, blocks),
            *([quality.errors_section(details.errors)] if details.errors else []),
            _influence(summary, details),
            _left_out(details),
            common.notes_section(summary.notes, summary.columns),
        ],
        provenance=summary.provenance,
    )


def _scores(summary: FitSummary, details: Details) -> tuple[Score, Score | None]:
    """The model's and the baseline's: in validation, if there was no test."""
    if summary.test_score:
        return summary.test_score, summary.baseline_score
    count = details.rows
    scores = {
        entry.candidate: Score(
            summary.metric, entry.validation, entry.low, entry.high, count, "rows", count
        )
        for entry in summary.leaderboard
    }
    return scores[summary.winner], scores.get("baseline")


def _tiles(summary: FitSummary, details: Details) -> list[Tile]:
    (score, baseline), metric = _scores(summary, details), metric_name(summary.metric)
    where = "on unseen rows" if summary.test_score else "in validation (no test set)"
    tiles = [common.score_tile(f"{metric} {where}", score)]
    if baseline:
        said = "for giving every row the same answer"
        tiles.append(Tile(f"{metric} of the baseline", figure(baseline.value), said))
    if errors := details.residuals:
        detail = (
            f"Half of the predictions are this close to the actual {summary.target}, and nine in "
            f"ten are within {figure(errors.ninth_decile)}. The baseline's: "
            f"±{figure(errors.baseline_median)}."
        )
        tiles.append(Tile("Typical error", f"±{figure(errors.median)}", detail))
    if confusion := details.confusion:
        detail = (
            f"Always naming the commonest class gets {percent(confusion.baseline_accuracy, 1)}."
        )
        tiles.append(Tile("Rows classed correctly", percent(confusion.accuracy, 1), detail))
    return tiles


def _against_baseline(summary: FitSummary, score: Score, baseline: Score | None) -> Ranges:
    rows = common.score_range("This model", score, "strong")
    rows += common.score_range("Baseline", baseline, "grey")
    if (claim := summary.random_claim) is not None:
        rows.append(
            Range("A random split's claim", [figure(claim)], None, hollow=claim, tone="grey")
        )
    caption = (
        f"{common.direction(summary.metric, summary.greater_is_better)}. Bars are 95% intervals"
        + ("; the model's is the range to expect in the next period." if score.next_period else ".")
    )
    return Ranges("Against the baseline", caption, (), rows)


def _steps(summary: FitSummary, details: Details) -> list[str]:
    steps = common.remedies(summary.findings)
    if summary.test_score is None:
        steps.append("Score it on new labelled rows with evaluate before you quote a figure.")
    elif summary.verdict == "holds":
        steps.append(f"Use it on {summary.split.question}, and run evaluate as labels arrive.")
    if worst := quality.worst_segment(details.errors):
        steps.append(f"Take care {worst}.")
    if details.learning:
        steps.append(_more_rows(details.learning, summary, brief=True))
    return steps[:4]


def _more_rows(learning: Learning, summary: FitSummary, brief: bool = False) -> str:
    gain, like = learning.gain, learning.curve.y[-1]
    advice = "More rows would likely help" if gain.low > 0 else "More rows may not help"
    change = f"{'improved' if gain.value >= 0 else 'worsened'} {metric_name(summary.metric)}"
    said = f"{advice}: the last doubling {change} by {figure(abs(gain.value), like)}"
    if brief:
        return f"{said}." if gain.low > 0 else f"{advice}: the last doubling made no clear gain."
    ends = (gain.low, gain.high) if gain.value >= 0 else (-gain.high, -gain.low)
    return f"{said} ({between(*ends, like)})."


def _candidates(summary: FitSummary, details: Details) -> Section:
    entries, metric = summary.leaderboard, metric_name(summary.metric)
    lead = f"Scored by {common.direction(summary.metric, summary.greater_is_better)}."
    if summary.stack_gain:
        lead += f" {gain_text(summary.stack_gain, entries[0].validation)}"
    caption = (
        "A filled dot is the validation score, with its 95% interval; a hollow one is the score on "
        "training rows. A wide gap means that the candidate memorises."
    )
    used = sum(kind != "ignored" for kind in summary.columns.values())
    blocks: list[Block | None] = [
        common.leaderboard(entries, summary.winner, "baseline", caption),
        common.stack_diagram(entries, summary.winner, "baseline", counted(used, "column")),
    ]
    if learning := details.learning:
        curve = learning.curve
        x = number_axis(curve.x, 0, title=f"Rows that {curve.name} trained on")
        y = number_axis(curve.y, curve.low, curve.high, title=f"Validation {metric}")
        said = _more_rows(learning, summary)
        blocks.append(Plot("Learning curve", said, x, y, quality.banded(curve)))
    return Section("Candidates", lead, blocks)


def _influence(summary: FitSummary, details: Details) -> Section:
    ranked, metric = details.importance[:MOST_RANKED], metric_name(summary.metric)
    if not ranked:
        return Section("", "", [])
    rows = [
        Range(
            each.name,
            [figure(each.value, ranked[0].value)],
            each.value,
            each.low,
            each.high,
            tone="main" if each.low > 0 else "grey",
        )
        for each in ranked
    ]
    caption = (
        f"How much {metric} worsens when a column is shuffled, on {ranked[0].rows:,} "
        f"{details.basis} rows. The 95% intervals hold for all columns at once; grey ones include "
        "zero. Columns that stand in for each other share their credit."
    )
    if len(details.importance) > len(ranked):
        caption += f" These are the top {len(ranked)}."
    importance = Ranges("Importance", caption, ["Column", "Loss"], rows, 0, size="full")
    lead = (
        "What the model relies on, which need not be what causes the outcome. A curve shows the "
        "mean prediction when every row is given the same value."
    )
    curves = [_effect(each, details, summary.target) for each in details.effects]
    return Section("Columns that matter", lead, [importance, *curves])


def _effect(effect: Effect, details: Details, target: str) -> Block:
    curve, chance = effect.curve, effect.label is not None
    what = f"Chance that {target} is {effect.label}" if chance else f"Predicted {target}"
    # One scale for all, so that a small effect looks small.
    y = number_axis(*(each.curve.y for each in details.effects), title=what, percent=chance)
    if effect.levels:
        rows = [
            Range(level, [percent(value, 1) if chance else figure(value, curve.y[0])], value)
            for level, value in zip(effect.levels, curve.y, strict=True)
        ]
        return Ranges(curve.name, f"{what}, for the commonest levels.", (), rows, scale=y)
    return Plot(curve.name, "", time_axis(curve.x, dated=curve.dated), y, quality.banded(curve))


def _left_out(details: Details) -> Section:
    items = [f"{name.capitalize()}: {why}." for name, why in details.left_out]
    lead = (
        "These need rows that the model has not seen, so they are made during fit when it is given "
        "report=. Afterwards, importance(rows) takes new labelled rows."
    )
    block = Notes("", "", items, size="full") if items else None
    return Section("Left out of this report", lead, [block])


def audit_page(summary: AuditSummary) -> Page:
    kinds = {"leak": "inflate a score", "doubt": "may mislead", "note": "handled, or expected"}
    tiles = [
        Tile(f"{kind.capitalize()}s", str(sum(f.severity == kind for f in summary.findings)), said)
        for kind, said in kinds.items()
    ]
    steps = common.remedies(summary.findings) or ["Run fit with the same options."]
    return Page(
        kind="Audit",
        title=f"Audit for predicting {summary.target}",
        facts=_facts(summary),
        question=f"Would a score hold for {summary.split.question}? No model was trained.",
        verdict=summary.verdict,
        reason=common.reason(summary.findings, summary.checked),
        tiles=tiles,
        picture=None,
        steps=steps,
        sections=[
            common.findings_section(summary.findings, summary.checked),
            common.split_section(summary.split),
            common.notes_section(summary.notes, summary.columns),
        ],
        provenance=summary.provenance,
    )
