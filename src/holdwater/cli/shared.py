"""Options that several commands take, and printing a result."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import click

from holdwater.errors import HoldwaterError
from holdwater.options.reference import LOADING, READING, TYPING, Option

Decorator = Callable[[Any], Any]
NOT_HOLDING = 3


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def option(name: str, metavar: str, text: str, **more: Any) -> Decorator:
    return click.option(f"--{name}", metavar=metavar, help=text, **more)


def flag(name: str, text: str) -> Decorator:
    return click.option(f"--{name}", is_flag=True, help=text)


def options(reference: Mapping[str, Option], *names: str, required: str = "") -> Decorator:
    """The command line's form of these options, with the help that Python shows for them too."""
    return together(*(_option(name, reference[name], name == required) for name in names))


def _option(name: str, described: Option, required: bool) -> Decorator:
    # A sentence on what False means in Python becomes the help of a --no-... flag.
    meaning, _, when_false = described.meaning.partition(" False: ")
    text = meaning + " Repeatable." * described.repeatable
    text += "" if described.default is None else f" [default: {described.default}]"
    word = "layer" if name == "layers" else name.replace("_", "-")
    if not described.placeholder:
        return click.option(f"--{word}/--no-{word}", default=None, help=text)
    more = {"type": described.type, "multiple": described.repeatable, "required": required}
    opposite = [flag(f"no-{word}", when_false.capitalize())] * bool(when_false)
    return together(option(word, described.placeholder, text, **more), *opposite)


SPLIT = ("time", "group", "test", "valid", "gap", "task", "metric", "weight", "seed")
VALIDATION = ("folds", "repeats", "positive", "trust")
TRAINING = ("threshold", "min_count", "train_on_all", "time_limit", "threads", "cache", "dask")
reading = options(READING, *READING)
typing = together(options(TYPING, *TYPING), reading)
trusted = options(LOADING, "trusted")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
printing = together(as_json, flag("strict", "Exit with 3 unless the verdict is 'holds'."))


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were typed, as the Python API takes them."""
    typed = {key: value for key, value in options.items() if value is not None and value != ()}
    for role in ("time", "group"):
        if typed.pop(f"no_{role}", False):
            if role in typed:
                raise HoldwaterError(f"Give --{role} or --no-{role}, not both.")
            typed[role] = False
    if "layer" in typed:
        typed["layers"] = [
            [each] if "~" in each else each.split(",") for each in typed.pop("layer")
        ]
    if "types" in typed:
        entries = (part for each in typed["types"] for part in _entries(each))
        typed["types"] = {entry.rpartition("=")[0]: entry.rpartition("=")[2] for entry in entries}
        if "" in typed["types"]:
            raise HoldwaterError("Write --types as COLUMN=TYPE, such as zip=category.")
    return typed


def _entries(text: str) -> list[str]:
    parts = text.split(",")
    return parts if all("=" in part for part in parts) else [text]


def echo_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def finish(result: Any, as_json: bool, strict: bool, text: str | None = None) -> int:
    """Prints a result, and gives the exit status."""
    if as_json:
        echo_json(result.to_dict())
    else:
        click.echo(str(result) if text is None else text)
    return NOT_HOLDING if strict and result.verdict != "holds" else 0
