"""`evaluate`: a saved model's score on new labelled rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from holdwater.checks.catalog import run_checks
from holdwater.checks.columns.drift import moved_columns
from holdwater.checks.dataset import column_values
from holdwater.checks.scores.censored_target import count_bounds
from holdwater.checks.split.shared_rows import row_hashes
from holdwater.checks.stages import (
    HoldoutStage,
    Overlap,
    ScoreStage,
)
from holdwater.checks.structure.calendar import dates_in
from holdwater.ensemble.stack import BASELINE_NAME
from holdwater.errors import HoldwaterError, counted
from holdwater.explain.histogram import binnable_values
from holdwater.features.inputs import Inputs
from holdwater.findings import worst_first
from holdwater.io.column_names import find_column, match_columns
from holdwater.io.table import listed_columns
from holdwater.options.parsing import names
from holdwater.runs import Call
from holdwater.schema.levels import level_keys
from holdwater.schema.target import check_scorable, read_weights
from holdwater.scoring.decision import Prices
from holdwater.scoring.intervals import Evaluator
from holdwater.scoring.metrics import Scorer
from holdwater.splitting.rule import Rule
from holdwater.summary import EvaluationSummary, Pricing
from holdwater.tabular.choose_split import DATE_PARTS
from holdwater.tabular.fitted import Fitted
from holdwater.tabular.holdout import score_against_baseline
from holdwater.tabular.predict import Batch, predicted_batches
from holdwater.tabular.pricing import pricing_of
from holdwater.tabular.segment_scores import Measure, rates, score_segments
from holdwater.tabular.segments import segments_of

MOST_SEGMENTS = 1_000


@dataclass(frozen=True, eq=False)
class Scored:
    """The few numbers per row that scoring needs; the rows themselves are not kept."""

    target: np.ndarray
    weight: np.ndarray | None
    rule: Rule


def evaluate(fitted: Fitted, scorer: Scorer, data: Any, call: Call) -> EvaluationSummary:
    parts, rows, bounds, by = [], 0, 0, names(call.given.get("by"))
    cells: list[pl.DataFrame] = []
    trained = {name: each.histogram for name, each in fitted.reference.columns.items()}
    counts = {name: np.zeros_like(each.counts) for name, each in trained.items()}
    for batch in predicted_batches(fitted, data, call.options.read):
        part, usable = essentials(fitted, batch)
        truth = part["truth"].to_numpy()
        check_scorable(
            scorer.name, truth[usable], rows + np.flatnonzero(usable), fitted.target.name
        )
        part = part.with_columns(seen=fitted.seen.holds(row_hashes(batch.inputs, truth)))
        part = part.with_columns(
            shown=pl.Series(fitted.stack.shown_to(scorer, batch.inputs, batch.predicted)),
            baseline=pl.Series(baseline_of(fitted, batch.inputs)),
        )
        values = binnable_values(batch.typed, fitted.layout, batch.inputs)
        for name, histogram in trained.items():
            counts[name] += histogram.count(values[name])
        parts.append(part.filter(usable))
        rows += len(usable)
        written = batch.table.frame
        if by:
            chosen = dict.fromkeys(listed_columns(by, batch.table))
            cells.append(written.select(list(chosen)).filter(usable))
        bounds += count_bounds(
            written[find_column(fitted.target.name, written.columns, batch.table.name)]
        )
    table = pl.concat(parts)
    if not table.height:
        raise HoldwaterError(f"No row has a {fitted.target.name!r} to score against. Use predict.")
    unusable = (
        f"Left out {counted(rows - table.height, 'row')} with no label, prediction or weight."
    )
    scored, predicted = scored_of(table), table["predicted"].to_numpy()
    shown, baseline = table["shown"].to_numpy(), table["baseline"].to_numpy()
    evaluator = Evaluator(scorer, scored.target, scored.weight, scored.rule.units())
    scores = score_against_baseline(evaluator, predicted, shown, baseline)
    holdout = HoldoutStage(
        units=evaluator.units,
        truth=scored.target,
        classes=fitted.target.classes,
        moved=moved_columns(fitted.layout, trained, counts),
        censored=None if fitted.target.labels else bounds,
        expected=fitted.summary.split.kind != "random",
        seen=_overlap(table["seen"].to_numpy(), fitted, scored, shown, scores),
    )
    checks = run_checks(replace(scores, promised=fitted.summary.test_score)) + run_checks(holdout)
    segments, gaps = None, None
    if by:
        segments, gaps = _segments(
            fitted, pl.concat(cells), scored, Measure(scorer, shown), predicted
        )
    return EvaluationSummary(
        source=batch.table.name,
        rows=table.height,
        target=fitted.target.name,
        test_score=scores.score,
        baseline_score=scores.baseline,
        promised=fitted.summary.test_score,
        segments=segments,
        gaps=gaps,
        pricing=_pricing(fitted, call.options.cost, evaluator, predicted),
        findings=worst_first(checks.findings),
        checked=checks.codes,
        notes=(unusable,) * (table.height < rows),
        provenance=call.provenance(batch.table.name, [scored.target, predicted]),
    )


def _overlap(
    seen: np.ndarray, fitted: Fitted, scored: Scored, shown: np.ndarray, scores: ScoreStage
) -> Overlap:
    overlap = Overlap(int(seen.sum()), len(seen), fitted.seen.chance)
    if seen.all() or not seen.any():
        return overlap
    weight = None if scored.weight is None else scored.weight[~seen]
    without = scores.scorer(scored.target[~seen], shown[~seen], weight)
    worse = scores.scorer.sign * (scores.score.value - without)
    return replace(overlap, flattery=worse / max(scores.size_of(scores.score), 1e-300))


def baseline_of(fitted: Fitted, inputs: Inputs) -> np.ndarray:
    return fitted.stack.predict(inputs.without_columns(), BASELINE_NAME)


def essentials(fitted: Fitted, batch: Batch) -> tuple[pl.DataFrame, np.ndarray]:
    table = batch.table
    if not match_columns([fitted.target.name], table.frame.columns, table.name):
        raise HoldwaterError(
            f"No column {fitted.target.name!r} in {table.name} to score against. For rows "
            "without labels, use predict."
        )
    truth, usable = fitted.target.read(table)
    columns = {"truth": pl.Series(truth), "predicted": pl.Series(batch.predicted)}
    usable = usable & ~np.isnan(batch.predicted[:, 0])
    present = match_columns(fitted.roles.values(), table.frame.columns, table.name)
    typed = fitted.schema.select(present).apply(table).frame
    for role, name in fitted.roles.items():
        if name in present:
            columns[role] = typed[name]
    if {"year", "month"} <= set(columns):
        columns["time"] = pl.Series(dates_in([columns[r] for r in DATE_PARTS if r in columns]))
    if "weight" in columns:
        usable &= read_weights(columns["weight"]) > 0
    if "group" in columns:
        columns["group"] = level_keys(
            columns["group"], fitted.schema[fitted.roles["group"]].case_sensitive
        ).hash()
    return pl.DataFrame(columns), usable


def scored_of(table: pl.DataFrame) -> Scored:
    time = column_values(table["time"]) if "time" in table.columns else None
    if time is not None:
        time = None if np.isnan(time).all() else np.nan_to_num(time, nan=np.nanmin(time))
    weight, group = (
        table[n].to_numpy() if n in table.columns else None for n in ("weight", "group")
    )
    return Scored(table["truth"].to_numpy(), weight, Rule(table.height, time=time, group=group))


def _pricing(
    fitted: Fitted, prices: Prices | None, evaluator: Evaluator, predicted: np.ndarray
) -> Pricing | None:
    decision = fitted.stack.decision
    if (prices := prices or decision.prices) is None:
        return None
    if not fitted.stack.objective.is_binary:
        raise HoldwaterError("cost applies to a target with two classes.")
    return pricing_of(prices, decision.threshold, evaluator, decision.labels(predicted))


def _segments(
    fitted: Fitted, cells: pl.DataFrame, scored: Scored, score: Measure, predicted: np.ndarray
) -> tuple[pl.DataFrame, pl.DataFrame]:
    decision, classes = fitted.stack.decision, fitted.target.classes
    measures = {"score": score}
    if classes:
        measures |= rates(scored.target, decision.labels(predicted), classes)
    return score_segments(*segments_of(cells, fitted.schema, MOST_SEGMENTS), scored, measures)
