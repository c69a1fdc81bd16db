"""`compare` with candidates that are already fitted: alone, or beside others that are trained."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from holdwater.checks.catalog import run_checks
from holdwater.checks.stages import HoldoutStage
from holdwater.errors import HoldwaterError, counted, listed
from holdwater.findings import Finding, worst_first
from holdwater.io.reading import Table
from holdwater.options.parsing import READ_OPTIONS, RUN_OPTIONS
from holdwater.runs import Call
from holdwater.scoring.comparison import Standings
from holdwater.scoring.decision import Decision
from holdwater.scoring.intervals import Evaluator
from holdwater.scoring.metrics import SCORERS, at_levels, scorer_for
from holdwater.summary import CompareSummary, Contender, SplitSummary
from holdwater.tabular.compare.advice import advise
from holdwater.tabular.compare.ready import Answers, answers_of, ready_candidates
from holdwater.tabular.compare.run import compare_candidates
from holdwater.tabular.evaluate import baseline_of, essentials, scored_of
from holdwater.tabular.fitted import Fitted, TrainedModel
from holdwater.tabular.holdout import score_against_baseline
from holdwater.tabular.task import ARRAY_TARGET, Task, main_table

Finish = Callable[[], list[TrainedModel | None]]
# Any other option is about dividing or reading the rows for training, and so calls for folds.
NEED_NO_FOLDS = {"candidates", "target", "metric", "threshold", "trusted", "report"}
FEWEST_UNSEEN = 20


def compare_any(data: Any, given: Mapping[str, Any]) -> tuple[CompareSummary, Finish]:
    """The summary, and a function that gives each candidate as a model."""
    entries, ready, notes = ready_candidates(given.get("candidates", ()), given.get("trusted", ()))
    if not ready:
        summary, finish = compare_candidates(data, given, {})
        return replace(summary, notes=(*summary.notes, *notes)), finish
    models = {name: each for name, each in ready.items() if isinstance(each, Fitted)}
    candidates = [value if name is None else (name, value) for name, value in entries]
    asked = {**_shared_settings(models), **given, "candidates": candidates}
    call = Call.of("compare", asked)
    table, target = main_table(data, call.options)
    if target is None:
        raise HoldwaterError("Say which column to predict, with target (--target).")
    answers = [answers_of(name, model, table, target, data) for name, model in ready.items()]
    unseen, findings = _unseen(answers, table)
    undivided = given.keys() <= {*NEED_NO_FOLDS, *READ_OPTIONS, *RUN_OPTIONS}
    if models and undivided and len(ready) == len(entries) and target == _first(models).target.name:
        summary = _on_all_rows(_first(models), answers, unseen, table, call)
        trained: Finish = lambda: [None] * len(entries)  # noqa: E731
    else:
        fresh = replace(table, frame=table.frame.filter(unseen))
        predictors = {each.name: partial(_of_task, each, unseen, call) for each in answers}
        summary, trained = compare_candidates(fresh, asked | {"target": target}, predictors)

    def finish_all() -> list[TrainedModel | None]:
        pairs = zip(summary.table, trained(), strict=True)
        own = {name: TrainedModel(fitted, None) for name, fitted in models.items()}
        return [own.get(each.candidate, model) for each, model in pairs]

    return call.timed(_credited(summary, models, findings)), finish_all


def _first(models: Mapping[str, Fitted]) -> Fitted:
    return next(iter(models.values()))


def _shared_settings(models: Mapping[str, Fitted]) -> dict[str, Any]:
    """What the models were fitted for stands in for the options that are not given."""
    if not models:
        return {}
    target, metric = _first(models).target, _first(models).summary.metric
    # One that was given its target as an array does not know the column's name.
    targets = {each.target.name for each in models.values()} - {ARRAY_TARGET} or {ARRAY_TARGET}
    if len(targets) > 1:
        raise HoldwaterError(f"The models predict different columns: {listed(sorted(targets))}.")
    settings: dict[str, Any] = {"target": targets.pop(), "task": target.task}
    if target.labels and target.task == "binary":
        settings["positive"] = target.labels.values[target.positive]
    return settings | ({"metric": metric} if metric in SCORERS else {})


def _unseen(answers: list[Answers], table: Table) -> tuple[np.ndarray, list[Finding]]:
    """The rows that no candidate trained on, since any other would flatter it."""
    seen = {each.name: each.seen for each in answers if each.seen is not None and each.seen.any()}
    unseen = ~np.any([np.zeros(table.frame.height, dtype=bool), *seen.values()], axis=0)
    if not seen:
        return unseen, []
    shared, rows = int((~unseen).sum()), len(unseen)
    said = f"{listed(seen)} trained on {shared:,} of the {counted(rows, 'row')} of {table.name}"
    if rows - shared < max(FEWEST_UNSEEN, 0.01 * rows):
        raise HoldwaterError(
            f"{said}, so any score would flatter it. Compare on rows that no model has seen."
        )
    remedy = f"They are left out for every candidate, and the other {rows - shared:,} are compared."
    evidence = {"shared": shared, "rows": rows}
    return unseen, [Finding("seen-rows", "note", f"{said}.", remedy, evidence={**evidence})]


def _of_task(answers: Answers, unseen: np.ndarray, call: Call, task: Task) -> np.ndarray:
    assert task.target is not None
    if task.position.max() >= unseen.sum():
        raise HoldwaterError(
            "A fitted model is compared on one table. Give test as a share or date."
        )
    return answers.shown(task.target, task.scorer, call.options.threshold)[unseen][task.position]


def _on_all_rows(
    fitted: Fitted, answers: list[Answers], unseen: np.ndarray, table: Table, call: Call
) -> CompareSummary:
    """The rows' classes, weights, groups and times are as the first model reads them."""
    target, threshold = fitted.target, call.options.threshold
    scorer = scorer_for(call.options.metric, target.task, "weight" in fitted.roles)
    scorer = at_levels(scorer, fitted.stack.quantiles)
    batch = next(each.batch for each in answers if each.batch)
    labelled, usable = essentials(fitted, batch)
    predicted = [each.shown(target, scorer, threshold) for each in answers]
    usable &= unseen & ~np.any([np.isnan(each[:, 0]) for each in predicted], axis=0)
    if not usable.any():
        raise HoldwaterError(f"No row has both a {target.name!r} and every model's prediction.")
    scored, predicted = scored_of(labelled.filter(usable)), [each[usable] for each in predicted]
    evaluator = Evaluator(scorer, scored.target, scored.weight, scored.rule.units())
    shown = [Decision(threshold or 0.5).shown_to(scorer, each) for each in predicted]
    standings = Standings.of(evaluator, [evaluator.jackknife(each) for each in shown])
    contenders = []
    for at, each in enumerate(answers):
        score, (gap, low, high) = standings.score(at), standings.behind(at)
        figures = (score.value, score.low, score.high, gap, low, high)
        contenders.append(Contender(each.name, *figures, tied=low <= 0, verified=False))
    best, count = standings.best, int(usable.sum())
    baseline = baseline_of(fitted, batch.inputs)[usable]
    scores = score_against_baseline(evaluator, predicted[best], shown[best], baseline)
    holdout = HoldoutStage(units=evaluator.units, truth=scored.target, classes=target.classes)
    checks, lost = run_checks(holdout) + run_checks(scores), int(unseen.sum()) - count
    notes = [f"Left out {counted(lost, 'row')} with no label, prediction or weight."] * bool(lost)
    described = f"Each model is scored as it is, on the same {counted(count, 'row')}."
    return CompareSummary(
        source=table.name,
        rows=count,
        task=target.task,
        target=target.name,
        metric=scorer.name,
        greater_is_better=scorer.greater_is_better,
        split=SplitSummary("none", (), {"train": 0, "test": count}, 0, 0, "these rows", described),
        table=tuple(contenders),
        best=best,
        tied=tuple(at for at, each in enumerate(contenders) if each.tied),
        test_score=standings.unflattered(),
        baseline_score=scores.baseline,
        advice="",
        regressions=(None,) * len(answers),
        findings=worst_first(checks.findings),
        checked=checks.codes,
        notes=(*table.notes, *notes),
        provenance=call.provenance(table.name, [scored.target, *predicted]),
    )


def _credited(
    summary: CompareSummary, models: Mapping[str, Fitted], findings: list[Finding]
) -> CompareSummary:
    """Unlike any other prediction from elsewhere, a model's can be checked for rows seen."""
    table = tuple(replace(e, verified=e.verified or e.candidate in models) for e in summary.table)
    # Under a metric of labels, decisions stood in for the probabilities.
    decided = summary.metric not in SCORERS or SCORERS[summary.metric].needs == "labels"
    kept = [each for each in summary.findings if not (decided and each.code == "poor-calibration")]
    return replace(
        summary,
        table=table,
        advice=advise(table, summary.regressions, summary.best),
        findings=worst_first([*kept, *findings]),
        checked=(*summary.checked, *["seen-rows"] * bool(models)),
    )
