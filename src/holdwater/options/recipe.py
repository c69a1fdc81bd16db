"""Layers of candidates as users write them, in Python or in a TOML recipe."""

import tomllib
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from holdwater.errors import HoldwaterError
from holdwater.learners.learner import Learner

MOST_RECIPE_BYTES = 1_000_000
# In a layer, it stands for the automatic portfolio.
AUTO = "auto"
RESERVED_NAMES = ("blend", "row", "set", "fold")


def read_recipe(path: str | PathLike[str]) -> dict[str, Any]:
    file = Path(path)
    try:
        if file.stat().st_size > MOST_RECIPE_BYTES:
            raise ValueError(f"it is over {MOST_RECIPE_BYTES:,} bytes")
        recipe = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise HoldwaterError(f"Cannot read the recipe {file.name}: {error}") from error
    return {key.replace("-", "_"): value for key, value in recipe.items()}


def parse_layers(layers: Any) -> tuple[dict[str, Learner], ...]:
    """Each layer as named learners. Names are unique across the layers."""
    if not isinstance(layers, list | tuple) or not any(map(_is_layer, layers)):
        # A flat list is one layer, since a stack of lone candidates is hardly ever meant.
        layers = [layers]
    taken: set[str] = set()
    return tuple(parse_candidates(layer, taken) for layer in layers)


def _is_layer(value: Any) -> bool:
    return isinstance(value, list | tuple | Mapping)


def parse_candidates(layer: Any, taken: set[str] | None = None) -> dict[str, Learner]:
    taken = set() if taken is None else taken
    entries: Iterable[tuple[Any, Any]]
    if isinstance(layer, Mapping):
        entries = layer.items()
    else:
        entries = ((None, each) for each in (layer if _is_layer(layer) else [layer]))
    named = {}
    for given, value in entries:
        if isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str):
            given, value = value
        learner = _learner(value, given)
        name = base = learner.name if given is None else str(given)
        if name in RESERVED_NAMES or (name == "baseline" and learner != Learner("baseline")):
            raise HoldwaterError(f"A candidate cannot be called {name!r}. Choose another name.")
        suffix = 1
        while name in taken:
            suffix += 1
            name = f"{base}_{suffix}"
        taken.add(name)
        named[name] = learner
    if not named:
        raise HoldwaterError("A layer needs at least one candidate, as in layers=[['lightgbm']].")
    return named


def _learner(value: Any, name: Any) -> Learner:
    if isinstance(value, Learner):
        return value
    if not isinstance(value, Mapping):
        return Learner(value)
    parameters = {str(key): each for key, each in value.items()}
    algorithm = parameters.pop("learner", name)
    if algorithm is None:
        raise HoldwaterError(f"The candidate {value!r} needs a learner, as in learner = 'forest'.")
    return Learner(algorithm, **parameters)
