"""`audit`."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, Literal

from holdwater.io.outputs import StrPath
from holdwater.messages import tell
from holdwater.options.reference import FITTING
from holdwater.options.signatures import Columns, TableLike, given_options, takes
from holdwater.results.audit import Audit
from holdwater.results.outputs import check_outputs
from holdwater.runs import Call
from holdwater.scoring.metrics import Metric
from holdwater.tabular.audit import audit_table


@takes(FITTING)
def audit(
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
    positive: str | float | bool | None = None,
    drop: Columns | None = None,
    trust: Columns | None = None,
    types: Mapping[str, str] | None = None,
    na: str | Sequence[str] | Mapping[str, Any] | None = None,
    seed: int | None = None,
    threads: int | None = None,
    report: StrPath | None = None,
    recipe: StrPath | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    sheet: str | int | None = None,
) -> Audit:
    """Choose the split and check a table for leaks, as `fit` would, with no model to wait for.

    With a second table as `test`, it checks that split of yours.
    """
    given = given_options(locals(), recipe_is_fits=True)
    check_outputs(given, data, recipe)
    result = Audit(audit_table(data, Call.of("audit", given)))
    tell(result.notes)
    return result._written(given)
