"""`monitor`: rows without labels, against what a model's file remembers of its training rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from holdwater.checks.catalog import run_checks
from holdwater.engine.threads import one_blas_thread
from holdwater.errors import HoldwaterError
from holdwater.findings import worst_first
from holdwater.io.column_names import find_column, match_columns
from holdwater.io.reading import ReadOptions, Table, read_batches
from holdwater.monitoring.checks import MONITORING, MonitorStage
from holdwater.monitoring.movement import Movement
from holdwater.monitoring.reference import Reference, headline
from holdwater.monitoring.summary import MonitorSummary
from holdwater.runs import Call
from holdwater.schema.target import read_weights
from holdwater.scoring.metrics import Scorer
from holdwater.tabular.fitted import Fitted
from holdwater.tabular.new_rows import NewRows
from holdwater.tabular.predict import predicted_batches
from holdwater.tabular.segments import segments_of

SAMPLE_ROWS = 50_000
SAMPLE_CELLS = 5_000_000
MOST_PERIODS = 100
BLIND_SPOT = (
    "The estimate assumes that each column still bears on {target!r} as it did in training. Only "
    "labels can show a change in that."
)


def monitor(fitted: Fitted, scorer: Scorer | None, data: Any, call: Call) -> MonitorSummary:
    """`scorer` is None for a saved model whose metric was the user's own code."""
    most = int(np.clip(SAMPLE_CELLS // (len(fitted.layout.names) + 1), 2_000, SAMPLE_ROWS))
    table, count = _sampled(data, call.options.read, most)
    rows, reference = _new_rows(fitted, scorer, table, count), fitted.reference
    with one_blas_thread():
        stage, (by, periods) = rows.compared(), _periods(rows, table, call.given.get("by"))
        compared = {label: part.compared(len(periods)) for label, part in periods.items()}
    checks = run_checks(replace(stage, by=by, parts=compared), MONITORING)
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
        provenance=call.provenance(table.name, [rows.batch.predicted]),
    )


def _sampled(data: Any, read: ReadOptions, most: int) -> tuple[Table, int]:
    """An even sample of at most `most` rows, and the count of them all."""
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
    weight, name = np.ones(table.frame.height), fitted.roles.get("weight")
    if name and match_columns([name], table.frame.columns, table.name):
        weight = read_weights(fitted.schema.select([name]).apply(table).frame[name])
    return NewRows(fitted, scorer, batch, weight, count / table.frame.height)


def _periods(rows: NewRows, table: Table, by: str | None) -> tuple[str | None, dict[str, NewRows]]:
    """Unless `by` names a column, the model's own clock, if the rows have it."""
    clock, names = rows.fitted.roles.get("time", ""), table.frame.columns
    if by is None and not match_columns([clock], names, table.name):
        return None, {}
    name = find_column(clock if by is None else by, names, table.name)
    labels, members = segments_of(table.frame.select(name), rows.fitted.schema, MOST_PERIODS)
    shown = ("(empty)" if label is None else str(label) for label in labels.to_series())
    return name, {label: rows.take(each) for label, each in zip(shown, members, strict=True)}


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
        mean = pl.Series(headline(rows.batch.predicted), nan_to_null=True).mean()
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
