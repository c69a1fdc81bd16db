"""Write docs/reference from the docstrings and the command line's options.

Usage: python tools/reference.py
"""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from types import FunctionType
from typing import Any

import click

import holdwater as hw
from holdwater.cli import holdwater as program
from holdwater.results.base import Result

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "reference"
OURS = ("holdwater.results", "holdwater.api")
WRITTEN_BY = "<!-- Written by tools/reference.py. Edit the docstrings and options/ instead. -->"


def pages() -> dict[Path, str]:
    parts = {"python.md": python_page(), "command-line.md": command_line_page()}
    return {FOLDER / name: "\n\n".join([WRITTEN_BY, *each]) + "\n" for name, each in parts.items()}


def python_page() -> Iterator[str]:
    yield "# Python reference"
    yield "After `import holdwater as hw`. An option that is left out, or `None`, has its default."
    explained: dict[tuple[str, str], str] = {}
    for name in hw.__all__:
        value = getattr(hw, name)
        if value is hw.Model:
            yield "## Every result"
            yield inspect.getdoc(Result)
            yield from _members("result", [Result], explained)
        yield f"## {name}"
        yield from _described(f"hw.{name}", value, explained)
        # Not what a class has from Python, from scikit-learn or from being a result.
        bases = [each for each in getattr(value, "__mro__", ()) if each.__module__.startswith(OURS)]
        yield from _members(name, [each for each in bases if each is not Result], explained)


def _members(owner: str, bases: list[type], explained: dict[tuple[str, str], str]) -> Iterator[str]:
    members = {name: each for base in reversed(bases) for name, each in vars(base).items()}
    for name, each in members.items():
        if name[0] != "_" and isinstance(each, FunctionType | property | cached_property):
            yield f"### {owner}.{name}"
            yield from _described(f"{owner}.{name}", each, explained)


def _described(name: str, value: Any, explained: dict[tuple[str, str], str]) -> Iterator[str]:
    made_by_users = inspect.isclass(value) and not issubclass(
        value, Result | Exception | hw.Score | hw.Finding
    )
    if inspect.isfunction(value) or made_by_users:
        yield f"```text\n{name}({_parameters(value)})\n```"
    text, _, options = inspect.getdoc(value).partition("\n\nParameters\n----------\n")
    yield text
    rows, repeated = [], {}
    for option, meaning in re.findall(r"^(\w+)\n((?:    .*\n?)+)", options, re.MULTILINE):
        entry = (option, " ".join(meaning.split()))
        if (first := explained.setdefault(entry, name)) == name:
            rows.append((f"`{option}`", entry[1]))
        else:
            repeated.setdefault(first, []).append(f"`{option}`")
    if rows:
        yield _table(rows)
    for first, names in repeated.items():
        yield f"As for `{first}`: {', '.join(names)}."


def _parameters(value: Any) -> str:
    parameters = [
        each for each in inspect.signature(value).parameters.values() if each.name != "self"
    ]
    keywords = [each for each in parameters if each.kind == each.KEYWORD_ONLY]
    shown = [
        str(each.replace(annotation=each.empty)) for each in parameters if each not in keywords
    ]
    named = [each.name for each in keywords] if len(keywords) <= 12 else ["..."]
    return ", ".join([*shown, *["*"] * bool(keywords), *named])


def command_line_page() -> Iterator[str]:
    yield "# Command line reference"
    yield "`--help` prints the same. See also [exit status](../options.md#output-and-exit-status)."
    explained: dict[tuple[str, str], str] = {}
    for name, command in program.commands.items():
        context = click.Context(command, info_name=f"holdwater {name}")
        yield f"## holdwater {name}"
        yield f"```sh\n{command.get_usage(context).removeprefix('Usage: ')}\n```"
        yield inspect.cleandoc(command.help or "")
        options = [each for each in command.params if isinstance(each, click.Option)]
        records = [each.get_help_record(context) for each in options]
        rows, repeated = [], {}
        for written, meaning in filter(None, records):
            if (first := explained.setdefault((written, meaning), name)) == name:
                rows.append((f"`{written}`", meaning))
            else:
                repeated.setdefault(first, []).append(f"`{written.split()[0]}`")
        if rows:
            yield _table(rows)
        for first, names in repeated.items():
            yield f"As for [{first}](#holdwater-{first}): {', '.join(names)}."


def _table(rows: list[tuple[str, str]]) -> str:
    lines = [("Option", "Meaning"), ("---", "---"), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines
    )


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
