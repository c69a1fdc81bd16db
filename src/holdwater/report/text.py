"""Plain text and plain data for any result."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import fields, is_dataclass
from typing import Any
from unicodedata import combining, east_asian_width

from holdwater.messages import printable

WIDTH = 80


def wrapped(text: str, indent: str = "", hanging: str | None = None) -> str:
    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent if hanging is None else hanging,
        break_on_hyphens=False,
    )


def figure(value: float | None, like: float | None = None) -> str:
    """About four digits, with as many decimals as `like` would get."""
    if value is None or math.isnan(value):
        return ""
    size = abs(value if like is None else like)
    if not abs(value) < 1e12 or (size and not 1e-4 <= size < 1e12):
        return f"{value:.3g}"
    return f"{value:z,.{max(3 - math.floor(math.log10(size or 0.1)), 0)}f}"


def _columns(text: str) -> int:
    """In a terminal, a Chinese or Japanese character takes two, and a combining accent none."""
    return sum(1 + (east_asian_width(c) in "WF") for c in text if not combining(c))


def aligned(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The first column to the left, and the others to the right."""
    lines = [[printable(cell) for cell in line] for line in (header, *rows)]
    widths = [max(map(_columns, column)) for column in zip(*lines, strict=True)]
    widths[0] = min(widths[0], max(WIDTH - sum(widths[1:]) - 2 * len(widths), 20))
    text = []
    for first, *rest in lines:
        *above, last = textwrap.wrap(first, widths[0], subsequent_indent=" ") or [""]
        cells = [last + " " * (widths[0] - _columns(last))]
        cells += [
            " " * (n - _columns(cell)) + cell for cell, n in zip(rest, widths[1:], strict=True)
        ]
        text += [*(f"  {part}" for part in above), ("  " + "  ".join(cells)).rstrip()]
    return "\n".join(text)


def plain(value: Any) -> Any:
    """As JSON holds it, with null for a number that is not finite."""
    if is_dataclass(value):
        return {each.name: plain(getattr(value, each.name)) for each in fields(value)}
    if hasattr(value, "to_dicts"):
        return plain(value.to_dicts())
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)
