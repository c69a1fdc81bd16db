"""From new rows, a batch at a time, to predictions."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from holdwater.engine.runner import Runner
from holdwater.engine.threads import all_cores, one_blas_thread
from holdwater.errors import HoldwaterError, counted
from holdwater.features.inputs import Inputs
from holdwater.io.reading import ReadOptions, Table, read_batches
from holdwater.io.table import listed_columns
from holdwater.messages import tell
from holdwater.options.parsing import names, read_options, share
from holdwater.options.reference import USUAL_LEVEL
from holdwater.schema.batches import with_evidence
from holdwater.schema.remarks import Remarks
from holdwater.tabular.fitted import Fitted
from holdwater.tabular.holdout import predict_in_parallel

MOST_NOTES = 20


@dataclass(frozen=True, eq=False)
class Batch:
    table: Table
    typed: pl.DataFrame
    inputs: Inputs
    # Probabilities, or values in the target's own units; NaN where a formula has none.
    predicted: np.ndarray

    def take(self, rows: np.ndarray) -> "Batch":
        """Its `table` stays the whole."""
        typed = self.typed[rows] if self.typed.width else self.typed
        return Batch(self.table, typed, self.inputs.take(rows), self.predicted[rows])


@dataclass(eq=False)
class Tally:
    """What there is to say about some predicted rows, added up over their batches."""

    fitted: Fitted
    rows: int = 0
    blank: int = 0
    said: list[str] = field(default_factory=list)
    remarks: Remarks = field(default_factory=Remarks)
    empty: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)

    def add(self, batch: Batch, remarks: Remarks) -> None:
        self.rows += len(batch.predicted)
        self.blank += int(np.isnan(batch.predicted[:, 0]).sum())
        self.said += batch.table.notes
        self.remarks += remarks + _respellings(self.fitted, batch.typed)
        self.empty.update({each.name: n for each in batch.typed if (n := each.null_count())})
        self.unseen.update(self.fitted.layout.unseen(batch.inputs))

    @property
    def notes(self) -> list[str]:
        said = [*self.said, *self.remarks.notes[:MOST_NOTES]]
        said += self.fitted.reference.empty_cells_note(self.empty, self.rows)
        if self.unseen:
            counts = (f"{name!r} in {counted(n, 'row')}" for name, n in self.unseen.most_common(8))
            said.append(f"Levels unseen in training: {', '.join(counts)}.")
        exposure = self.fitted.layout.roles.exposure
        if unexposed := self.empty[exposure or ""]:
            said.append(
                f"No prediction for {counted(unexposed, 'row')} whose exposure {exposure!r} is "
                "missing. For a prediction per unit, set it to 1."
            )
        if self.blank > unexposed:
            said.append(
                f"No prediction for {counted(self.blank - unexposed, 'row')}: a value that the "
                "formula needs is missing or out of its range, or is a level unseen in training."
            )
        return said


def _respellings(fitted: Fitted, typed: pl.DataFrame) -> Remarks:
    """Levels such as 'YORK' that are taken for one of training's, such as 'York'."""
    return Remarks(
        tuple(
            f"Some levels of {name!r} differ from those of training only in case, spacing or the "
            "like, and are read as the same."
            for name, levels in fitted.layout.categories.items()
            if levels.finds_other_spellings(typed[name])
        )
    )


def predicted_batches(
    fitted: Fitted,
    data: Any,
    read: ReadOptions,
    candidate: str | None = None,
    say: Callable[[list[str]], None] = tell,
) -> Iterator[Batch]:
    """`data` may also be a generator of tables. `say` gets the notes after the last batch."""
    tally = Tally(fitted)
    tables = data if isinstance(data, Generator) else read_batches(data, read)
    for table in with_evidence(tables, fitted.schema):
        typed = fitted.input_schema.apply(table)
        batch = predicted_batch(fitted, table, typed.frame, candidate)
        tally.add(batch, typed.remarks)
        yield batch
    say(tally.notes)


