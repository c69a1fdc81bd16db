"""`split`."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, Literal

import polars as pl

from holdwater.io.outputs import StrPath
from holdwater.options.reference import SPLITTING
from holdwater.options.signatures import Columns, TableLike, given_options, takes
from holdwater.scoring.metrics import Metric
from holdwater.tabular.divide import divide, frames


@takes(SPLITTING)
def split(
    data: TableLike,
    target: str | Any = None,
    *,
    task: str | None = None,
    metric: str | Metric | None = None,
    time: Columns | Literal[False] | None = None,
    group: str | Literal[False] | None = None,
    test: float | str | date | None = None,
    valid: float | str | date | None = None,
    gap: float | str | timedelta | None = None,
    weight: str | None = None,
    drop: Columns | None = None,
    types: Mapping[str, str] | None = None,
    na: str | Sequence[str] | Mapping[str, Any] | None = None,
    seed: int | None = None,
    threads: int | None = None,
    out: StrPath | None = None,
    recipe: StrPath | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    sheet: str | int | None = None,
) -> tuple[pl.DataFrame, ...]:
    """The train, valid and test rows, divided as `fit` would divide them."""
    return frames(divide(data, given_options(locals(), recipe_is_fits=True)), data)
