"""Which totals a hierarchy has, and which series each one sums."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError
from holdwater.series.data.reading import History
from holdwater.series.data.rows import as_written, series_keys

MOST_LEVELS = 200


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Its series are those of the history, and then any launches."""

    # The columns that each level keeps apart. The series themselves are no level.
    levels: tuple[tuple[str, ...], ...]
    # A row per series and a column per level: the total that it is part of.
    groups: np.ndarray
    # A row per total: the hierarchy's columns, null where summed; and its level.
    labels: pl.DataFrame
    level: np.ndarray

    @classmethod
    def of(cls, history: History) -> "Hierarchy":
        layout, traits = history.layout, _with_launches(history)
        nests = [[nest[:depth] for depth in range(len(nest) + 1)] for nest in layout.hierarchy]
        if np.prod([len(nest) for nest in nests], dtype=float) > MOST_LEVELS:
            raise HoldwaterError(
                f"That hierarchy has over {MOST_LEVELS} levels. Cross fewer lists."
            )
        written = pl.DataFrame([_written(history, traits[name]) for name in layout.groupings])
        codes = {name: _codes(history, traits, written[name]) for name in layout.groupings}
        levels, groups, labels = [], [], list[pl.DataFrame]()
        for level in sorted((sum(each, ()) for each in product(*nests)), key=len):
            code = np.zeros(traits.height, np.int64)
            for name in level:
                code = np.unique(code * traits.height + codes[name], return_inverse=True)[1]
            heads = np.unique(code, return_index=True)[1]
            if len(level) < written.width or len(heads) < traits.height:
                levels.append(level)
                groups.append(code + sum(each.height for each in labels))
                summed = [pl.lit(None, cells.dtype).alias(cells.name) for cells in written]
                kept = written[heads].with_columns(
                    each
                    for each, name in zip(summed, written.columns, strict=True)
                    if name not in level
                )
                labels.append(kept)
        level_of = np.repeat(np.arange(len(levels)), [each.height for each in labels])
        return cls(tuple(levels), np.column_stack(groups), pl.concat(labels), level_of)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(", ".join(level) or "total" for level in self.levels)

    @cached_property
    def summing(self) -> Any:
        return summing_matrix(self.groups)


def summing_matrix(groups: np.ndarray) -> Any:
    """A sparse matrix with a row per total and a column per series."""
    from scipy.sparse import csc_array

    starts = np.arange(0, groups.size + 1, groups.shape[1])
    return csc_array((np.ones(groups.size), groups.ravel(), starts))


def _codes(history: History, traits: pl.DataFrame, written: pl.Series) -> np.ndarray:
    """In the order of the values as written, with every spelling of a name under one code."""
    keys = series_keys(traits, [written.name], history.layout.schema)
    frame = pl.DataFrame({"key": keys, "written": written})
    return frame.select(pl.first("written").over("key").rank("dense") - 1).to_series().to_numpy()


def _written(history: History, cells: pl.Series) -> pl.Series:
    launches = history.plan.launches
    if cells.name not in history.layout.ids:
        return as_written(cells)
    return stacked(history.ids, launches.ids if launches else None)[cells.name]


def stacked(ids: pl.DataFrame, more: pl.DataFrame | None) -> pl.DataFrame:
    """Ids from two tables, as text where one's type cannot hold the other's."""
    if more is None:
        return ids
    columns = []
    for ours, theirs in zip(ids, more, strict=True):
        cast = theirs.cast(pl.String).cast(ours.dtype, strict=False)
        fits = ours.dtype != pl.Categorical and not cast.null_count()
        pair = [ours, cast] if fits else [ours.cast(pl.String), theirs.cast(pl.String)]
        columns.append(pl.concat(pair))
    return pl.DataFrame(columns)


def _with_launches(history: History) -> pl.DataFrame:
    known, launches = history.traits, history.plan.launches
    if launches is None:
        return known
    traits = launch_traits(history)
    for name in history.layout.groupings:
        if traits[name].null_count():
            series = ", ".join(map(str, launches.ids.row(traits[name].is_null().arg_true()[0])))
            raise HoldwaterError(
                f"The series {series!r} is new, so the history cannot say its {name!r}, which "
                "the hierarchy needs. Add that column to future."
            )
    return pl.concat([known, traits])


def launch_traits(history: History) -> pl.DataFrame:
    """What the plan leaves out may follow from the rest, as a state does from a known store."""
    assert history.plan.launches is not None
    known, schema = history.traits, history.layout.schema
    traits = history.plan.launches.traits.cast(dict(known.schema))  # type: ignore[arg-type]
    finer = [*history.layout.ids, *history.layout.groupings[::-1]]
    for source, name in product(finer, known.columns):
        if name == source or not traits[name].null_count():
            continue
        pairs = pl.DataFrame({"key": series_keys(known, [source], schema), "to": known[name]})
        pairs = pairs.drop_nulls().unique()
        if pairs.height and pairs["key"].is_unique().all():
            keys = series_keys(traits, [source], schema)
            found = keys.replace_strict(pairs["key"], pairs["to"], default=None)
            traits = traits.with_columns(traits[name].fill_null(found))
    return traits
