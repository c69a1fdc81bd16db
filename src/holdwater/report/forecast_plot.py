"""History, backtest and forecast as a matplotlib figure."""

from collections.abc import Sequence
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from holdwater.errors import HoldwaterError
from holdwater.io.writing import atomic_path
from holdwater.messages import printable
from holdwater.report.terminal import metric_name
from holdwater.report.text import figure
from holdwater.series.summary import Drawn, ForecastSummary, Stretch

FORMATS = ("png", "svg", "pdf")
HISTORY, BACKTEST, FORECAST = "#333333", "#d9730d", "#1769aa"


def check_format(path: str | PathLike[str] | None) -> None:
    if path is not None and _format(path) not in FORMATS:
        raise HoldwaterError(f"A plot is a .png, .svg or .pdf file, not {Path(path).name!r}.")


def _format(path: str | PathLike[str]) -> str:
    return Path(path).suffix[1:].lower()


def plot(summary: ForecastSummary, drawn: Sequence[Drawn], path: str | PathLike[str] | None) -> Any:
    from matplotlib.figure import Figure

    check_format(path)
    columns = 1 if len(drawn) < 4 else 2
    rows = -(-len(drawn) // columns)
    # No pyplot, which would open a window or keep the figure alive.
    page = Figure(figsize=(7 + 3 * columns, 1.4 + 2.6 * rows), layout="constrained")
    for at, each in enumerate(drawn, 1):
        _draw(page.add_subplot(rows, columns, at), each, summary)
    entries = {str(line.get_label()): line for axes in page.axes for line in axes.get_lines()}
    title = f"Shaded: {100 * summary.level:g}% interval"
    page.legend(
        entries.values(), entries, loc="outside lower center", ncols=3, frameon=False, title=title
    )
    page._repr_png_ = lambda: _png(page)  # type: ignore[attr-defined]
    if path is not None:
        with atomic_path(path) as temporary:
            page.savefig(temporary, format=_format(path), dpi=120)
    return page


def _png(page: Any) -> bytes:
    """Lets a notebook show the figure."""
    image = BytesIO()
    page.savefig(image, format="png")
    return image.getvalue()


def _draw(axes: Any, drawn: Drawn, summary: ForecastSummary) -> None:
    axes.plot(drawn.history, color=HISTORY, linewidth=1, label="history", marker=".", markersize=2)
    for stretch in drawn.backtests:
        _stretch(axes, stretch, BACKTEST, "backtest")
    _stretch(axes, drawn.forecast, FORECAST, "forecast")
    scored = "" if drawn.score is None else f"{metric_name(summary.metric)} {figure(drawn.score)}"
    about = ", ".join(filter(None, [drawn.role, scored]))
    title = printable(drawn.name[:60]) + (f" ({about})" if about else "")
    axes.set_title(title, loc="left", fontsize=10, parse_math=False)
    ticks = np.unique(np.linspace(0, len(drawn.times) - 1, 5).astype(int))
    axes.set_xticks(ticks, [drawn.times[tick][:16] for tick in ticks], fontsize=8)
    axes.tick_params(axis="y", labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)


def _stretch(axes: Any, stretch: Stretch, colour: str, label: str) -> None:
    steps = stretch.start + np.arange(len(stretch.forecast))
    lone = len(steps) == 1
    axes.plot(steps, stretch.forecast, color=colour, linewidth=1.3, label=label, marker="o" * lone)
    axes.fill_between(steps, stretch.low, stretch.high, color=colour, alpha=0.2, linewidth=4 * lone)
