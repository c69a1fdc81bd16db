"""`fit`."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, Literal

from holdwater.io.outputs import StrPath
from holdwater.options.reference import FITTING
from holdwater.options.signatures import Columns, TableLike, given_options, takes
from holdwater.results.model import Model, delivered
from holdwater.results.outputs import check_outputs
from holdwater.runs import Call
from holdwater.scoring.metrics import Metric
from holdwater.tabular.fit import fit_table


@takes(FITTING)
def fit(
    data: TableLike,
    target: str | Any = None,
    *,
    task: str | None = None,
    metric: str | Metric | None = None,
    time: Columns | Literal[False] | None = None,
    group: str | Literal[False] | None = None,
    test: float | str | date | TableLike | None = None,
    valid: float | str | date | TableLike | None = None,
    folds: int | str | None = None,
    repeats: int | str | None = None,
    gap: float | str | timedelta | None = None,
    weight: str | None = None,
    exposure: str | None = None,
    quantiles: Sequence[float] | None = None,
    monotone: Mapping[str, int] | None = None,
    family: Literal["poisson", "gamma", "negative_binomial"] | None = None,
    cluster: str | None = None,
    positive: str | float | bool | None = None,
    threshold: float | None = None,
    cost: Mapping[str, float] | None = None,
    drop: Columns | None = None,
    trust: Columns | None = None,
    types: Mapping[str, str] | None = None,
    na: str | Sequence[str] | Mapping[str, Any] | None = None,
    min_count: int | None = None,
    layers: Sequence[Any] | Mapping[str, Any] | str | None = None,
    time_limit: float | str | timedelta | None = None,
    train_on_all: bool | None = None,
    seed: int | None = None,
    threads: int | None = None,
    cache: StrPath | None = None,
    dask: Any = None,
    out: StrPath | None = None,
    report: StrPath | None = None,
    recipe: StrPath | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    sheet: str | int | None = None,
) -> Model:
    """Train a model of `target`, and score it on rows that no fitting or choosing has seen.

    `data` is a path, a pandas or polars frame, an array, a dict of columns or a list of rows.
    """
    given = given_options(locals())
    check_outputs(given, data, recipe, model="out")
    return delivered(fit_table(data, Call.of("fit", given)), given)
