"""From new rows, a batch at a time, to predictions."""

from collections import Counter
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass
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
from holdwater.schema.cells import FEW_ROWS
from holdwater.schema.levels import level_keys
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


def predicted_batches(
    fitted: Fitted, data: Any, read: ReadOptions, candidate: str | None = None
) -> Iterator[Batch]:
    """`data` may also be a generator of tables."""
    unseen: Counter[str] = Counter()
    said, remarks, blank = list[str](), Remarks(), 0
    tables = data if isinstance(data, Generator) else read_batches(data, read)
    for table in with_evidence(tables, fitted.schema):
        typed = fitted.input_schema.apply(table)
        inputs = fitted.layout.inputs(typed.frame)
        predicted = _predict(fitted, inputs, candidate)
        unseen.update(fitted.layout.unseen(inputs))
        said += table.notes
        remarks += typed.remarks + _respellings(fitted, typed.frame)
        blank += int(np.isnan(predicted[:, 0]).sum())
        yield Batch(table, typed.frame, inputs, predicted)
    said += remarks.notes[:MOST_NOTES]
    if unseen:
        counts = ", ".join(f"{name!r} in {counted(n, 'row')}" for name, n in unseen.most_common(8))
        said.append(f"Levels unseen in training: {counts}.")
    if blank:
        said.append(
            f"No prediction for {counted(blank, 'row')}: a value that the formula needs is "
            "missing or out of its range, or is a level unseen in training."
        )
    tell(said)


def _respellings(fitted: Fitted, typed: pl.DataFrame) -> Remarks:
    """Levels such as 'YORK' that are taken for one of training's, such as 'York'."""
    said = []
    for name, levels in fitted.layout.categories.items():
        cells = typed[name] if typed.height <= FEW_ROWS else typed[name].unique()
        if other := [cell for cell in cells.to_list() if cell not in levels.known]:
            keys = level_keys(pl.Series(other), fitted.schema[name].case_sensitive)
            if any(key in levels.by_key for key in keys):
                said.append(
                    f"Some levels of {name!r} differ from those of training only in case, "
                    "spacing or the like, and are read as the same."
                )
    return Remarks(tuple(said))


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
    conformal, objective = fitted.stack.conformal, fitted.stack.objective
    if conformal is None:
        raise HoldwaterError("Intervals are for regression. For classes, use the probabilities.")
    centre = objective.working(batch.predicted)
    half = conformal.half_width(batch.inputs, centre, level) if len(centre) else 0
    low, high = objective.natural(centre - half)[:, 0], objective.natural(centre + half)[:, 0]
    low = np.minimum(np.maximum(low, conformal.least), batch.predicted[:, 0])
    return pl.DataFrame({"low": low, "high": high}, nan_to_null=True)


def prediction_frames(
    fitted: Fitted, data: Any, given: Mapping[str, Any]
) -> Iterator[pl.DataFrame]:
    level = share("level", given["level"]) if "level" in given else None
    for batch in predicted_batches(fitted, data, read_options(given), given.get("candidate")):
        yield _prediction_frame(fitted, batch, names(given.get("keep")), given.get("name"), level)


def _prediction_frame(
    fitted: Fitted, batch: Batch, keep: Sequence[str], name: str | None, level: float | None
) -> pl.DataFrame:
    """The kept columns as written, the prediction, then probabilities or bounds."""
    target, values = fitted.target, decided(fitted, batch.predicted)
    if target.labels:
        kind = pl.Series(target.labels.values).dtype
        columns = [pl.Series(name or "prediction", values.tolist(), dtype=kind)]
    else:
        columns = [pl.Series(name or "prediction", values, nan_to_null=True)]
    if level is not None or (name is None and not target.labels):
        usual = level is None and fitted.stack.conformal is not None
        if not usual or len(fitted.stack.conformal.ratios) >= 9:  # type: ignore[union-attr]
            columns += bounds(fitted, batch, level or USUAL_LEVEL).get_columns()
    elif name is None and target.labels:
        chances = zip(target.labels.values, target.by_class(batch.predicted).T, strict=True)
        columns += [pl.Series(f"p_{label}", each, nan_to_null=True) for label, each in chances]
    kept = list(dict.fromkeys(listed_columns(keep, batch.table)))
    if clash := set(kept) & {column.name for column in columns}:
        raise HoldwaterError(f"The output already has a column {clash.pop()!r}. Set another name.")
    return pl.DataFrame([*(batch.table.frame[each] for each in kept), *columns])
