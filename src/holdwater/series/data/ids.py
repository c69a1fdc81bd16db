"""Finding the columns that tell series apart, and checking those that group them."""

import re
from collections.abc import Sequence
from itertools import combinations, pairwise
from math import prod

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError
from holdwater.schema.schema import Schema
from holdwater.series.data.grid import DAY, WEEK
from holdwater.series.data.layout import SeriesLayout
from holdwater.series.data.rows import SeriesRows

Hierarchy = Sequence[Sequence[str]]
MOST_CANDIDATES, MOST_ID_COLUMNS = 12, 4
SAMPLED_ROWS = 200_000
WEEKDAYS = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)(\.|s|r|rs|day|sday|nesday|rsday|urday)?$"


def find_ids(
    schema: Schema,
    frame: pl.DataFrame,
    time: str | None,
    taken: Sequence[str | None],
    hierarchy: Hierarchy,
) -> list[str]:
    if time is None:
        return [nest[-1] for nest in hierarchy] or _in_blocks(frame, _names(schema, taken))
    if hierarchy or frame[time].drop_nulls().is_duplicated().any():
        return ids_among(schema, frame, [time], taken, hierarchy)
    dated = schema[time].kind == "date"
    return _on_own_weekdays(frame, time, _names(schema, [time, *taken])) if dated else []


def distinct_rows(frame: pl.DataFrame, names: Sequence[str]) -> int:
    """By their hashes, which take a fraction of the memory that the rows do."""
    return frame[list(names)].hash_rows().sort().n_unique()


def _names(schema: Schema, taken: Sequence[str | None]) -> list[str]:
    """The columns that hold names, or numbers that are called ids."""
    return [
        c.name
        for c in schema.columns
        if c.name not in taken
        and (c.kind == "category" or (c.kind == "number" and re.search(r"(?i)(\b|_)id$", c.name)))
    ]


def _in_blocks(frame: pl.DataFrame, columns: list[str]) -> list[str]:
    """With no times, the finest column whose every name has its rows together."""
    runs = {name: len(frame[name].rle()) for name in columns}
    whole = [name for name in columns if runs[name] == frame[name].n_unique()]
    return sorted((name for name in whole if 1 < runs[name] <= frame.height / 3), key=runs.get)[-1:]  # type: ignore[arg-type]


def ids_among(
    schema: Schema,
    frame: pl.DataFrame,
    time: Sequence[str],
    taken: Sequence[str | None],
    hierarchy: Hierarchy,
) -> list[str]:
    """The columns that tell the rows of one time apart with the fewest series."""
    frame = frame.drop_nulls(time)
    leaves, groupings = [n[-1] for n in hierarchy], [name for n in hierarchy for name in n]
    # All the rows of a few times rule out most columns.
    stamps = frame[list(time)].hash_rows()
    share = frame.height // SAMPLED_ROWS + 1
    some = frame.filter(stamps % share == stamps[0] % share) if share > 1 else frame

    def separates(ids: Sequence[str], rows: pl.DataFrame) -> bool:
        return distinct_rows(rows, [*time, *ids]) == rows.height

    for ids in (leaves, groupings):
        if separates(ids, some) and separates(ids, frame):
            return ids
    at_once = int(stamps.unique_counts().to_numpy().max())
    names = _names(schema, [*taken, *time])
    codes = [
        c.name
        for c in schema.columns
        if c.kind == "number" and c.name not in (*taken, *time, *names)
        if not some[c.name].null_count() and (some[c.name] % 1 == 0).all()
    ]
    sizes = {name: some[name].n_unique() for name in [*names, *codes]}
    candidates = [name for name in sizes if sizes[name] > 1 and name not in leaves]
    candidates = candidates[:MOST_CANDIDATES]
    for count in range(1, MOST_ID_COLUMNS + 1):
        options = [
            [*leaves, *more]
            for more in combinations(candidates, count)
            if prod(sizes.get(name, 1) for name in [*leaves, *more]) >= at_once or some is not frame
            if separates([*leaves, *more], some)
        ]
        series = {at: distinct_rows(frame, ids) for at, ids in enumerate(options)}
        for at in sorted(series, key=series.__getitem__):
            # A covariate may separate repeats by chance, but its values come and go.
            ids = options[at]
            plain = set(ids) <= set(names) and stamps.n_unique() <= 0.9 * frame.height
            lasting = plain or 2 < at_once >= series[at] / 1.2 or _are_steady(frame, time, ids)
            if lasting and series[at] <= frame.height / 2 and separates(ids, frame):
                return [*leaves, *sorted(ids[len(leaves) :], key=sizes.__getitem__)]
    # Where true repeats remain, the message about them should name the right series.
    return leaves


def _are_steady(frame: pl.DataFrame, time: Sequence[str], ids: Sequence[str]) -> bool:
    """Whether these series mostly have a row at each step."""
    clock = pl.struct(time).rank("dense") if len(time) > 1 else pl.col(time[0]).to_physical()
    gaps = frame.select(clock.sort().diff().over(ids)).to_series().drop_nulls().to_numpy()
    return bool(len(gaps) > 0 and np.mean(gaps <= 1.15 * gaps.min()) > 0.65)


def _on_own_weekdays(frame: pl.DataFrame, time: str, columns: list[str]) -> list[str]:
    """A column whose series each report once a week or less, on days of their own.

    If together they fill the working week, the column may as well name the day, and is left.
    """
    frame = frame.drop_nulls(time).sort(time)
    gaps = frame[time].to_physical().diff().drop_nulls().to_numpy()
    if len(gaps) < 6 or gaps.min() < DAY or np.mean(gaps == DAY) > 0.7 or not (gaps % WEEK).any():
        return []
    for name in sorted(columns, key=lambda name: frame[name].n_unique()):
        if frame[name].null_count() or frame[name].cast(pl.String).str.contains(WEEKDAYS).all():
            continue
        own = frame.select(pl.col(time).to_physical().diff().over(name)).drop_nulls().to_numpy()
        if 1 < frame[name].n_unique() <= frame.height / 4 and not (own % WEEK).any():
            return [name]
    return []


def check_groupings(rows: SeriesRows, traits: pl.DataFrame, layout: SeriesLayout) -> None:
    """Each series must belong to one group of each of the hierarchy's columns."""
    if layout.hierarchy and len(rows.keys) < 2:
        raise HoldwaterError("A hierarchy needs several series, and there is one. Check id.")
    for name in (each for each in layout.groupings if each not in layout.ids):
        if traits[name].null_count():
            raise HoldwaterError(
                f"{name!r} is in the hierarchy, but is empty for the series "
                f"{rows.name(int(traits[name].is_null().arg_true()[0]))!r}. Fill it in."
            )
        moved = (rows.frame[name] != traits[name].gather(rows.times.series)).arg_true()
        if len(moved):
            raise HoldwaterError(
                f"{name!r} is in the hierarchy, but changes at {rows.place(moved[0])}. Give each "
                "series its present group throughout, or add the column to id."
            )
    for coarse, fine in (pair for nest in layout.hierarchy for pair in pairwise(nest)):
        if traits[fine].n_unique() < traits[coarse].n_unique() == traits[[coarse, fine]].n_unique():
            raise HoldwaterError(
                f"Each {coarse!r} lies within one {fine!r}. List the hierarchy from coarse to "
                f"fine, with {fine!r} first."
            )
