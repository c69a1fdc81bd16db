"""From a request's body to typed rows, or to a refusal that names the row and the column."""

import json
import math
from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from holdwater.errors import HoldwaterError
from holdwater.io.column_names import match_columns
from holdwater.io.reading import Table, read_table
from holdwater.schema.schema import Schema, Typed

MALFORMED, UNPROCESSABLE = 400, 422
WHERE = "the request"
SHAPE = 'Send a JSON object such as {"rows": [{"column": "value"}]}.'


class BadRequestError(HoldwaterError):
    """`at` is the position of the row at fault."""

    def __init__(
        self, message: str, status: int = UNPROCESSABLE, at: int = -1, column: str | None = None
    ) -> None:
        place = "" if column is None else f", column {column!r}"
        super().__init__(
            f"Row {at + 1} (counting from 1){place}: {message}" if at >= 0 else message
        )
        self.status, self.row, self.column = status, at + 1 or None, column


@dataclass(frozen=True, eq=False)
class Rows:
    table: Table
    typed: Typed

    def __len__(self) -> int:
        return self.table.frame.height


def read_rows(body: bytes, schema: Schema) -> Rows:
    """Each request is typed alone, so one client's dates never settle how another's are read."""
    rows = _listed_rows(body)
    cells = _cells(rows, schema)
    try:
        return _typed(cells, schema, len(rows))
    except HoldwaterError as error:
        raise _located(cells, schema, len(rows)) or BadRequestError(str(error)) from None


def first_failing(count: int, attempt: Callable[[int], object]) -> int:
    """The position of the first of `count` rows that fails, where `attempt` tries the first n."""

    def fails(last: int) -> bool:
        try:
            attempt(last + 1)
        except HoldwaterError:
            return True
        return False

    return bisect_left(range(count), True, key=fails)


def _listed_rows(body: bytes) -> list[dict[str, Any]]:
    try:
        parsed = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise BadRequestError(f"The body is not JSON ({error}). {SHAPE}", MALFORMED) from None
    if not isinstance(parsed, dict) or parsed.keys() != {"rows"}:
        raise BadRequestError(f'The body must hold "rows" and nothing else. {SHAPE}')
    if not isinstance(rows := parsed["rows"], list):
        raise BadRequestError(f'"rows" must be a list. {SHAPE}')
    for at, row in enumerate(rows):
        if not isinstance(row, dict):
            raise BadRequestError(f"it is not an object. {SHAPE}", at=at)
    return rows


def _cells(rows: list[dict[str, Any]], schema: Schema) -> dict[str, list[Any]]:
    """A column that is left out is more often a client's slip than an empty cell."""
    cells: dict[str, list[Any]] = {name: [] for name in schema.names}
    for at, row in enumerate(rows):
        try:
            spelt = match_columns(cells, row, WHERE)
        except HoldwaterError as error:
            raise BadRequestError(str(error), at=at) from None
        for name, column in cells.items():
            if name not in spelt:
                raise BadRequestError(
                    "it is missing. For an empty cell, send null.", at=at, column=name
                )
            cell = row[spelt[name]]
            if isinstance(cell, list | dict) or cell in (math.inf, -math.inf):
                problem = "a cell must be a finite number, a string, true, false or null."
                raise BadRequestError(problem, at=at, column=name)
            # Python's own encoder writes a missing number as NaN.
            column.append(cell if cell == cell else None)
    return cells


def _typed(cells: Mapping[str, list[Any]], schema: Schema, count: int) -> Rows:
    """The first `count` rows. A cell that a file would lose with a note is refused here."""
    table = read_table(
        {name: cells[name][:count] for name in schema.names} or {"row": range(count)}
    )
    typed = schema.apply(table)
    for name, kind in typed.remarks.strays:
        raise HoldwaterError(f"{typed.remarks.examples[name][0][:100]!r} is not a {kind}.")
    return Rows(table, typed)


def _located(cells: Mapping[str, list[Any]], schema: Schema, count: int) -> BadRequestError | None:
    at = first_failing(count, lambda first: _typed(cells, schema, first))
    for name in schema.names if at < count else ():
        try:
            _typed(cells, schema.select([name]), at + 1)
        except HoldwaterError as error:
            return BadRequestError(str(error), at=at, column=name)
    return None
