"""Table results as text, at 80 columns and without colour."""

from collections.abc import Sequence

from holdwater.errors import counted
from holdwater.findings import Finding, verdict_of
from holdwater.learners.monotone import CANNOT_KEEP
from holdwater.report.text import aligned, figure, wrapped
from holdwater.summary import AuditSummary, FitSummary, Gain, Score, SplitSummary

TASKS = {
    "regression": "Regression on",
    "binary": "Binary classification of",
    "multiclass": "Multiclass classification of",
}
CAPITALS = ("rmse", "rmsle", "mae", "mape", "r2", "auc", "f1", "mcc")
FULL_NAMES = {
    "poisson": "Poisson deviance",
    "gamma": "Gamma deviance",
    "tweedie": "Tweedie deviance",
    "pinball": "Pinball loss",
}
SERIES_CAPITALS = ("mase", "rmsse", "smape", "wape")


def metric_name(metric: str) -> str:
    if metric in FULL_NAMES:
        return FULL_NAMES[metric]
    return metric.upper() if metric in CAPITALS + SERIES_CAPITALS else metric


def range_name(score: Score) -> str:
    return "in the next period, expect" if score.next_period else "95% interval"


def score_text(score: Score) -> str:
    value, low, high = (figure(each, score.value) for each in (score.value, score.low, score.high))
    return f"{value or 'undefined'} ({range_name(score)} {low} to {high})"


def gain_text(gain: Gain, like: float, where: str | None = None) -> str:
    """Without `where`, it is a stack's gain in validation over its best member."""
    judged = "beats" if gain.low > 0 else "trails" if gain.high < 0 else "is level with"
    # Whichever way it goes, the size is a positive number.
    sign = -1 if gain.value < 0 else 1
    value, low, high = (
        figure(each, like)
        for each in (abs(gain.value), *sorted([sign * gain.low, sign * gain.high]))
    )
    rival = gain.rival if where else f"{gain.rival}, its best member"
    said = f"{where or 'In validation'} {gain.candidate} {judged} {rival}"
    return f"{said}: {'worse' if sign < 0 else 'better'} by {value} ({low} to {high})."


def verdict_text(findings: Sequence[Finding], checked: Sequence[str] = ()) -> str:
    verdict = verdict_of(findings)
    if verdict == "holds":
        return (
            f"It holds water: {counted(len(checked), 'check')} passed."
            if checked
            else "It holds water."
        )
    return "It is doubtful." if verdict == "doubtful" else "It leaks: the score is inflated."


def findings_text(findings: Sequence[Finding]) -> list[str]:
    return [
        wrapped(f"{each.severity} [{each.code}] {each.message} {each.remedy}", "  ", "    ")
        for each in findings
    ]


def question_text(split: SplitSummary) -> str:
    return wrapped(f"Question: how well does it predict {split.question}? {split.description}")


def trials_text(split: SplitSummary) -> list[str]:
    if not split.trials:
        return []
    lines = [f"Trials with a quick model, by {metric_name(split.trials[0].metric)}:"]
    for each in split.trials:
        ours, theirs = (figure(x, each.random_score) for x in (each.random_score, each.score))
        said = f"{theirs or 'undefined'} on {each.held_out}, against {ours} on random rows."
        lines.append(wrapped(said, "  ", "    "))
    return lines


def _opening(summary: FitSummary | AuditSummary) -> str:
    size = f"{counted(summary.rows, 'row')}, {counted(len(summary.columns), 'column')}"
    return f"{summary.source}: {size}. {TASKS[summary.task]} {summary.target}"


def baseline_text(baseline: Score, score: Score) -> str:
    value = figure(baseline.value, score.value) or "undefined"
    return f"  The baseline scores {value}, with one answer for every row."


def summary_text(summary: FitSummary) -> str:
    metric = metric_name(summary.metric)
    lines = [wrapped(f"{_opening(summary)}, scored by {metric}."), question_text(summary.split)]
    lines += ["", _leaderboard(summary), ""]
    if unsuited := [name for name, why in summary.skipped.items() if why.startswith(CANNOT_KEEP)]:
        lines.append(wrapped(f"Left out, to keep the effects monotone: {', '.join(unsuited)}."))
    if summary.stack_gain:
        lines.append(wrapped(gain_text(summary.stack_gain, summary.leaderboard[0].validation)))
    if (score := summary.test_score) is None:
        lines.append("No test score: validation chose the model, so flatters it.")
    else:
        lines.append(wrapped(f"{metric} on unseen rows: {score_text(score)}."))
        if summary.baseline_score:
            lines.append(baseline_text(summary.baseline_score, score))
    if summary.random_claim is not None:
        lines.append(f"  A random split would have claimed about {figure(summary.random_claim)}.")
    lines += trials_text(summary.split)
    lines += [verdict_text(summary.findings, summary.checked), *findings_text(summary.findings)]
    return "\n".join(lines)


def _leaderboard(summary: FitSummary) -> str:
    entries = summary.leaderboard
    like = entries[0].validation
    layered = any(entry.candidate != "blend" and entry.layer > 1 for entry in entries)
    rows = [
        [
            entry.label,
            *[str(entry.layer)] * layered,
            figure(entry.train, like),
            figure(entry.validation, like),
            f"{entry.weight:.2f}" if entry.weight else "",
        ]
        for entry in entries
    ]
    return aligned(["candidate", *["layer"] * layered, "train", "validation", "weight"], rows)


def audit_text(summary: AuditSummary) -> str:
    verdict = verdict_text(summary.findings, summary.checked)
    lines = [wrapped(f"{_opening(summary)}."), question_text(summary.split), ""]
    lines += [*trials_text(summary.split), verdict]
    lines += findings_text(summary.findings)
    return "\n".join([*lines, wrapped(f"Checked: {', '.join(summary.checked)}.")])


def split_text(split: SplitSummary) -> str:
    rows = [
        [name, f"{count:,}", *split.periods.get(name, ("", ""))]
        for name, count in split.rows.items()
    ]
    ends = ["from", "to"] if split.periods else ["", ""]
    return "\n".join([question_text(split), "", aligned(["set", "rows", *ends], rows)])
