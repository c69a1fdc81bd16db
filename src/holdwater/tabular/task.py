"""Step one of a run: read and type the tables, and keep the rows that can be used."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from holdwater.checks.scores.censored_target import count_bounds
from holdwater.checks.structure.clocks import FILE_ORDER
from holdwater.errors import HoldwaterError, counted
from holdwater.io.column_names import find_column, match_columns
from holdwater.io.reading import Table, read_table
from holdwater.io.table import listed_columns
from holdwater.options.holdout_spec import SecondTable, parse_cut
from holdwater.options.parsing import Options
from holdwater.schema.schema import Schema, infer_schema
from holdwater.schema.target import Target, check_scorable, infer_target, read_weights
from holdwater.scoring.metrics import Metric, Scorer, named_scorer, scorer_for
from holdwater.scoring.objective import Objective
from holdwater.splitting.values import Fold

ARRAY_TARGET = "target"
MAIN, VALID, TEST = range(3)


@dataclass(frozen=True, eq=False)
class Task:
    """The usable rows of the main table, followed by those of any valid and test tables."""

    name: str
    schema: Schema
    frame: pl.DataFrame
    target: Target | None
    y: np.ndarray
    weight: np.ndarray | None
    scorer: Scorer
    # Per row: MAIN, VALID or TEST, and its position in the tables laid end to end.
    origin: np.ndarray
    position: np.ndarray
    # The columns that are no feature: the target, weights, folds and those dropped.
    withheld: frozenset[str]
    notes: tuple[str, ...]
    # How many values of a numeric target were bounds, whether they were read or left out.
    censored: int | None = None

    @property
    def objective(self) -> Objective:
        return Objective(self.target.classes if self.target else 0, self.scorer.loss)

    @property
    def users_split(self) -> Fold:
        """The main table against any others."""
        return Fold(np.flatnonzero(self.origin == MAIN), np.flatnonzero(self.origin != MAIN))

    def column(self, name: Any) -> str:
        return self.schema[find_column(name, self.schema.names, self.name)].name

    def keep(self, mask: np.ndarray, note: str) -> "Task":
        if mask.all():
            return self
        return replace(
            self,
            frame=self.frame.filter(pl.Series(mask)),
            y=self.y[mask],
            weight=None if self.weight is None else self.weight[mask],
            origin=self.origin[mask],
            position=self.position[mask],
            notes=(*self.notes, f"Left out {counted(int((~mask).sum()), 'row')} {note}."),
        )


def main_table(data: Any, options: Options) -> tuple[Table, str | None]:
    """The table, and its target's name. A target given as an array becomes a column."""
    table, target = read_table(data, options.read), options.target
    if not table.frame.height:
        raise HoldwaterError(f"There are no rows in {table.name}.")
    if target is None or np.ndim(target) == 0:
        return table, target if target is None else find_column(
            target, table.frame.columns, table.name
        )
    values = np.asarray(target)
    if len(values) != table.frame.height or values.size != len(values):
        raise HoldwaterError(
            f"The target has shape {values.shape}, but {table.name} has {table.frame.height:,} "
            "rows. Give one value per row, or a column's name."
        )
    name = ARRAY_TARGET
    while name in table.frame.columns:
        name += "_"
    column = read_table(values.reshape(-1, 1)).frame.to_series().alias(name)
    return replace(table, frame=table.frame.with_columns(column)), name


def time_columns(given: Any, names: Sequence[str], source: str) -> tuple[str, ...] | None:
    """The columns that the `time` option names, of which the order of the file has none."""
    if given is None or isinstance(given, bool):
        return None
    if isinstance(given, str) and not match_columns([given], names, source):
        if given.lower() == FILE_ORDER:
            return ()
        given = [part.strip() for part in given.split(",")]
    return tuple(
        find_column(each, names, source) for each in ([given] if np.ndim(given) == 0 else given)
    )


