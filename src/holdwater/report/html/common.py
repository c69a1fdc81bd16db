"""The parts that every kind of report shares."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

import numpy as np

from holdwater.errors import counted
from holdwater.findings import Finding, verdict_of
from holdwater.report.html.axes import Axis, time_axis
from holdwater.report.html.blocks import (
    Diagram,
    Findings,
    Lane,
    Lanes,
    Node,
    Notes,
    Range,
    Ranges,
    Section,
    TableBlock,
    Tile,
)
from holdwater.report.terminal import metric_name, range_name
from holdwater.report.text import figure
from holdwater.summary import Entry, Score, SplitSummary

MOST_NAMES = 60
MOST_LANES = 10
MOST_FINDINGS = 50
ROLES = {"train": "trained on", "valid": "validated on", "test": "test", "unused": "unused"}


def percent(share: float, places: int = 0) -> str:
    return f"{share:.{places}%}" if np.isfinite(share) else ""


def between(low: float | None, high: float | None, like: float | None = None) -> str:
    ends = figure(low, like), figure(high, like)
    return " to ".join(ends) if all(ends) else ""


def direction(metric: str, greater_is_better: bool) -> str:
    return f"{metric_name(metric)}; {'higher' if greater_is_better else 'lower'} is better"


def score_tile(label: str, score: Score) -> Tile:
    basis = counted(score.rows, "row")
    if score.unit != "rows":
        basis += f" in {score.units:,} {score.unit}"
    interval = between(score.low, score.high, score.value) or "unknown"
    return Tile(
        label,
        figure(score.value) or "undefined",
        f"{range_name(score).capitalize()} {interval}, from {basis}",
    )


def score_range(label: str, score: Score | None, tone: str = "main") -> list[Range]:
    if score is None:
        return []
    return [Range(label, [figure(score.value)], score.value, score.low, score.high, tone=tone)]


def reason(findings: Sequence[Finding], checked: Sequence[str]) -> str:
    """Why the verdict is what it is."""
    if verdict_of(findings) == "holds":
        noted = f", with {counted(len(findings), 'note')}" if findings else ""
        return f"{counted(len(checked), 'check')} of the data and the score passed{noted}."
    more = sum(each.severity != "note" for each in findings) - 1
    return findings[0].message + (f" See also {counted(more, 'further finding')}." if more else "")


def remedies(findings: Sequence[Finding]) -> list[str]:
    return list(dict.fromkeys(each.remedy for each in findings if each.severity != "note"))[:3]


def findings_section(findings: Sequence[Finding], checked: Sequence[str]) -> Section:
    found = {each.code for each in findings}
    passed = [code for code in checked if code not in found]
    lead = (
        "A leak inflates the score, a doubt may make it mislead, and a note was handled or is "
        "expected."
        if findings
        else "No check found anything."
    )
    if len(findings) > MOST_FINDINGS:
        lead += f" These are the worst {MOST_FINDINGS} of {len(findings):,}."
    block = Findings("", "", findings[:MOST_FINDINGS], passed, size="full")
    return Section("Findings", lead, [block])


def split_section(split: SplitSummary, fold_times: np.ndarray | None = None) -> Section:
    how = {
        "none": "The rows were not divided.",
        "random": "Rows were divided at random.",
        "time": "Every scored row is later than the rows trained on.",
        "group": "No group is on both sides of any split.",
        "time+group": "Every scored row is later than the rows trained on, and of another group.",
    }[split.kind]
    lead = f"{how} {split.description}"
    if split.outer_folds:
        lead += " Each of those folds repeats all training and choosing without its test rows."
    axis, lanes = _timeline(split, fold_times) if split.periods else _shares(split)
    roles = {role for lane in lanes for *_, role in lane.spans}
    counts = {} if split.outer_folds else split.rows
    legend = {
        role: label + (f": {counted(counts[role], 'row')}" if counts.get(role) else "")
        for role, label in ROLES.items()
        if role in roles
    }
    periods = (f"{name.capitalize()}: {a} to {b}." for name, (a, b) in split.periods.items())
    caption = " ".join(periods) or "Widths are to scale; the order of the rows is not."
    picture = Lanes("", caption, axis, lanes, legend, size="full")
    return Section("The split", lead, [picture, _trials_table(split)])


def _trials_table(split: SplitSummary) -> TableBlock | None:
    if not split.trials:
        return None
    rows = [
        [
            each.held_out,
            *(figure(x, each.random_score) for x in (each.random_score, each.score)),
            f"{each.loss_ratio - 1:.0%} more" if each.loss_ratio > 1 else "no clear rise",
        ]
        for each in split.trials
    ]
    caption = (
        f"A quick model's {metric_name(split.trials[0].metric)} on random rows, and on rows held "
        "out in each other way that the table offers."
    )
    header = ["Held out", "On random rows", "On those", "Error"]
    return TableBlock("Attempts to break the score", caption, header, rows, size="full")


def _moment(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return (datetime.fromisoformat(text) - datetime(1970, 1, 1)) / timedelta(microseconds=1)


def _timeline(split: SplitSummary, fold_times: np.ndarray | None) -> tuple[Axis, list[Lane]]:
    spans = [(_moment(start), _moment(end), role) for role, (start, end) in split.periods.items()]
    folds = np.empty((0, 4)) if fold_times is None or len(fold_times) < 2 else fold_times
    role = "test" if split.outer_folds else "valid"
    lanes = [
        Lane(f"Fold {at}", [(start, end, "train"), (first, last, role)])
        for at, (start, end, first, last) in enumerate(folds, 1)
    ]
    dated = split.periods["train"][0][1:].count("-") == 2
    axis = time_axis([span[:2] for span in spans], dated=dated)
    return axis, [Lane("All rows", spans), *lanes[-MOST_LANES:]]


def _shares(split: SplitSummary) -> tuple[Axis, list[Lane]]:
    ends = np.cumsum([0, *split.rows.values()])
    spans = [(a, b, role) for a, b, role in zip(ends, ends[1:], split.rows, strict=False) if b > a]
    folds, role = (split.outer_folds, "test") if split.outer_folds else (split.folds, "valid")
    cuts = np.linspace(0, split.rows["train"], folds + 1)
    lanes = [
        Lane(f"Fold {at + 1}", [(0, cuts[-1], "train"), (cuts[at], cuts[at + 1], role)])
        for at in range(min(folds, MOST_LANES) if folds > 1 else 0)
    ]
    whole = [] if split.outer_folds else [Lane("All rows", spans)]
    return Axis(0, ends[-1], ()), [*whole, *lanes]


def leaderboard(entries: Sequence[Entry], winner: str, rival: str, caption: str) -> Ranges:
    """`rival` is the baseline, which may be too far behind to share the scale."""
    like = entries[0].validation
    trained = any(entry.train is not None for entry in entries)
    rows = [
        Range(
            entry.label,
            [
                *[figure(entry.train, like)] * trained,
                figure(entry.validation, like),
                f"{entry.seconds:.1f}" if entry.seconds else "",
            ],
            entry.validation,
            entry.low,
            entry.high,
            entry.train,
            tone="strong" if entry.candidate == winner else "grey",
            scaled=entry.candidate != rival or len(entries) < 3,
        )
        for entry in entries
    ]
    header = ["Candidate", *["Train"] * trained, "Validation", "Seconds"]
    return Ranges("Leaderboard", caption, header, rows, size="full")


def stack_diagram(entries: Sequence[Entry], winner: str, rival: str, source: str) -> Diagram | None:
    """What feeds the winner. A candidate of no weight in the blend is left out."""
    last = max(entry.layer for entry in entries if entry.candidate != "blend")
    below = [entry for entry in entries if entry.layer < last and entry.candidate != rival]
    layers = [
        [Node(entry.candidate) for entry in below if entry.layer == depth]
        for depth in sorted({entry.layer for entry in below})
    ]
    weighted = [entry for entry in entries if entry.weight and entry.candidate != winner]
    weighted.sort(key=lambda entry: -(entry.weight or 0))
    layers.append([Node(e.candidate, f"weight {e.weight:.2f}", e.weight) for e in weighted])
    every = [[Node(source)], *filter(None, layers), [Node(winner, "predicts")]]
    caption = "Each layer learns from the out-of-fold predictions of the one before." * bool(below)
    size = "half" if len(every) < 4 else "full"
    return (
        Diagram("What makes the prediction", caption, every, size=size) if len(every) > 2 else None
    )


def columns_table(columns: Mapping[str, str]) -> TableBlock | None:
    rows = []
    for kind, count in Counter(columns.values()).most_common():
        names = [name for name in columns if columns[name] == kind][:MOST_NAMES]
        rest = f" and {count - len(names):,} more" if count > len(names) else ""
        rows.append([f"{kind} ({count:,})", ", ".join(names) + rest])
    return TableBlock("Columns", "", (), rows) if rows else None


def notes_section(notes: Sequence[str], columns: Mapping[str, str]) -> Section:
    said = Notes("Notes", "", notes[:MOST_FINDINGS]) if notes else None
    return Section("Data and notes", "", [columns_table(columns), said])
