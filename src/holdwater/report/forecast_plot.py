"""The report's charts of series as a matplotlib figure, for a notebook or an image file."""

from collections.abc import Sequence
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from holdwater.errors import HoldwaterError
from holdwater.io.outputs import atomic_path
from holdwater.messages import printable
from holdwater.series.summary import Drawn, ForecastSummary

if TYPE_CHECKING:
    from holdwater.report.html.blocks import Plot

FORMATS = ("png", "svg", "pdf")
COLOURS = {"ink": "#333333", "warm": "#d9730d", "main": "#1769aa"}


def check_format(path: str | PathLike[str] | None) -> None:
    if path is not None and _format(path) not in FORMATS:
        raise HoldwaterError(f"A plot is a .png, .svg or .pdf file, not {Path(path).name!r}.")


def _format(path: str | PathLike[str]) -> str:
    return Path(path).suffix[1:].lower()


def plot(summary: ForecastSummary, drawn: Sequence[Drawn], path: str | PathLike[str] | None) -> Any:
    from matplotlib.figure import Figure

    from holdwater.report.html.series_chart import series_chart

    check_format(path)
    columns = 1 if len(drawn) < 4 else 2
    rows = -(-len(drawn) // columns)
    # No pyplot, which would open a window or keep the figure alive.
    page = Figure(figsize=(7 + 3 * columns, 1.4 + 2.6 * rows), layout="constrained")
    for at, each in enumerate(drawn, 1):
        _draw(page.add_subplot(rows, columns, at), series_chart(each, summary))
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


def _draw(axes: Any, chart: "Plot") -> None:
    for mark in chart.marks:
        colour, lone = COLOURS[mark.tone], len(mark.x) == 1
        if mark.top is None:
            style = {"marker": "o" if lone else ".", "markersize": 5 if lone else 2}
            axes.plot(mark.x, mark.y, color=colour, linewidth=1.2, label=mark.label, **style)
        else:
            axes.fill_between(mark.x, mark.y, mark.top, color=colour, alpha=0.2, linewidth=4 * lone)
    title = printable(chart.title[:60]) + f" ({chart.caption.rstrip('.')})" * bool(chart.caption)
    axes.set_title(title, loc="left", fontsize=10, parse_math=False)
    axes.set_xticks(*zip(*chart.x.marks, strict=True))
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
