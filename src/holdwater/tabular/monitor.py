"""`monitor`: rows without labels, against what a model's file remembers of its training rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from holdwater.checks.catalog import run_checks
from holdwater.engine.threads import one_blas_thread
from holdwater.errors import HoldwaterError
from holdwater.findings import Finding, worst_first
from holdwater.io.column_names import find_column, match_columns
from holdwater.io.reading import ReadOptions, Table, read_batches
from holdwater.monitoring.checks import FAULTS, MONITORING, MonitorStage
from holdwater.monitoring.expectation import ErrorModel, Unlabelled
from holdwater.monitoring.histogram import column_values
from holdwater.monitoring.movement import RISK, Movement, movement, movements
from holdwater.monitoring.reference import Reference, headline
from holdwater.monitoring.summary import MonitorSummary
from holdwater.runs import Call
from holdwater.schema.target import read_weights
from holdwater.scoring.metrics import Scorer
from holdwater.summary import Score
from holdwater.tabular.fitted import Fitted
from holdwater.tabular.predict import predicted_batches
from holdwater.tabular.segments import segments_of

SAMPLE_ROWS = 50_000
SAMPLE_CELLS = 5_000_000
MOST_PERIODS = 100
BLIND_SPOT = (
    "The estimate assumes that each column still bears on {target!r} as it did in training. It "
    "cannot see a change in that, nor the harm of wrong values: only labels show those."
)


@dataclass(frozen=True, eq=False)
class NewRows:
    fitted: Fitted
    scorer: Scorer | None
    values: Mapping[str, np.ndarray]
    unlabelled: Unlabelled
    # How many of the table's rows each of these stands for.
    thinning: float

    def __len__(self) -> int:
        return len(self.unlabelled.predicted)

    @property
    def rows(self) -> int:
        return round(len(self) * self.thinning)

    def take(self, rows: np.ndarray) -> "NewRows":
        values = {name: each[rows] for name, each in self.values.items()}
        return replace(self, values=values, unlabelled=self.unlabelled.take(rows))

    def compared(self, looks: int = 1) -> MonitorStage:
        reference, summary = self.fitted.remembered, self.fitted.summary
        found, predicted = movements(reference, self.values, looks), self.unlabelled.predicted
        usual = reference.predictions
        return MonitorStage(
            rows=len(self),
            columns=dict(sorted(found.items(), key=lambda pair: -pair[1].impact)),
            predictions=movement(usual, headline(predicted), RISK / looks) if usual else None,
            expected=self._expected_score(reference),
            promised=summary.test_score,
            baseline=summary.baseline_score,
            greater_is_better=summary.greater_is_better,
        )

    def _expected_score(self, reference: Reference) -> Score | None:
        stack, summary, scorer = self.fitted.stack, self.fitted.summary, self.scorer
        errors = reference.errors or (ErrorModel() if stack.objective.is_classification else None)
        rows = self.unlabelled
        known = ~np.isnan(rows.predicted[:, 0]) & (True if rows.weight is None else rows.weight > 0)
        if errors is None or scorer is None or not known.any():
            return None
        value, spread = errors.expected(
            rows.take(np.flatnonzero(known)), stack.objective, scorer, stack.decision
        )
        if np.isnan(value):
            return None
        # Three doubts add up: the luck of these labels, that of the rows which the model was
        # scored on, and how far the estimate has strayed from those.
        own = summary.test_score or summary.winning_entry
        start = errors.scores[0] if errors.scores else summary.winning_entry.validation
        margin = np.linalg.norm([2 * spread, (own.high - own.low) / 2, (value - start) / 2])
        low, high = np.clip([value - margin, value + margin], *scorer.bounds).tolist()
        return Score(scorer.name, value, low, high, self.rows, "rows", self.rows)


def monitor(fitted: Fitted, scorer: Scorer | None, data: Any, call: Call) -> MonitorSummary:
    """`scorer` is None for a saved model whose metric was the user's own code."""
    wanted = [*fitted.layout.names, *fitted.roles.values(), call.given.get("by") or ""]
    table, count = _sampled(data, call.options.read, wanted)
    rows, reference = _new_rows(fitted, scorer, table, count), fitted.remembered
    with one_blas_thread():
        stage, (by, periods) = rows.compared(), _periods(rows, table, call.given.get("by"))
        compared = {label: part.compared(len(periods)) for label, part in periods.items()}
    whole = run_checks(stage, MONITORING).findings
    parts = {label: _further_faults(each, whole) for label, each in compared.items()}
    checks = run_checks(replace(stage, by=by, parts=parts), MONITORING)
    return MonitorSummary(
        source=table.name,
        rows=count,
        target=fitted.target.name,
        test_score=fitted.summary.test_score,
        baseline_score=fitted.summary.baseline_score,
        expected_score=stage.expected,
        blind_spot=BLIND_SPOT.format(target=fitted.target.name),
        columns=_column_table(stage.columns),
        periods=_period_table(by, periods, compared) if by else None,
        findings=worst_first(checks.findings),
        checked=tuple(code for code in checks.codes if reference.links or code != "broken-link"),
        notes=tuple(_notes(rows, reference)),
        provenance=call.provenance(table.name, [rows.unlabelled.predicted]),
    )


