"""What a page is made of. The template has a macro for each kind, and escapes all text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from holdwater.findings import Finding
from holdwater.report.html.axes import Axis, number_axis
from holdwater.summary import Provenance


@dataclass(frozen=True)
class Block:
    title: str
    caption: str
    # How much of a wide screen it takes: "third", "half" or "full".
    size: str = field(default="half", kw_only=True)

    @property
    def kind(self) -> str:
        return type(self).__name__.removesuffix("Block").lower()


@dataclass(frozen=True)
class Mark:
    """`shape`: line, thin, dashes, dots, cloud, bars, or, from `y` to `top`, band or whiskers."""

    shape: str
    x: Any
    y: Any
    top: Any = None
    # A colour of the style sheet: main, grey, warm, or c1 to c5.
    tone: str = "main"
    label: str = ""

    def path(self, across: Axis, up: Axis) -> str:
        """In a square of side 100. A line breaks where a value is missing."""
        x, y = across(self.x), np.round(100 - up(self.y), 2)
        top = np.round(100 - up(np.zeros(len(x)) if self.top is None else self.top), 2)
        known = ~np.isnan(x + y + top)
        fresh = ~np.append(False, known[:-1])
        x, y, top, fresh = (each[known] for each in (x, y, top, fresh))
        if self.shape == "band":
            outline = zip([*x, *x[::-1]], [*y, *top[::-1]], strict=True)
            return "".join(f"{'L' if at else 'M'}{a:g} {b:g}" for at, (a, b) in enumerate(outline))
        if self.shape == "bars":
            half = 0.42 * (np.diff(x).min() if len(x) > 1 else 20)
            bars = zip(x, y, top, strict=True)
            return "".join(f"M{a - half:g} {c:g}V{b:g}h{2 * half:g}V{c:g}z" for a, b, c in bars)
        if self.shape == "whiskers":
            return "".join(f"M{a:g} {b:g}V{c:g}" for a, b, c in zip(x, y, top, strict=True))
        # A stroke of no length is drawn as a dot, and stays round however the chart is stretched.
        starts = fresh | (self.shape in ("dots", "cloud"))
        points = zip(x, y, starts, strict=True)
        return "".join(f"M{a:g} {b:g}h0" if new else f"L{a:g} {b:g}" for a, b, new in points)


@dataclass(frozen=True)
class Plot(Block):
    x: Axis
    y: Axis
    marks: Sequence[Mark]

    @property
    def legend(self) -> list[Mark]:
        return list({mark.label: mark for mark in self.marks if mark.label}.values())


@dataclass(frozen=True)
class Range:
    """A line of a table that is also drawn: a dot, its interval and perhaps a hollow dot."""

    label: str
    cells: Sequence[str]
    value: float | None
    low: float | None = None
    high: float | None = None
    hollow: float | None = None
    tone: str = "main"
    # False for a value so far off that it would squeeze the others into a point.
    scaled: bool = True


@dataclass(frozen=True)
class Ranges(Block):
    header: Sequence[str]
    rows: Sequence[Range]
    reference: float | None = None
    percent: bool = False
    # A scale to use in place of one that fits the rows.
    scale: Axis | None = None

    @property
    def axis(self) -> Axis:
        rows = [(row.value, row.low, row.high, row.hollow) for row in self.rows if row.scaled]
        return self.scale or number_axis(rows, self.reference, percent=self.percent)

    @property
    def widths(self) -> list[int]:
        """In characters: of the labels, then of each column of figures."""
        lines = [[row.label, *row.cells] for row in self.rows] + [self.header] * bool(self.header)
        return [max(map(len, column)) for column in zip(*lines, strict=True)]


@dataclass(frozen=True)
class TableBlock(Block):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    # From 0 to 1, for each cell after the first of its row.
    shades: Any = None


@dataclass(frozen=True)
class Lane:
    label: str
    # Each span's start, end and role: train, valid, test or unused.
    spans: Sequence[tuple[float, float, str]]


@dataclass(frozen=True)
class Lanes(Block):
    axis: Axis
    lanes: Sequence[Lane]
    # By role.
    legend: dict[str, str]


@dataclass(frozen=True)
class Node:
    label: str
    note: str = ""
    # Its share of the next layer's blend, if there is one.
    weight: float | None = None


@dataclass(frozen=True)
class Diagram(Block):
    layers: Sequence[Sequence[Node]]


@dataclass(frozen=True)
class Findings(Block):
    findings: Sequence[Finding]
    passed: Sequence[str]


@dataclass(frozen=True)
class Notes(Block):
    items: Sequence[str]


@dataclass(frozen=True)
class Section:
    title: str
    lead: str
    # None stands for a block that there was nothing to draw for.
    blocks: Sequence[Block | None]

    @property
    def drawn(self) -> list[Block]:
        return [block for block in self.blocks if block]


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    detail: str


@dataclass(frozen=True)
class Page:
    kind: str
    title: str
    facts: str
    question: str
    verdict: str
    reason: str
    tiles: Sequence[Tile]
    picture: Block | None
    steps: Sequence[str]
    sections: Sequence[Section]
    provenance: Provenance
