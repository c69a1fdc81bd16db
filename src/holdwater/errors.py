"""The one exception that users see, and the wording that its messages share."""

import importlib
from collections.abc import Iterable
from difflib import get_close_matches
from types import ModuleType

_EXAMPLES = " As written: "


class HoldwaterError(ValueError):
    """Bad input or usage. The message names the cause and what to do about it."""


def did_you_mean(word: object, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists the choices if none is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    near = get_close_matches(str(word).strip().lower(), by_lower_case, n=1)
    if near:
        return f"Did you mean {by_lower_case[near[0]]!r}?"
    return f"Choose from {listed(by_lower_case.values(), most=15)}."


def listed(items: Iterable[object], most: int = 5) -> str:
    """The first few items, quoted if they are text, and a count of the rest."""
    items = list(items)
    shown = ", ".join(repr(item) if isinstance(item, str) else str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def with_examples(note: str, cells: Iterable[str]) -> str:
    """A note that quotes a table's cells. The user sees them, and a model file leaves them out."""
    return f"{note}{_EXAMPLES}{listed(dict.fromkeys(cell.strip()[:40] for cell in cells))}."


def without_examples(note: str) -> str:
    return note.partition(_EXAMPLES)[0]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise HoldwaterError(
            f"This needs the {extra!r} extra ({error}). "
            f"Install it from Holdwater's source folder with: pip install '.[{extra}]'"
        ) from error
