"""JSON Lines, read into strings."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from holdwater.errors import HoldwaterError
from holdwater.io.column_names import distinct_names
from holdwater.io.table import Table, check_width

_BLOCK_CELLS = 500_000
# Numbers stay as they were written, like the cells of any other text file.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)


def json_keys(lines: Iterable[str], name: str) -> list[str]:
    """Every key in the file: a row may leave out those that it has no value for."""
    keys: dict[str, Any] = {}
    for record in _records(lines, name):
        keys |= record
        check_width(len(keys), name)
    return list(keys)


def read_json_lines(lines: Iterable[str], name: str, keys: list[str]) -> Iterator[Table]:
    names, notes = distinct_names([key.strip() for key in keys])

    def table(records: list[dict[str, Any]]) -> Table:
        columns = {
            new: [_cell(record.get(key)) for record in records]
            for key, new in zip(keys, names, strict=True)
        }
        return Table(pl.DataFrame(columns, dict.fromkeys(names, pl.String)), name, tuple(notes))

    block = []
    for record in _records(lines, name):
        block.append(record)
        if len(block) * len(keys) >= _BLOCK_CELLS:
            yield table(block)
            block, notes = [], []
    yield table(block)


def _cell(value: Any) -> str | None:
    return value if value is None or type(value) is str else json.dumps(value, ensure_ascii=False)


def _records(lines: Iterable[str], name: str) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        try:
            record = _DECODER.decode(line)
        except (json.JSONDecodeError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise HoldwaterError(
                f"Line {number:,} of {name} is not one whole JSON object. Save the table as JSON "
                'Lines, with a row such as {"size": 3, "town": "Leeds"} on each line.'
            )
        yield record
