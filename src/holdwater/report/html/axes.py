"""Scales from values to percentages of a chart, with round ticks."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

MOST_TICKS = 6
# From coarse to fine: a NumPy time unit, the steps that read well in it, and how much to show.
CALENDAR = (
    ("Y", (500, 100, 50, 20, 10, 5, 2, 1), slice(None)),
    ("M", (6, 3, 2, 1), slice(None)),
    ("D", (14, 7, 2, 1), slice(None)),
    ("m", (720, 360, 180, 60, 30, 10, 5, 1), slice(5, None)),
    ("s", (30, 10, 5, 1), slice(11, None)),
)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    # Each tick's value and label.
    marks: tuple[tuple[float, str], ...]
    title: str = ""

    def __call__(self, values: Any) -> Any:
        """Positions from 0 to 100. What lies beyond is drawn at the edge."""
        shares = (np.asarray(values, dtype=float) - self.low) / (self.high - self.low)
        return np.round(np.clip(100 * shares, 0, 100), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [(self(at), label) for at, label in self.marks if self.low <= at <= self.high]

    @property
    def longest(self) -> int:
        return max((len(label) for _, label in self.marks), default=0)


def extent(values: Iterable[Any], margin: float = 0.04) -> tuple[float, float]:
    """The ends of the finite values, with room to spare. They are never equal."""
    every = np.concatenate([[], *(np.asarray(each, dtype=float).ravel() for each in values)])
    every = every[np.isfinite(every)]
    low, high = (float(every.min()), float(every.max())) if len(every) else (0.0, 1.0)
    if high - low <= 1e-12 * abs(high):
        return low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
    spare = margin * (high - low)
    return low - spare * bool(low), high + spare * bool(high)


def number_axis(*values: Any, title: str = "", percent: bool = False) -> Axis:
    low, high = extent(values)
    if percent and high <= 1.05:
        high = min(high, 1.0) if low < 1 else high
    power = 10.0 ** math.floor(math.log10((high - low) / MOST_TICKS))
    step = next(m * power for m in (1, 2, 5, 10) if (high - low) / (m * power) < MOST_TICKS)
    ticks = [at * step for at in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]
    labels = [f"{100 * at:.6g}%" if percent else _short(at, step) for at in ticks]
    marks = tuple(zip(np.clip(ticks, low, high).tolist(), labels, strict=True))
    return Axis(low, high, marks[:: 1 + (max(map(len, labels)) > 7 and len(marks) > 3)], title)


def _short(value: float, step: float) -> str:
    if value == 0:
        return "0"
    if not 1e-4 <= step < 1e14:
        return f"{value:.{max(round(math.log10(abs(value) / step)), 0) + 2}g}"
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if step >= max(size / 10, 1_000):
            return f"{value / size:.12g}{suffix}"
    return f"{value:,.12g}" if abs(value) >= 10_000 else f"{value:.12g}"


def time_axis(*values: Any, dated: bool, title: str = "") -> Axis:
    """Dates are in microseconds since 1970."""
    if not dated:
        return number_axis(*values, title=title)
    low, high = extent(values, 0.01)
    best: tuple[tuple[float, str], ...] = ()
    for unit, steps, shown in CALENDAR:
        first, last = np.array([low, high]).astype("M8[us]").astype(f"M8[{unit}]").astype(int)
        for step in steps:
            # Years are counted from 1970, which is not a round number.
            start = first + step - (first + 1970 * (unit == "Y")) % step
            if len(ticks := range(start, last + 1, step)) > (5 if unit == "Y" else 4):
                if best:
                    return Axis(low, high, best, title)
                ticks = ticks[::2]
            moments = np.array(ticks, dtype=int).astype(f"M8[{unit}]")
            labels = (str(moment).replace("T", " ")[shown] for moment in moments)
            best = tuple(zip(moments.astype("M8[us]").astype(float), labels, strict=True))
    return Axis(low, high, best, title)


def step_axis(first: int, last: int, labels: Sequence[str] = (), title: str = "") -> Axis:
    """Whole steps, named by `labels` if there are any."""
    low, high = first - 0.6, last + 0.6
    if not labels:
        whole = [(at, label) for at, label in number_axis(first, last).marks if at == round(at)]
        return Axis(low, high, tuple(whole) or ((first, str(first)),), title)
    count = 5 if len(labels[last]) <= 5 else 3 if len(labels[last]) <= 10 else 2
    ticks = np.unique((first + (np.arange(count) + 0.5) / count * (last - first)).astype(int))
    return Axis(low, high, tuple((int(at), labels[at]) for at in ticks), title)
