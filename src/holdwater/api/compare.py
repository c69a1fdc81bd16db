"""`compare`."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, Literal

from holdwater.io.outputs import StrPath
from holdwater.messages import tell
from holdwater.options.reference import COMPARING
from holdwater.options.signatures import Columns, TableLike, given_options, takes
from holdwater.results.comparison import Comparison
from holdwater.results.outputs import check_outputs
from holdwater.scoring.metrics import Metric
from holdwater.tabular.compare.as_they_are import compare_any


@takes(COMPARING)
def compare(
    data: TableLike,
    candidates: Sequence[Any] | Mapping[str, Any] | str | None = None,
    target: str | Any = None,
    *,
    se: Literal["classical", "hc3", "cluster"] | None = None,
    family: Literal["poisson", "gamma", "negative_binomial"] | None = None,
    cluster: str | None = None,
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
    monotone: Mapping[str, int] | None = None,
    positive: str | float | bool | None = None,
    threshold: float | None = None,
    drop: Columns | None = None,
    trust: Columns | None = None,
    types: Mapping[str, str] | None = None,
    na: str | Sequence[str] | Mapping[str, Any] | None = None,
    min_count: int | None = None,
    time_limit: float | str | timedelta | None = None,
    train_on_all: bool | None = None,
    seed: int | None = None,
    threads: int | None = None,
    cache: StrPath | None = None,
    dask: Any = None,
    trusted: Sequence[str | type] | None = None,
    report: StrPath | None = None,
    recipe: StrPath | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    sheet: str | int | None = None,
) -> Comparison:
    """Score several candidates on the same unseen rows, and say which to use.

    `candidates` is a list, or a dict by name, of formulas such as "rent ~ size", learners' names,
    estimators, and "column:NAME" for predictions made elsewhere. They are scored on repeated
    folds; `valid=0.2` gives the classic single split. A Model, or "model:FILE", is scored as it
    is, on the rows that it did not train on.
    """
    given = given_options(locals())
    check_outputs(given, data, recipe)
    result = Comparison(*compare_any(data, given))
    tell(result.notes, result.findings)
    return result._written(given)