def load_task(table: Table, target_name: str | None, options: Options) -> Task:
    names = table.frame.columns
    roles = {
        role: find_column(value, names, table.name)
        for role in ("weight", "folds", "repeats", "group")
        if isinstance(value := getattr(options, role), str)
    }
    steering = {*roles.values(), *(time_columns(options.time, names, table.name) or ())}
    if target_name in steering:
        raise HoldwaterError(
            f"The target {target_name!r} cannot also steer the split or weigh rows."
        )
    dropped = set(listed_columns(options.drop, table))
    # A dropped column is not even typed, so nothing in it can stop the run.
    unread = dropped - {target_name, *steering}
    if unread >= set(names):
        raise HoldwaterError(f"drop leaves no column of {table.name}.")
    types = options.types
    if isinstance(types, dict):
        types = {k: v for k, v in types.items() if find_column(k, names, table.name) not in unread}
    kept = replace(
        table, frame=pl.DataFrame([each for each in table.frame if each.name not in unread])
    )
    schema, typed = infer_schema(kept, types, options.na)
    weights, notes, target = roles.get("weight"), [*table.notes, *typed.notes], None
    if target_name is not None:
        # A row of no weight has no say in the kind of task or its classes either.
        heard = pl.Series(read_weights(typed.frame[weights]) > 0) if weights else pl.Series([True])
        cells = replace(table, frame=table.frame[target_name].filter(heard).to_frame())
        values = typed.frame[target_name].filter(heard)
        target, said = infer_target(
            cells, schema[target_name], values, _task(options), options.positive
        )
        notes += said
    tables, frames, origins = [table], [typed.frame], [MAIN]
    for origin, option in ((VALID, "valid"), (TEST, "test")):
        if isinstance(cut := parse_cut(option, getattr(options, option)), SecondTable):
            tables.append(_second_table(cut, option, target_name, options))
            more = schema.apply(tables[-1])
            frames, origins = [*frames, more.frame], [*origins, origin]
            notes += [*tables[-1].notes, *more.notes]
    frame = pl.concat(frames, how="diagonal") if len(frames) > 1 else typed.frame
    weight = read_weights(frame[weights]) if weights else None
    heard_rows = np.ones(frame.height, dtype=bool) if weight is None else weight > 0
    y, known = _targets(target, tables, heard_rows)
    withheld = {
        target_name,
        *dropped,
        *(roles.get(role) for role in ("weight", "folds", "repeats")),
    }
    task = Task(
        name=table.name,
        schema=schema,
        frame=frame,
        target=target,
        y=y,
        weight=weight,
        scorer=scorer_for(
            options.metric, target.task if target else "regression", weight is not None
        ),
        origin=np.repeat(origins, [each.height for each in frames]),
        position=np.arange(frame.height),
        withheld=frozenset(name for name in withheld if name is not None),
        notes=tuple(notes),
        censored=_censored(target, table, known),
    )
    task = task.keep(known | ~heard_rows, f"with no {target_name!r}")
    task = task.keep(heard_rows[task.position], "with a weight of 0")
    for origin, each in zip(origins, tables, strict=True):
        if not (task.origin == origin).any():
            raise _no_labels(each.name, target_name)
    check_scorable(task.scorer.name, task.y, task.position, str(target_name))
    return task


def _censored(target: Target | None, table: Table, known: np.ndarray) -> int | None:
    if target is None or target.labels:
        return None
    unread = table.frame[target.name].filter(~known[: table.frame.height])
    return target.column.censored + count_bounds(unread)


def _task(options: Options) -> str | None:
    """A metric says whether the target is a number or a class."""
    if options.task is not None:
        return str(options.task).strip().lower()
    metric = options.metric
    needs = metric.needs if isinstance(metric, Metric) else None
    needs = named_scorer(metric).needs if isinstance(metric, str) else needs
    if needs is not None:
        return "regression" if needs == "values" else "classification"
    learners = (learner for layer in options.layers or () for learner in layer.values())
    return "formula" if any(learner.algorithm == "formula" for learner in learners) else None


def _targets(
    target: Target | None, tables: list[Table], heard: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    if target is None:
        return np.zeros(len(heard)), np.ones(len(heard), dtype=bool)
    masks = np.split(heard, np.cumsum([table.frame.height for table in tables])[:-1])
    parts = [
        target.read(table if mask.all() else replace(table, frame=table.frame.filter(mask)))
        for table, mask in zip(tables, masks, strict=True)
    ]
    y, known = np.zeros(len(heard), dtype=parts[0][0].dtype), np.zeros(len(heard), dtype=bool)
    y[heard], known[heard] = (np.concatenate(side) for side in zip(*parts, strict=True))
    return y, known


def _second_table(cut: SecondTable, option: str, target: str | None, options: Options) -> Table:
    table = read_table(cut.data, options.read)
    try:
        if target is not None:
            find_column(target, table.frame.columns, table.name)
    except HoldwaterError:
        raise _no_labels(f"the {option} table ({table.name})", target) from None
    return table


def _no_labels(table: str, target: str | None) -> HoldwaterError:
    return HoldwaterError(
        f"There is no {target!r} to score against in {table}. To get predictions for rows "
        "without labels, fit without them and then use predict."
    )