def predicted_batch(
    fitted: Fitted, table: Table, typed: pl.DataFrame, candidate: str | None = None
) -> Batch:
    inputs = fitted.layout.inputs(typed)
    return Batch(table, typed, inputs, _predict(fitted, inputs, candidate))


def _predict(fitted: Fitted, inputs: Inputs, candidate: str | None) -> np.ndarray:
    try:
        with one_blas_thread():
            return predict_in_parallel(fitted.stack, inputs, Runner(all_cores()), candidate)
    except HoldwaterError:
        raise
    except Exception as error:
        # A user's estimator can refuse new rows in any way that it likes.
        raise HoldwaterError(f"The model could not predict these rows: {error}") from error


def decided(fitted: Fitted, predicted: np.ndarray) -> np.ndarray:
    """Values, or labels as the user wrote them, with None where there is no prediction."""
    if not fitted.target.classes:
        return predicted[:, 0]
    labels, blank = (
        fitted.target.decode(fitted.stack.decision.labels(predicted)),
        np.isnan(predicted[:, 0]),
    )
    return np.where(blank, None, labels) if blank.any() else labels  # type: ignore[call-overload]


def bounds(fitted: Fitted, batch: Batch, level: float) -> pl.DataFrame:
    low, high = fitted.stack.predict_interval(batch.inputs, batch.predicted, level).T
    return pl.DataFrame({"low": low, "high": high}, nan_to_null=True)


def quantile_columns(fitted: Fitted, batch: Batch, levels: Sequence[float]) -> pl.DataFrame:
    values = fitted.stack.predict_quantiles(batch.inputs, batch.predicted, levels)
    return pl.DataFrame(
        dict(zip((f"q{p}" for p in levels), values.T, strict=True)), nan_to_null=True
    )


def prediction_frames(
    fitted: Fitted, data: Any, given: Mapping[str, Any]
) -> Iterator[pl.DataFrame]:
    level = share("level", given["level"]) if "level" in given else None
    for batch in predicted_batches(fitted, data, read_options(given), given.get("candidate")):
        yield prediction_frame(fitted, batch, names(given.get("keep")), given.get("name"), level)


def _submits_probabilities(fitted: Fitted) -> bool:
    """A threshold that the user set asks for labels, whatever the metric."""
    binary = fitted.stack.objective.is_binary
    return binary and fitted.needs == "probabilities" and "threshold" not in fitted.options


def prediction_frame(
    fitted: Fitted, batch: Batch, keep: Sequence[str], name: str | None, level: float | None
) -> pl.DataFrame:
    """The kept columns as written, the prediction, then probabilities or bounds."""
    target, values = fitted.target, decided(fitted, batch.predicted)
    if name is not None and _submits_probabilities(fitted):
        columns = [pl.Series(name, batch.predicted[:, 0], nan_to_null=True)]
    elif target.labels:
        kind = pl.Series(target.labels.values).dtype
        columns = [pl.Series(name or "prediction", values.tolist(), dtype=kind)]
    else:
        columns = [pl.Series(name or "prediction", values, nan_to_null=True)]
    if level is not None or (name is None and not target.labels):
        usual = level is None and fitted.stack.conformal is not None
        if not usual or fitted.stack.conformal.supports(USUAL_LEVEL):  # type: ignore[union-attr]
            columns += bounds(fitted, batch, level or USUAL_LEVEL).get_columns()
    elif name is None and target.labels:
        chances = zip(target.labels.values, target.by_class(batch.predicted).T, strict=True)
        columns += [pl.Series(f"p_{label}", each, nan_to_null=True) for label, each in chances]
    if name is None and fitted.stack.quantiles:
        columns += quantile_columns(fitted, batch, fitted.stack.quantiles).get_columns()
    kept = list(dict.fromkeys(listed_columns(keep, batch.table)))
    if clash := set(kept) & {column.name for column in columns}:
        raise HoldwaterError(f"The output already has a column {clash.pop()!r}. Set another name.")
    return pl.DataFrame([*(batch.table.frame[each] for each in kept), *columns])
