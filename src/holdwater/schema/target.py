"""What is to be predicted: the target, its kind, and the rows that can be used."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError, counted, did_you_mean, listed
from holdwater.io.column_names import find_column
from holdwater.io.table import Table
from holdwater.schema.counts import suited_deviance
from holdwater.schema.levels import MISSING, UNKNOWN, Labels
from holdwater.schema.schema import Column, Schema
from holdwater.stored import Stored

TASKS = ("binary", "multiclass", "regression")
# Whole numbers with more values than this are a quantity.
MOST_NUMERIC_CLASSES = 10
YES = ("1", "1.0", "true", "yes", "y", "t")


@dataclass(frozen=True)
class Target(Stored):
    column: Column
    task: str
    labels: Labels | None = None
    # Of two classes, the position in `labels` of the one that is coded 1.
    positive: int = 1

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def classes(self) -> int:
        return len(self.labels.values) if self.labels else 0

    def read(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """Each row's class code or number, and whether it has one."""
        if self.labels is None:
            values = Schema((self.column,)).apply(table).frame[self.name].to_numpy()
            return values, ~np.isnan(values)
        raw = table.frame[find_column(self.name, table.frame.columns, table.name)]
        codes = self.labels.encode(raw, self.column)
        if (codes == UNKNOWN).any():
            strange = raw.filter(pl.Series(codes == UNKNOWN)).unique(maintain_order=True)
            raise HoldwaterError(
                f"{table.name} has labels that the training rows do not: {listed(strange)}. "
                f"The classes are {listed(self.labels.values, 10)}."
            )
        known = codes != MISSING
        return (codes == self.positive).astype(np.intp) if self.task == "binary" else codes, known

    def decode(self, codes: np.ndarray) -> np.ndarray:
        assert self.labels is not None
        flipped = self.task == "binary" and self.positive == 0
        return self.labels.decode(1 - codes if flipped else codes)

    def by_class(self, probabilities: np.ndarray) -> np.ndarray:
        """One column per class, in the order of the labels."""
        if self.task != "binary":
            return probabilities
        both = [1 - probabilities, probabilities]
        return np.hstack(both if self.positive else both[::-1])


def infer_target(
    table: Table, column: Column, typed: pl.Series, task: str | None, positive: object
) -> tuple[Target, list[str]]:
    """`task` may also be "classification", for any count of classes, or "formula", for not many."""
    distinct, notes = typed.drop_nulls().n_unique(), []
    if distinct < 2:
        held = "is empty" if distinct == 0 else "has the same value in every row"
        raise HoldwaterError(f"The target {column.name!r} {held}, so there is nothing to learn.")
    if task not in (None, "classification", "formula", *TASKS):
        raise HoldwaterError(f"No task {task!r}. {did_you_mean(task, TASKS)}")
    if column.kind == "date":
        raise HoldwaterError(f"The target {column.name!r} holds dates. Predict a number of days.")
    if task == "formula":
        task = "regression" if column.kind == "number" and distinct > 2 else None
    if task is None:
        task, reason = _likely_task(column, typed, distinct)
        notes.append(f"Task: {task}, since {column.name!r} {reason}. Set task to change it.")
    if task == "regression":
        if column.kind != "number":
            raise HoldwaterError(
                f"Regression needs numbers, but {column.name!r} holds cells such as "
                f"{listed(typed.drop_nulls().unique(maintain_order=True), 3)}."
            )
        if positive is not None:
            raise HoldwaterError("positive applies to two classes, but this is a regression.")
        return Target(column, task), notes
    labels = Labels.infer(table.frame[column.name], column)
    count = len(labels.values)
    if count > 2 and (task == "binary" or positive is not None):
        raise HoldwaterError(
            f"{column.name!r} has {count} classes, not 2: {listed(labels.values)}."
        )
    if count > max(typed.count() / 2, 10):
        raise HoldwaterError(
            f"{column.name!r} has {count:,} classes in {counted(typed.count(), 'row')}, too few "
            "rows for each to learn from. If it is a quantity, write it as numbers."
        )
    if count > 2:
        return Target(column, "multiclass", labels), notes
    chosen = _usual_positive(labels, table, column) if positive is None else labels.index(positive)
    notes.append(f"The positive class is {labels.values[chosen]!r}. Set positive to change it.")
    return Target(column, "binary", labels, chosen), notes


def _likely_task(column: Column, typed: pl.Series, distinct: int) -> tuple[str, str]:
    if distinct == 2:
        return "binary", "has two values"
    if column.kind != "number":
        return "multiclass", f"holds {distinct:,} labels"
    if suited := suited_deviance(typed.drop_nulls().drop_nans().to_numpy()):
        return "regression", suited[1]
    whole = (typed == typed.round()).all()
    if whole and distinct <= min(MOST_NUMERIC_CLASSES, typed.count() / 3):
        return "multiclass", f"holds only {distinct} whole numbers, as ratings or codes do"
    return "regression", f"holds {distinct:,} different numbers"


def _usual_positive(labels: Labels, table: Table, column: Column) -> int:
    words = [str(label).lower() for label in labels.values]
    if yes := [code for code, word in enumerate(words) if word in YES]:
        return yes[0]
    codes = labels.encode(table.frame[column.name], column)
    return int((codes == 1).sum() <= (codes == 0).sum())


def read_weights(column: pl.Series) -> np.ndarray:
    if not column.dtype.is_numeric():
        raise HoldwaterError(f"The weights in {column.name!r} must be numbers.")
    weight = column.to_numpy()
    if len(bad := np.flatnonzero(~(weight >= 0))):
        raise HoldwaterError(
            f"The weights in {column.name!r} must be 0 or more, but are negative or missing in "
            f"{row_names(bad)}."
        )
    return weight


def check_scorable(metric: str, target: np.ndarray, rows: np.ndarray, name: str) -> None:
    """`rows` gives each value's position in the user's table."""
    if metric in ("rmsle", "poisson", "tweedie") and len(bad := rows[target < 0]):
        raise HoldwaterError(
            f"{metric} needs a target of 0 or more, but {name!r} is negative in {row_names(bad)}. "
            "Use rmse or mae."
        )
    if metric == "gamma" and len(bad := rows[target <= 0]):
        raise HoldwaterError(
            f"gamma needs a target above 0, but {name!r} is 0 or less in {row_names(bad)}. "
            "For amounts that may be 0, use tweedie."
        )
    if metric == "mape" and len(bad := rows[target == 0]):
        raise HoldwaterError(
            f"mape divides by the target, but {name!r} is 0 in {row_names(bad)}. Use mae."
        )


def row_names(positions: np.ndarray) -> str:
    return f"row{'s' * (len(positions) > 1)} {listed((positions + 1).tolist())} (counting from 1)"
