"""Reading the options that commands share: their spellings and checks."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from os import PathLike
from typing import Any

from holdwater.errors import HoldwaterError
from holdwater.io.reading import ReadOptions
from holdwater.learners.learner import Learner
from holdwater.options.recipe import parse_layers
from holdwater.options.reference import USUAL_SEED
from holdwater.scoring.decision import Prices
from holdwater.scoring.metrics import Metric

READ_OPTIONS = tuple(each.name for each in fields(ReadOptions))
RUN_OPTIONS = ("seed", "threads", "time_limit", "cache", "dask")
SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3_600, "d": 86_400, "w": 604_800}
MOST_FOLDS = 1_000


@dataclass(frozen=True, eq=False)
class Options:
    """options/reference.py says what each means."""

    target: Any = None
    task: str | None = None
    metric: str | Metric | None = None
    time: Any = None
    group: str | bool | None = None
    test: Any = None
    valid: Any = None
    folds: int | str | None = None
    repeats: int | str | None = None
    gap: Any = None
    weight: str | None = None
    exposure: str | None = None
    quantiles: tuple[float, ...] = ()
    monotone: Mapping[str, int] = field(default_factory=dict)
    family: str | None = None
    cluster: str | None = None
    positive: Any = None
    threshold: float | None = None
    cost: Prices | None = None
    drop: tuple[str, ...] = ()
    trust: tuple[str, ...] = ()
    types: Mapping[str, str] | None = None
    na: Any = None
    min_count: int | None = None
    layers: tuple[dict[str, Learner], ...] | None = None
    time_limit: float | None = None
    train_on_all: bool = True
    seed: int = USUAL_SEED
    threads: int | None = None
    cache: str | PathLike[str] | None = None
    dask: Any = None
    read: ReadOptions = field(default_factory=ReadOptions)


def parse_options(given: Mapping[str, Any]) -> Options:
    """Reads the shared options out of `given`, and leaves the others to their commands."""
    ours = {each.name: given[each.name] for each in fields(Options) if each.name in given}
    options = Options(**ours, read=read_options(given))
    if not isinstance(options.train_on_all, bool):
        raise HoldwaterError(f"train_on_all is true or false, not {options.train_on_all!r}.")
    return replace(
        options,
        folds=_count_or_column("folds", options.folds, 2),
        repeats=_count_or_column("repeats", options.repeats, 1),
        threshold=None if options.threshold is None else share("threshold", options.threshold),
        cost=_prices(options.cost),
        exposure=_one_column("exposure", options.exposure),
        quantiles=quantile_levels(options.quantiles),
        monotone=_directions(options.monotone),
        cluster=_one_column("cluster", options.cluster),
        drop=names(options.drop),
        trust=names(options.trust),
        min_count=whole("min_count", options.min_count, 1),
        layers=None if options.layers is None else parse_layers(options.layers),
        time_limit=None
        if options.time_limit is None
        else seconds("time_limit", options.time_limit),
        seed=whole("seed", options.seed, 0, 2**31 - 1_000),
        threads=whole("threads", options.threads, 1, 4_096),
    )


def read_options(given: Mapping[str, Any]) -> ReadOptions:
    return ReadOptions(**{key: given[key] for key in READ_OPTIONS if key in given})


def names(value: Any) -> tuple[str, ...]:
    many = isinstance(value, Collection) and not isinstance(value, str)
    return tuple(map(str, value if many else [] if value is None else [value]))


def whole(option: str, value: Any, least: int, most: int = 2**62) -> Any:
    if value is None:
        return None
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        span = f"of {least} or more" if most == 2**62 else f"from {least} to {most:,}"
        raise HoldwaterError(f"{option} must be a whole number {span}, not {value!r}.")
    return int(value)


def share(option: str, value: Any) -> float:
    """A number strictly between 0 and 1. A percentage is refused, not guessed at."""
    if isinstance(value, Real) and 0 < float(value) < 1:
        return float(value)
    percent = isinstance(value, Real) and 1 < float(value) < 100
    hint = f" For {value}%, write {option}={float(value) / 100:g}." if percent else ""
    raise HoldwaterError(f"{option}={value!r} is not between 0 and 1.{hint}")


def quantile_levels(value: Any) -> tuple[float, ...]:
    """In rising order, from numbers or from text such as "0.1,0.9"."""
    try:
        levels = {float(part) for each in names(value) for part in each.split(",")}
    except ValueError:
        raise HoldwaterError(f"quantiles are numbers between 0 and 1, not {value!r}.") from None
    return tuple(share("quantiles", level) for level in sorted(levels))


def _directions(value: Any) -> dict[str, int]:
    """From a dict, or from text such as "income=-1,debt=+1"."""
    if isinstance(value, Mapping):
        pairs = list(value.items())
    else:
        entries = (
            part for each in names(value) for part in re.split(r"(?<==[-+]1),|(?<==1),", each)
        )
        pairs = [entry.rpartition("=")[::2] for entry in entries]
    signs = {1: 1, "1": 1, "+1": 1, -1: -1, "-1": -1, 0: 0, "0": 0}
    for name, sign in pairs:
        if name == "" or not isinstance(sign, Real | str) or sign not in signs:
            raise HoldwaterError(
                f"monotone gives each column +1 or -1, as in income=-1, not {value!r}."
            )
    return {str(name): signs[sign] for name, sign in pairs if signs[sign]}


def _prices(value: Any) -> Prices | None:
    """From a dict, or from text such as "false_positive=1,false_negative=5"."""
    if value is None:
        return None
    entries = (part.partition("=")[::2] for each in names(value) for part in each.split(","))
    pairs = value.items() if isinstance(value, Mapping) else entries
    try:
        prices = Prices(**{key.strip().replace("-", "_"): float(price) for key, price in pairs})
        if 0 < prices.break_even < 1 and prices.false_positive > 0:
            return prices
    except (AttributeError, TypeError, ValueError, ZeroDivisionError):
        pass
    raise HoldwaterError(
        "cost gives false_positive and false_negative a price above 0 each, as in "
        f"false_positive=1,false_negative=5, not {value!r}."
    )


def _one_column(option: str, value: Any) -> str | None:
    if value is not None and not isinstance(value, str):
        raise HoldwaterError(f"{option} takes the name of one column.")
    return value


def seconds(option: str, value: Any) -> float:
    if hasattr(value, "total_seconds"):
        value = value.total_seconds()
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)", str(value).strip().lower())
    if not match or (match[2] or "s") not in SECONDS or float(match[1]) <= 0:
        raise HoldwaterError(
            f"{option}={value!r} is not a length of time such as 90, '10m' or '7d'."
        )
    return float(match[1]) * SECONDS[match[2] or "s"]


def _count_or_column(option: str, value: Any, least: int) -> int | str | None:
    if isinstance(value, str) and not value.strip().lstrip("-").isdecimal():
        return value
    return whole(option, int(value) if isinstance(value, str) else value, least, MOST_FOLDS)
