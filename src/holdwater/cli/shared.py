"""Options that several commands take, and printing a result."""

import json
from collections.abc import Callable
from typing import Any

import click

from holdwater.errors import HoldwaterError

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


reading = together(
    option("encoding", "NAME", "Text encoding, if detection is wrong."),
    option("separator", "CHAR", "Cell separator, if detection is wrong."),
    option("header-row", "N", "The row with the column names, from 1; 0 for none.", type=int),
    option("sheet", "NAME", "The sheet of a workbook."),
)
typing = together(
    option("types", "COL=TYPE", "number, category, date or text. Repeatable.", multiple=True),
    option("na", "[COL=]MARK", "A further mark for a missing value. Repeatable.", multiple=True),
    option("drop", "COLS", "Columns to leave out. Repeatable.", multiple=True),
    reading,
)
recipe = option("recipe", "FILE", "A TOML file of options. Those given here override it.")
target = option("target", "COL", "The column to predict.")
report = option("report", "FILE", "Write an HTML report.")
seed = option("seed", "N", "Random seed. [default: 0]", type=int)
layer = option("layer", "A,B", "One layer of candidates. Repeat it to stack.", multiple=True)
trusted = option("trusted", "TYPE", "A further type that the model may hold.", multiple=True)
splitting = together(
    option("time", "COL", "Score on later rows. [default: detected]"),
    flag("no-time", "Do not look for a time column."),
    option("group", "COL", "Score on unseen entities. [default: detected]"),
    flag("no-group", "Do not look for entities or copied rows."),
    option("test", "CUT", "A fraction, a date, 'COL>=N', a second table, or 0 for none."),
    option("valid", "CUT", "One validation set in place of folds, written like --test."),
    option("gap", "SPAN", "Time left out before the scored rows, such as 7d."),
    option("task", "KIND", "binary, multiclass or regression. [default: inferred]"),
    seed,
)
scoring = together(
    option("metric", "NAME", "[default: rmse, auc or logloss]"),
    option("folds", "N|COL", "A count, or a column that assigns them."),
    option("repeats", "N|COL", "How often to repeat the folds."),
    option("weight", "COL", "A column of row weights."),
    option("positive", "LABEL", "The positive class."),
    option("threshold", "P", "The probability from which it is predicted.", type=float),
    option("trust", "COLS", "Columns to use although the audit would not.", multiple=True),
    option("min-count", "N", "Rows that a category needs for its own dummy.", type=int),
)
working = together(
    option("time-limit", "SPAN", "Wall-clock limit for the whole run, such as 90 or 10m."),
    option("threads", "N", "[default: all cores]", type=int),
    option("cache", "DIR", "Keep finished jobs here, to resume from."),
    option("dask", "ADDRESS", "Run the jobs on this Dask scheduler."),
)
train_on_all = click.option(
    "--train-on-all/--no-train-on-all",
    default=None,
    help="After scoring, let the final model learn from every row. [default: on]",
)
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
