"""One run of `split`: the train, valid and test rows, as `fit` would choose them."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError
from holdwater.io.outputs import atomic_path, check_output, failed_writes_explained
from holdwater.io.table import Table
from holdwater.io.writing import write_table
from holdwater.messages import tell
from holdwater.options.holdout_spec import SecondTable, parse_cut
from holdwater.options.reference import USUAL_VALID
from holdwater.runs import Call
from holdwater.schema.schema import Schema
from holdwater.summary import SplitSummary
from holdwater.tabular.choose_split import choose_split
from holdwater.tabular.describe_split import describe_split
from holdwater.tabular.task import load_task, main_table

SETS = ("train", "valid", "test", "unused")


@dataclass(frozen=True, eq=False)
class Parts:
    table: Table
    schema: Schema
    # Positions in the table, by set. Together they hold every row once.
    sets: dict[str, np.ndarray]
    summary: SplitSummary


def divide(data: Any, given: Mapping[str, Any]) -> Parts:
    call = Call.of("split", given, valid=USUAL_VALID)
    options = call.options
    if any(isinstance(parse_cut(name, given.get(name)), SecondTable) for name in ("test", "valid")):
        raise HoldwaterError("split divides one table. To check two, use audit with test.")
    if given.get("out"):
        _prepare_folder(Path(given["out"]), data)
    with call.running() as runner:
        table, target = main_table(data, options)
        task = load_task(table, target, options)
        split_task = choose_split(task, options, runner, nest=False)
    sets = {name: task.position[members] for name, members in split_task.split.sets().items()}
    sets["unused"] = np.setdiff1d(np.arange(table.frame.height), np.concatenate([*sets.values()]))
    counts = {
        name: len(members) for name, members in sets.items() if len(members) or name != "unused"
    }
    tell(
        [*task.notes, *split_task.notes, *(f"{f.message} {f.remedy}" for f in split_task.findings)]
    )
    parts = Parts(table, task.schema, sets, replace(describe_split(split_task), rows=counts))
    if given.get("out"):
        _write(parts, Path(given["out"]))
    return parts


def _prepare_folder(folder: Path, source: Any) -> None:
    with failed_writes_explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
    for name, suffix in product(SETS, (".csv", ".parquet")):
        check_output(folder / f"{name}{suffix}", source)


def _write(parts: Parts, folder: Path) -> None:
    """No file is replaced until all are written, so two runs' sets are never left side by side."""
    suffix = ".parquet" if parts.table.name.lower().endswith(".parquet") else ".csv"
    with ExitStack() as finish:
        for name, rows in parts.sets.items():
            path = folder / f"{name}{suffix}"
            # An empty set is written too if it would otherwise leave an earlier run's rows behind.
            if len(rows) or path.exists():
                write_table(parts.table.frame[rows], finish.enter_context(atomic_path(path)))


def frames(parts: Parts, data: Any) -> tuple[pl.DataFrame, ...]:
    frame = _typed(parts) if isinstance(data, str | PathLike) else parts.table.frame
    return tuple(frame[parts.sets[name]] for name in ("train", "valid", "test"))


def _typed(parts: Parts) -> pl.DataFrame:
    """A file's cells as numbers and dates, which is what Python code wants of a frame."""
    typed, columns = parts.schema.apply(parts.table).frame, []
    for written in parts.table.frame:
        column = (
            typed[written.name]
            if written.name in parts.schema and written.dtype == pl.String
            else written
        )
        exact = (
            column.dtype == pl.Float64
            and ((column == column.round()) & (column.abs() < 2**53)).all()
        )
        columns.append(column.cast(pl.Int64) if exact and written.dtype == pl.String else column)
    return pl.DataFrame(columns)
