"""The options of `forecast`, and reading the tables that they name."""

import math
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError
from holdwater.io.column_names import find_column, match_columns
from holdwater.io.reading import ReadOptions, Table, read_table
from holdwater.io.table import listed_columns
from holdwater.learners.learner import Learner
from holdwater.limits import MOST_HORIZON
from holdwater.options.holdout_spec import Boundary, SecondTable, parse_cut
from holdwater.options.parsing import Options, names, share, whole
from holdwater.schema.dates import local_times
from holdwater.schema.schema import infer_schema, parse_value
from holdwater.series.backtest.origins import FromStep
from holdwater.series.data.calendar import DAY, Holidays, public_holidays
from holdwater.series.data.layout import SeriesLayout
from holdwater.series.data.reading import History, Roles, learn_history
from holdwater.series.models.contract import MOST_LAGS
from holdwater.series.models.portfolio import AUTO
from holdwater.series.models.registry import BASELINE, checked

MOST_QUANTILES = 99


@dataclass(frozen=True)
class Bounds:
    """The interval's level, and the further quantiles to give."""

    level: float = 0.9
    quantiles: tuple[float, ...] = ()

    def but(self, given: Mapping[str, Any]) -> "Bounds":
        level = share("level", given.get("level", self.level))
        probabilities = {
            share("quantiles", q) for q in _numbers(given.get("quantiles", self.quantiles))
        }
        if len(probabilities) > MOST_QUANTILES:
            raise HoldwaterError(f"Ask for at most {MOST_QUANTILES} quantiles.")
        return Bounds(level, tuple(sorted(probabilities)))

    @property
    def scored(self) -> tuple[float, ...]:
        """The quantiles that the pinball loss averages over."""
        return self.quantiles or ((1 - self.level) / 2, 0.5, (1 + self.level) / 2)


def _numbers(value: Any) -> list[Any]:
    """A number, several, or text with commas between them. Anything else is left as it is."""
    parts = value.split(",") if isinstance(value, str) else np.ravel(value).tolist()
    return [
        (float(part) if "." in part else int(part))
        if isinstance(part, str) and re.fullmatch(r"\s*-?\d*\.?\d+\s*", part)
        else part
        for part in parts
    ]


def horizon_of(given: Mapping[str, Any]) -> int:
    if "horizon" not in given:
        raise HoldwaterError("Say how many steps to forecast, with horizon (--horizon).")
    return whole("horizon", given["horizon"], 1, MOST_HORIZON)


def lags_of(given: Mapping[str, Any]) -> int | None:
    return whole("lags", given.get("lags"), 1, MOST_LAGS)


def seasons_of(given: Mapping[str, Any]) -> tuple[float, ...]:
    """A period need not be a whole number of steps: a year is 52.18 weeks."""
    return tuple(
        each
        if isinstance(each, float) and each % 1 and 2 < each < 100_000
        else whole(
            "season",
            int(each) if isinstance(each, float) and each.is_integer() else each,
            1,
            100_000,
        )
        for each in _numbers(given.get("season", ()))
    )


def holidays_of(given: Mapping[str, Any], layout: SeriesLayout) -> Holidays | None:
    """A region's code, or a table with a column of dates and perhaps one of names."""
    if (value := given.get("holidays")) is None:
        return None
    if not layout.grid.dated:
        raise HoldwaterError(f"holidays needs dates, but {layout.time!r} holds numbers.")
    if isinstance(value, str) and re.fullmatch(r"\s*[A-Za-z]+(-[\w ]+)?\s*", value):
        public_holidays(value, range(0))
        return Holidays(value)
    schema, typed = infer_schema(series_table(value, ReadOptions()), {}, None)
    dates = [each.name for each in schema.columns if each.kind == "date"]
    named = [each.name for each in schema.columns if each.kind in ("category", "text")]
    if len(dates) != 1:
        raise HoldwaterError(
            f"A table of holidays has one column of dates, and this one has {len(dates)}. Give a "
            "row for each day, with its name in a second column."
        )
    frame = typed.frame.drop_nulls(dates)
    days = local_times(frame, dates[0]).to_physical() // DAY
    labels = frame[named[0]].fill_null("") if named else [""] * len(days)
    return Holidays(None, tuple(days), tuple(labels))


def learners_of(options: Options) -> dict[str, Learner] | None:
    if options.layers is None:
        return None
    if len(options.layers) > 1:
        raise HoldwaterError(
            "A forecast has one layer of candidates, which is blended. List them together, as in "
            "layers=[['theta', 'ets']] or --layer theta,ets."
        )
    if options.layers[0].get(BASELINE, Learner(BASELINE)) != Learner(BASELINE):
        raise HoldwaterError(f"{BASELINE!r} is the baseline's name, and takes no parameters.")
    return {
        name: learner if learner.algorithm == AUTO else checked(learner)
        for name, learner in options.layers[0].items()
    }


