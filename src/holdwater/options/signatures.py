"""Between a public function's typed parameters and the options that a run reads."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from functools import wraps
from os import PathLike
from typing import Any, ParamSpec, TypeVar

from holdwater.errors import HoldwaterError, did_you_mean
from holdwater.options.recipe import read_recipe
from holdwater.options.reference import FITTING, Option

P = ParamSpec("P")
R = TypeVar("R")
# A path, a pandas or polars frame, an array, a dict of columns or a list of rows.
TableLike = Any
Columns = str | list[str] | tuple[str, ...]

# The parameters that hold the rows. All others are options.
INPUTS = ("self", "data", "rows", "history")
OUTPUTS = ("out", "save", "plot", "report")


def takes(reference: Mapping[str, Option]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Explains a function's options in its docstring, and refuses any that it does not have."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        known = list(inspect.signature(function).parameters)

        @wraps(function)
        def checked(*arguments: P.args, **keywords: P.kwargs) -> R:
            for name in keywords:
                _refuse_unknown(name, known)
            return function(*arguments, **keywords)

        entries = [_entry(name, reference[name]) for name in known if name in reference]
        heading = [inspect.cleandoc(function.__doc__ or ""), "", "Parameters", "----------"]
        checked.__doc__ = "\n".join([*heading, *entries])
        return checked

    return decorate


def _entry(name: str, option: Option) -> str:
    default = "" if option.default is None else f" Default: {option.default}."
    return "\n".join([name, *(f"    {line}" for line in textwrap.wrap(option.meaning + default))])


def _refuse_unknown(name: str, known: list[str]) -> None:
    if name not in known:
        options = [each for each in known if each not in INPUTS]
        raise HoldwaterError(f"No option {name!r} here. {did_you_mean(name, options)}")


def given_options(arguments: Mapping[str, Any], recipe_is_fits: bool = False) -> dict[str, Any]:
    """The options among a function's `locals()` that are not None, over those of its recipe.

    With `recipe_is_fits`, what only `fit` can use is passed over, so one recipe serves both.
    """
    known = [name for name in arguments if name not in INPUTS]
    given = {name: arguments[name] for name in known if arguments[name] is not None}
    if "recipe" in given:
        recipe = read_recipe(given.pop("recipe"))
        if recipe_is_fits:
            unused = (FITTING.keys() - known) | {*OUTPUTS}
            recipe = {name: value for name, value in recipe.items() if name not in unused}
        for name in recipe:
            _refuse_unknown(name, [each for each in known if each != "recipe"])
        given = recipe | given
    for name in (*OUTPUTS, "cache"):
        if not isinstance(given.get(name, ""), str | PathLike):
            raise HoldwaterError(f"{name} is a path, not {given[name]!r}.")
    return given
