"""A comparison as text, and its candidates side by side as text, Markdown or LaTeX."""

import re
from collections.abc import Sequence

from holdwater.errors import HoldwaterError, counted, did_you_mean
from holdwater.messages import printable
from holdwater.report.regression import errors_text, measures_text, model_text
from holdwater.report.terminal import (
    findings_text,
    metric_name,
    question_text,
    score_text,
    verdict_text,
)
from holdwater.report.text import aligned, figure, wrapped
from holdwater.summary import CompareSummary, Regression, comparability_notes

Rows = list[list[str]]
LATEX_WORDS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "²": r"\textsuperscript{2}",
}


def comparison_text(facts: CompareSummary) -> str:
    metric, like = metric_name(facts.metric), facts.table[facts.best].score
    rows = []
    for at, each in enumerate(facts.table):
        gap, low, high = (
            figure(x, like) for x in (each.difference, each.difference_low, each.difference_high)
        )
        behind = (
            ["best", ""] if at == facts.best else [gap, f"{low} to {high}" if gap else "skipped"]
        )
        rows.append(
            [
                each.label,
                figure(each.score, like),
                *behind,
                "tied" * (each.tied and at != facts.best),
            ]
        )
    verdict = verdict_text(facts.findings, facts.checked)
    return "\n".join(
        [
            wrapped(
                f"{facts.source}: {counted(facts.rows, 'row')}. {facts.target}, scored by {metric}."
            ),
            question_text(facts.split),
            "",
            aligned(["candidate", metric, "worse by", "95% interval", ""], rows),
            "",
            wrapped(facts.advice),
            wrapped(f"{metric} to expect of the best: {score_text(facts.test_score)}. {verdict}"),
            *findings_text(facts.findings),
        ]
    )


def regression_summary(facts: CompareSummary, style: str) -> str:
    writers = {"text": _text, "markdown": _markdown, "latex": _latex}
    if str(style).lower() not in writers:
        raise HoldwaterError(f"No summary style {style!r}. {did_you_mean(style, writers)}")
    header = ["", *(f"({at})" for at in range(1, len(facts.table) + 1))]
    return writers[style.lower()](
        header, _terms(facts.regressions), _measures(facts), _legend(facts)
    )


def _terms(regressions: Sequence[Regression | None]) -> Rows:
    tables = [{term.term: term for term in each.terms} if each else {} for each in regressions]
    rows = []
    for name in dict.fromkeys(name for table in tables for name in table):
        terms = [table.get(name) for table in tables]
        rows.append([name, *("" if t is None else figure(t.estimate) or "aliased" for t in terms)])
        rows.append(["", *(f"({figure(t.std_error)})" if t and t.std_error else "" for t in terms)])
    return rows


def _measures(facts: CompareSummary) -> Rows:
    shown = [measures_text(each, facts.regressions) if each else {} for each in facts.regressions]
    rows = [[title, *(each.get(title, "") for each in shown)] for title in max(shown, key=len)]
    return [
        *rows,
        [f"Held-out {metric_name(facts.metric)}", *(figure(c.score) for c in facts.table)],
    ]


def _legend(facts: CompareSummary) -> list[str]:
    fitted, lines = [each for each in facts.regressions if each], []
    # What holds for every formula is said once.
    common = (
        [s for s in model_text(fitted[0]) if all(s in model_text(f) for f in fitted)]
        if fitted
        else []
    )
    for at, (each, regression) in enumerate(zip(facts.table, facts.regressions, strict=True), 1):
        name = regression.formula if regression else each.label
        said = [*model_text(regression), *regression.notes] if regression else []
        own = " ".join(line for line in said if line not in common)
        lines.append(f"({at}) {name}" + f". {own}" * bool(own))
    if fitted:
        lines += [
            f"{' or '.join(dict.fromkeys(map(errors_text, fitted)))} in parentheses.",
            *common,
        ]
    lines += comparability_notes(fitted)
    if references := {
        f"{n} = {level}": 0 for each in fitted for n, level in each.references.items()
    }:
        lines.append(f"Reference levels: {'; '.join(references)}.")
    return [*lines, facts.advice]


def _text(header: list[str], terms: Rows, measures: Rows, legend: list[str]) -> str:
    table = aligned(header, [*terms, [""] * len(header), *measures])
    return "\n".join([table, "", *(wrapped(line, hanging="    ") for line in legend)])


def _markdown(header: list[str], terms: Rows, measures: Rows, legend: list[str]) -> str:
    def escaped(text: str) -> str:
        text = printable(text).replace("&", "&amp;").replace("<", "&lt;")
        # An underscore inside a word is never emphasis.
        return re.sub(r"[\\`*\[\]|$]|~(?!\s)|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)

    lines = ["| " + " | ".join(map(escaped, row)) + " |" for row in (header, *terms, *measures)]
    lines.insert(1, "| --- |" + " ---: |" * (len(header) - 1))
    return "\n".join([*lines, "", *(f"- {escaped(line)}" for line in legend)])


def _latex(header: list[str], terms: Rows, measures: Rows, legend: list[str]) -> str:
    def escaped(text: str) -> str:
        return "".join(
            LATEX_WORDS.get(c, "\\" + c if c in "&%$#_{}" else c) for c in printable(text)
        )

    lines = [r"\begin{tabular}{l" + "r" * (len(header) - 1) + "}", r"\hline"]
    for block in ([header], terms, measures):
        lines += [*(" & ".join(map(escaped, row)) + r" \\" for row in block), r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", *(f"\n{escaped(line)}" for line in legend)])