def series_table(data: Any, read: ReadOptions) -> Table:
    """A pandas index that holds dates or has a name becomes a column."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.Series | pandas.DataFrame):
        data = data.to_frame(data.name or "x0") if isinstance(data, pandas.Series) else data
        index = (
            data.index.to_timestamp() if isinstance(data.index, pandas.PeriodIndex) else data.index
        )
        if isinstance(index, pandas.DatetimeIndex) and index.name is None:
            index = index.rename("time")
        if all(name is not None and name not in data.columns for name in index.names):
            data = data.set_axis(index).reset_index()
    table = read_table(data, read)
    if not table.frame.height:
        raise HoldwaterError(f"There are no rows in {table.name}.")
    # As text, a time of day is read as one.
    return replace(table, frame=table.frame.cast({pl.Time: pl.String}))


def _columns(value: Any, table: Table) -> list[str]:

    return list(dict.fromkeys(listed_columns(names(value), table)))


def _time(value: Any, table: Table) -> str | tuple[str, ...] | bool | None:
    if value is None or isinstance(value, bool):
        return value
    columns = _columns(value, table)
    return tuple(columns) if len(columns) > 1 else next(iter(columns), None)


def _hierarchy(value: Any, table: Table) -> tuple[tuple[str, ...], ...]:
    """A list of lists. One list of names, or one name, is a single nest."""
    if value is None:
        return ()
    if not isinstance(value, str | list | tuple):
        raise HoldwaterError("hierarchy is lists of columns, as in [['state', 'store'], ['item']].")
    flat = isinstance(value, str) or all(isinstance(each, str) for each in value)
    nests = [tuple(listed_columns(names(nest), table)) for nest in ([value] if flat else value)]
    columns = [name for nest in nests for name in nest]
    if twice := [name for name in columns if columns.count(name) > 1]:
        raise HoldwaterError(f"{twice[0]!r} is in the hierarchy twice. Name each column once.")
    return tuple(nest for nest in nests if nest)


def _names_columns(future: Any, table: Table) -> bool:
    if isinstance(future, list | tuple):
        return all(isinstance(each, str) for each in future)
    if isinstance(future, PathLike) or not isinstance(future, str):
        return False
    parts = [future] if future in table.frame.columns else future.split(",")
    return bool(match_columns(parts, table.frame.columns, table.name))


def _fill(value: Any) -> float | str | None:
    word = str(value).strip().lower()
    if value is None or word in ("missing", "previous"):
        return "previous" if word == "previous" else None
    number = 0 if word == "zero" else next(iter(_numbers(value)), None)
    if not isinstance(number, int | float) or not math.isfinite(number):
        raise HoldwaterError(f"fill is a number, 'previous' or 'missing', not {value!r}.")
    return float(number)


def history_of(data: Any, given: Mapping[str, Any], options: Options) -> History:
    horizon, fill, future = horizon_of(given), _fill(given.get("fill")), given.get("future")
    if not isinstance(options.types, Mapping | None):
        raise HoldwaterError("types maps column names to types, as in {'zip': 'category'}.")
    table = series_table(data, options.read)
    table = replace(table, frame=table.frame.drop(_columns(options.drop, table)))

    def column(name: Any) -> Any:
        found = name is None or isinstance(name, bool)
        return name if found else find_column(name, table.frame.columns, table.name)

    named = future is None or _names_columns(future, table)
    roles = Roles(
        horizon=horizon,
        target=column(options.target),
        time=_time(options.time, table),
        ids=_columns(given["id"] or (), table) if "id" in given else None,
        ahead=_columns(future, table) if named else (),
        static=_columns(given.get("static"), table),
        freq=given.get("freq"),
        fill=fill,
        types={column(name): kind for name, kind in (options.types or {}).items()},
        na=options.na,
        hierarchy=_hierarchy(given.get("hierarchy"), table),
    )
    return learn_history(table, roles, None if named else series_table(future, ReadOptions()))


def cut_of(option: str, value: Any, layout: SeriesLayout) -> float | FromStep | None:
    cut = parse_cut(option, value)
    if isinstance(cut, SecondTable) or (option == "valid" and cut == 0):
        raise HoldwaterError(
            f"In a forecast, {option} is a share of the history, a date or 'time>=1000'."
        )
    if not isinstance(cut, Boundary):
        return cut
    find_column(cut.column or layout.time, [layout.time], "the series' clock")
    grid = layout.grid
    if not grid.dated:
        number = _numbers(str(cut.value))[0]
        if cut.column is None or isinstance(number, str):
            raise HoldwaterError(f"The times are numbers, so write {option}='{layout.time}>=N'.")
        return FromStep(math.ceil(np.clip((number - grid.origin) / grid.tick - 1e-6, -1e17, 1e17)))
    parse_value(layout.schema[layout.time], cut.value)
    typed = layout.schema.select([layout.time]).apply(read_table({layout.time: [cut.value]})).frame
    instant, wall = (
        each.to_physical().to_numpy()
        for each in (typed[layout.time], local_times(typed, layout.time))
    )
    position = grid.positions(instant, wall)
    return FromStep(int(position[0] + (grid.unit != "time" and grid.times(position)[0] < wall[0])))
