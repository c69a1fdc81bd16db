"""One series with its backtest and forecast, as the chart that the report and `plot` both draw."""

import numpy as np

from holdwater.report.html.axes import number_axis, step_axis
from holdwater.report.html.blocks import Mark, Plot
from holdwater.report.terminal import metric_name
from holdwater.report.text import figure
from holdwater.series.summary import Drawn, ForecastSummary, Stretch

# History is drawn back to this many horizons, so that the forecast is more than a sliver.
HORIZONS_SHOWN = 10
FEWEST_STEPS_SHOWN = 120


def _stretch(stretch: Stretch, first: int, tone: str, label: str) -> list[Mark]:
    """Its steps from `first` on."""
    x = stretch.start + np.arange(len(stretch.forecast))
    x, middle, low, high = np.array([x, stretch.forecast, stretch.low, stretch.high])[:, x >= first]
    around, along = ("band", "line") if len(x) > 1 else ("whiskers", "dots")
    return [Mark(around, x, low, high, tone), Mark(along, x, middle, None, tone, label)] * bool(
        len(x)
    )


def series_chart(drawn: Drawn, summary: ForecastSummary, size: str = "full") -> Plot:
    shown = max(HORIZONS_SHOWN * summary.horizon, FEWEST_STEPS_SHOWN)
    first = max(len(drawn.history) - shown, 0)
    steps = np.arange(first, len(drawn.history))
    marks = [mark for each in drawn.backtests for mark in _stretch(each, first, "warm", "backtest")]
    marks.append(Mark("thin", steps, drawn.history[first:], None, "ink", "actual"))
    marks += _stretch(drawn.forecast, first, "main", "forecast")
    values = [part for mark in marks for part in (mark.y, mark.top)]
    x = step_axis(first, len(drawn.times) - 1, drawn.times)
    said = [f"Among the {drawn.role}." if drawn.role in ("worst", "best") else "Typical."]
    said *= bool(drawn.role) and summary.series > 1
    if drawn.score is not None:
        said.append(f"Test {metric_name(summary.metric)} {figure(drawn.score) or 'undefined'}.")
    return Plot(drawn.name, " ".join(said), x, number_axis(*values), marks, size=size)


def components_chart(drawn: Drawn, size: str) -> Plot | None:
    """The level, and each effect that adds anything."""
    if not drawn.components or np.isnan(drawn.forecast.forecast).all():
        return None
    steps = drawn.forecast.start + np.arange(len(drawn.forecast.forecast))
    shape = "line" if len(steps) > 1 else "dots"
    marks = [
        Mark(shape, steps, values, None, f"c{at}", name)
        for at, (name, values) in enumerate(drawn.components.items(), 1)
        if name == "level" or np.nan_to_num(values).any()
    ]
    x = step_axis(int(steps[0]), int(steps[-1]), drawn.times)
    return Plot(drawn.name, "", x, number_axis(*(mark.y for mark in marks), 0), marks, size=size)
