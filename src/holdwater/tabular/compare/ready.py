"""Candidates that are already fitted, and are scored as they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from holdwater.checks.catalog import run_checks
from holdwater.checks.split.shared_rows import row_hashes
from holdwater.checks.stages import HoldoutStage, Overlap
from holdwater.ensemble.stack import Stack
from holdwater.errors import HoldwaterError, listed
from holdwater.io.column_names import find_column
from holdwater.io.reading import ReadOptions, Table
from holdwater.messages import tell
from holdwater.persistence import model_file
from holdwater.schema.schema import infer_schema
from holdwater.schema.target import Target
from holdwater.scoring.metrics import Scorer
from holdwater.tabular.fitted import Fitted
from holdwater.tabular.predict import Batch, predicted_batches

SAVED = "model:"


@dataclass(frozen=True, eq=False)
class Answers:
    """A ready candidate's predictions of every row of a table."""

    name: str
    # A column of values, or of probabilities for each of `labels`.
    predicted: np.ndarray
    labels: Sequence[object] = ()
    # The position in `labels` of the class that it decides on.
    decided: np.ndarray | None = None
    # Of a Holdwater model: its batch, and the rows that it trained on.
    batch: Batch | None = None
    seen: np.ndarray | None = None
    stack: Stack | None = None

    def shown(self, target: Target, scorer: Scorer, threshold: float | None) -> np.ndarray:
        """As the metric reads them, for the classes of `target`. A model keeps its threshold."""
        if bool(self.labels) != bool(target.labels):
            kinds = ["numbers", "classes"][:: -1 if self.labels else 1]
            raise HoldwaterError(f"{self.name!r} predicts {kinds[0]}, not {kinds[1]}. Set task.")
        if self.stack and self.batch:
            return self.stack.shown_to(scorer, self.batch.inputs, self.predicted)
        if target.labels is None:
            return self.predicted
        own = self.predicted
        if scorer.needs == "labels" and threshold is None and self.decided is not None:
            own = np.where(np.isnan(own), np.nan, np.eye(len(self.labels))[self.decided])
        codes = target.labels.encode(pl.Series([str(label) for label in self.labels]))
        if set(codes) != set(range(target.classes)):
            raise HoldwaterError(
                f"{self.name!r} predicts the classes {listed(self.labels, 10)}, but here they are "
                f"{listed(target.labels.values, 10)}."
            )
        ordered = own[:, np.argsort(codes)]
        return ordered[:, [target.positive]] if target.task == "binary" else ordered


def ready_candidates(
    candidates: Any, trusted: Sequence[Any]
) -> tuple[list[tuple[Any, Any]], dict[str, Any], list[str]]:
    """Each candidate as a name, or None, and a value; the ready ones by name; and notes.

    A ready one's value gives way to a placeholder. A fitted scikit-learn estimator is ready if it
    is frozen or stands beside a Holdwater model, and is otherwise trained afresh like any other.
    """
    many = candidates if isinstance(candidates, list | tuple) else [candidates]
    entries = (
        list(candidates.items()) if isinstance(candidates, Mapping) else list(map(_named, many))
    )
    models = [_model(value, trusted) for _, value in entries]
    ready: dict[str, Any] = {}
    notes = []
    for at, ((name, value), model) in enumerate(zip(entries, models, strict=True)):
        if model is None and not _is_fitted(value):
            continue
        kind = value if isinstance(value, str) else "model" if model else type(value).__name__
        if model is None and not any(models) and kind != "FrozenEstimator":
            notes.append(
                f"{name or kind} is already fitted, but a fresh copy was trained on each fold. To "
                "score it as it is, wrap it in sklearn.frozen.FrozenEstimator."
            )
            continue
        if name is None:
            name = kind if isinstance(value, str) and kind not in ready else f"{kind} {at + 1}"
        own = getattr(getattr(value, "model_", None), "fitted", None)
        ready[str(name)], entries[at] = model or own or value, (str(name), f"{SAVED}{name}")
    return entries, ready, notes


def answers_of(name: str, model: Any, table: Table, target: str, data: Any) -> Answers:
    """`data` is the table as the user gave it."""
    if not isinstance(model, Fitted):
        return _estimators_answers(name, model, table, target, data)
    (batch,) = predicted_batches(
        model, table, ReadOptions(), say=lambda notes: tell(f"{name}: {each}" for each in notes)
    )
    truth, known = model.target.read(_with_target_named(table, target, model.target.name))
    seen = known & model.seen.holds(row_hashes(batch.inputs, truth))
    overlap = Overlap(int(seen.sum()), int(known.sum()), model.seen.chance)
    seen &= bool(run_checks(HoldoutStage(seen=overlap)).findings)
    if (labels := model.target.labels) is None:
        return Answers(name, batch.predicted, batch=batch, seen=seen, stack=model.stack)
    decided = model.stack.decision.labels(batch.predicted)
    if model.target.task == "binary" and not model.target.positive:
        decided = 1 - decided
    return Answers(
        name, model.target.by_class(batch.predicted), labels.values, decided, batch, seen
    )


def _with_target_named(table: Table, target: str, name: str) -> Table:
    return replace(table, frame=table.frame[target].alias(name).to_frame())


def _named(entry: Any) -> tuple[Any, Any]:
    is_pair = isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[0], str)
    return entry if is_pair else (None, entry)


def _model(value: Any, trusted: Sequence[Any]) -> Fitted | None:
    if isinstance(value, str) and value.startswith(SAVED):
        fitted = model_file.load(path := value.removeprefix(SAVED), trusted)
        if not isinstance(fitted, Fitted):
            raise HoldwaterError(f"{Path(path).name} is a forecast model. Use evaluate.")
        return fitted
    return own if isinstance(own := getattr(value, "fitted", None), Fitted) else None


def _is_fitted(value: Any) -> bool:
    if isinstance(value, type) or not hasattr(value, "fit"):
        return False
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(value)
    except (AttributeError, TypeError, ValueError):
        return False
    return True


def _estimators_answers(name: str, estimator: Any, table: Table, target: str, data: Any) -> Answers:
    import pandas as pd

    names, wanted = table.frame.columns, getattr(estimator, "feature_names_in_", None)
    columns = [each for each in names if each != target] if wanted is None else list(wanted)
    if isinstance(data, pd.DataFrame) and set(columns) <= set(data.columns):
        rows = data[columns]
    else:
        own = {column: table.frame[find_column(column, names, table.name)] for column in columns}
        typed = infer_schema(replace(table, frame=pl.DataFrame(own)))[1].frame
        rows = pd.DataFrame({column: typed[column].to_numpy() for column in columns})
        rows = rows.where(rows.notna(), np.nan)
    rows = rows.to_numpy() if wanted is None else rows
    try:
        said = np.asarray(estimator.predict(rows)).reshape(len(rows))
        if not (labels := np.asarray(getattr(estimator, "classes_", ())).tolist()):
            return Answers(name, said.astype(float)[:, None])
        hits = said[:, None] == np.array(labels)
        chances = estimator.predict_proba(rows) if hasattr(estimator, "predict_proba") else hits
    except Exception as error:
        raise HoldwaterError(
            f"{name!r} could not predict these rows as it is ({error}). Give the table as the "
            "pandas frame that it takes, or its predictions as a 'column:NAME' candidate."
        ) from error
    return Answers(name, np.asarray(chances, dtype=float), labels, hits.argmax(axis=1))
