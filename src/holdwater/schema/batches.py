"""One decision for each file on how its numbers and dates are written, whatever its batches."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import polars as pl

from holdwater.errors import HoldwaterError
from holdwater.io.column_names import match_columns
from holdwater.io.table import Table
from holdwater.schema.schema import Schema

_SAMPLE_ROWS = 200
_MOST_SHAPES = 2_000


def with_evidence(batches: Iterable[Table], schema: Schema) -> Iterator[Table]:
    """The batches, each with cells from all of them for `Schema.apply` to decide by.

    They wait on disk until the last is read, so a fault anywhere in the file comes before any
    result, and standard input need not be read twice.
    """
    batches = iter(batches)
    first = list(islice(batches, 2))
    if not first:
        return
    valued = [c for c in schema.columns if c.kind in ("number", "date") and not c.clock]
    present = match_columns([c.name for c in valued], first[0].frame.columns, first[0].name)
    # Native values leave nothing to decide, except whether they are percentages.
    names = {
        name: own
        for name, own in present.items()
        if first[0].frame[own].dtype in (pl.String, pl.Categorical) or schema[name].unit == "%"
    }
    if len(first) < 2 or not names:
        yield from chain(first, batches)
        return
    samples, shapes, waiting = dict[str, list[pl.Series]](), dict[str, pl.Series](), []
    try:
        with tempfile.TemporaryFile() as spool:
            for table in chain(first, batches):
                for name, own in names.items():
                    cells = table.frame[own].drop_nulls()
                    cells = cells.cast(pl.String) if cells.dtype == pl.Categorical else cells
                    step = len(cells) // _SAMPLE_ROWS + 1
                    samples.setdefault(name, []).append(_copied(cells.gather_every(step)))
                    if cells.dtype == pl.String:
                        cells = pl.concat([shapes[name], cells]) if name in shapes else cells
                        shapes[name] = _one_of_each_shape(cells, schema[name].kind)
                packed = table.frame.write_ipc(None, compression="lz4").getbuffer()
                waiting.append((replace(table, frame=table.frame.clear()), spool.write(packed)))
            evidence = {
                name: pl.concat([*some, shapes[name]] if name in shapes else some, rechunk=True)
                for name, some in samples.items()
            }
            spool.seek(0)
            for table, size in waiting:
                yield replace(table, frame=pl.read_ipc(spool.read(size)), evidence=evidence)
    except OSError as error:
        raise HoldwaterError(
            f"Cannot keep the rows of {first[0].name} in {tempfile.gettempdir()}: "
            f"{error.strerror}. Set TMPDIR to a folder with room for them."
        ) from error


def _one_of_each_shape(cells: pl.Series, kind: str) -> pl.Series:
    """A single 13/01/2024 or 2,5 settles a whole column, and a sample could miss it."""
    cell = pl.col("cell")
    if kind == "number":
        # One whole number will do, and a cast finds them far sooner than a pattern.
        is_whole = cells.cast(pl.Int64, strict=False).is_not_null()
        cells = cells.filter(~is_whole | is_whole.is_first_distinct())
    shape = cell.str.replace_all("[0-9]", "9")
    if kind == "date":
        shape += cell.str.extract(r"^\D*(\d\d?\D\d\d?)\D").fill_null("")
    else:
        shape += cell.str.starts_with("0").cast(pl.String)
    found = cells.unique(maintain_order=True).to_frame("cell").filter(shape.is_first_distinct())
    # If there are too many, it is the long ones that are stray words.
    kept = found.sort(cell.str.len_bytes(), maintain_order=True).head(_MOST_SHAPES)
    return _copied(kept.to_series().alias(cells.name))


def _copied(cells: pl.Series) -> pl.Series:
    """Strings picked from a batch would keep all of its text in memory."""
    return pl.Series(cells.name, cells.to_list(), pl.String) if cells.dtype == pl.String else cells