def _sampled(data: Any, read: ReadOptions, wanted: list[str]) -> tuple[Table, int]:
    """An even sample of the wanted columns, whose size has a bound, and the count of all rows."""
    most = int(np.clip(SAMPLE_CELLS // len(wanted), 2_000, SAMPLE_ROWS))
    random, keys, count = np.random.default_rng(0), np.empty(0), 0
    kept: Table | None = None
    for table in read_batches(data, read):
        count, frame = count + table.frame.height, table.frame
        keys = np.append(keys, random.random(frame.height))
        if kept is not None:
            frame = pl.concat([kept.frame, frame])
            table = replace(kept, notes=(*kept.notes, *table.notes))
        if len(keys) > most:
            chosen = np.sort(np.argpartition(keys, most)[:most])
            keys, frame = keys[chosen], _copied(frame[chosen])
        kept = replace(table, frame=frame)
    assert kept is not None
    if not count:
        raise HoldwaterError(f"There are no rows in {kept.name}.")
    return kept, count


def _copied(frame: pl.DataFrame) -> pl.DataFrame:
    """Strings picked from a batch would keep all of its text in memory."""
    return pl.DataFrame(
        [
            pl.Series(each.name, each.to_list(), pl.String) if each.dtype == pl.String else each
            for each in frame
        ]
    )


def _new_rows(fitted: Fitted, scorer: Scorer | None, table: Table, count: int) -> NewRows:
    (batch,) = predicted_batches(fitted, table, ReadOptions(), say=lambda notes: None)
    columns = fitted.remembered.columns
    values = {name: column_values(batch.typed, fitted.layout, name) for name in columns}
    bins = {name: columns[name].histogram.bins(values[name]) for name in columns}
    weight, name = None, fitted.roles.get("weight")
    if name and match_columns([name], table.frame.columns, table.name):
        weight = read_weights(fitted.schema.select([name]).apply(table).frame[name])
    unlabelled = Unlabelled(bins, batch.predicted, weight)
    return NewRows(fitted, scorer, values, unlabelled, count / table.frame.height)


def _periods(rows: NewRows, table: Table, by: str | None) -> tuple[str | None, dict[str, NewRows]]:
    """Unless `by` names a column, the model's own clock, if the rows have it."""
    clock, names = rows.fitted.roles.get("time", ""), table.frame.columns
    if by is None and not match_columns([clock], names, table.name):
        return None, {}
    name = find_column(clock if by is None else by, names, table.name)
    labels, members = segments_of(table.frame.select(name), rows.fitted.schema, MOST_PERIODS)
    shown = ("(empty)" if label is None else str(label) for label in labels.to_series())
    return name, {label: rows.take(each) for label, each in zip(shown, members, strict=True)}


def _further_faults(part: MonitorStage, whole: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """Only faults count, since one period or group always has a mix of its own."""
    said = {(f.code, name) for f in whole if f.severity == "doubt" for name in f.columns}
    return tuple(
        each
        for each in run_checks(part, FAULTS).findings
        if each.severity == "doubt" and (each.code, each.columns[0]) not in said
    )


def _column_table(columns: Mapping[str, Movement]) -> pl.DataFrame:
    figures = dict.fromkeys(("moved", "reliance", "impact", "empty"), pl.Float64)
    lines = [
        (
            name,
            max(e.moved, e.change[1]),
            e.reference.reliance,
            e.impact,
            e.empty,
            e.change[0] or None,
        )
        for name, e in columns.items()
    ]
    schema = {"column": pl.String, **figures, "change": pl.String}
    return pl.DataFrame(lines, schema, orient="row").fill_nan(None)


def _period_table(
    by: str, periods: Mapping[str, NewRows], compared: Mapping[str, MonitorStage]
) -> pl.DataFrame:
    lines = []
    for (label, rows), stage in zip(periods.items(), compared.values(), strict=True):
        score, impact = stage.expected, sum(each.impact for each in stage.columns.values())
        mean = pl.Series(headline(rows.unlabelled.predicted), nan_to_null=True).mean()
        scores = (score.value, score.low, score.high) if score else (None, None, None)
        worst = next(iter(stage.columns)) if impact else None
        lines.append((label, rows.rows, mean, *scores, impact, worst))
    figures = dict.fromkeys(("prediction", "expected", "low", "high", "impact"), pl.Float64)
    schema = {"rows": pl.Int64, **figures, "column": pl.String}
    return pl.DataFrame(
        lines, {"period" if by in schema else by: pl.String, **schema}, orient="row"
    )


def _notes(rows: NewRows, reference: Reference) -> list[str]:
    notes = []
    if rows.thinning > 1:
        notes.append(f"Compared a random {len(rows):,} of the {rows.rows:,} rows.")
    if reference.lacks:
        notes.append(
            f"This model's file is of format 1, which does not hold {'; '.join(reference.lacks)}. "
            "Refit the model to have those."
        )
    if rows.scorer is None:
        notes.append(
            f"No score is estimated: a saved model does not hold the code of "
            f"{rows.fitted.summary.metric!r}."
        )
    return notes
