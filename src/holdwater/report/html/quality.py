"""Charts of how a table model's predictions stand to the truth."""

from dataclasses import replace

import numpy as np

from holdwater.explain.details import (
    Breakdown,
    Confusion,
    Curve,
    Details,
    Errors,
    Residuals,
    Totals,
)
from holdwater.explain.ranking import Ranking
from holdwater.report.html.axes import Axis, number_axis, time_axis
from holdwater.report.html.blocks import Block, Mark, Plot, Range, Ranges, Section, TableBlock
from holdwater.report.html.common import percent
from holdwater.report.text import figure

TONES = ("main", "c1", "c2", "c3", "c4", "c5")
MEASURES = {
    "absolute": "mean absolute error",
    "log": "mean error on the log scale",
    "relative": "mean percentage error",
    "wrong": "share of wrong predictions",
}


def _shares(title: str) -> Axis:
    return number_axis(0, 1, title=title, percent=True)


def _diagonal(axis: Axis) -> Mark:
    return Mark("dashes", [axis.low, axis.high], [axis.low, axis.high], tone="grey")


def level_line(axis: Axis, value: float) -> Mark:
    return Mark("dashes", [axis.low, axis.high], [value, value], tone="grey")


def banded(curve: Curve) -> list[Mark]:
    band = [] if curve.low is None else [Mark("band", curve.x, curve.low, curve.high)]
    return [*band, Mark("line", curve.x, curve.y), Mark("dots", curve.x, curve.y)]


def regression_blocks(residuals: Residuals, details: Details, target: str) -> list[Block | None]:
    actual, errors, histogram = residuals.actual, residuals.errors, residuals.histogram
    x, y = (number_axis(actual.x, actual.y, title=f"{s} {target}") for s in ("Predicted", "Actual"))
    along = number_axis(errors.x, title=x.title)
    some = f"A sample of {len(actual.x):,} rows. " if len(actual.x) < details.rows else ""
    some = "Each dot is the mean of about five like rows. " if residuals.grouped else some
    leaning = "low" if residuals.mean > 0 else "high"
    return [
        *(_totals(details.totals, target) if details.totals else ()),
        Plot(
            "Predicted against actual",
            f"{some}A perfect prediction lies on the dashed line.",
            x,
            y,
            [Mark("cloud", actual.x, actual.y), _diagonal(x)],
        ),
        Plot(
            "Residuals",
            "A bend shows a bias; a fan, that errors grow with the prediction.",
            along,
            number_axis(errors.y, 0, title="Actual minus predicted"),
            [Mark("cloud", errors.x, errors.y), level_line(along, 0)],
        ),
        Plot(
            "Size of the errors",
            f"On average, predictions are {figure(abs(residuals.mean), residuals.ninth_decile)} "
            f"too {leaning}. The outermost bars include all that lies beyond.",
            number_axis(histogram.x, title="Actual minus predicted"),
            number_axis(histogram.y, 0, title="Share of rows", percent=True),
            [Mark("bars", histogram.x, histogram.y)],
        ),
        _coverage(details.coverage, details.own_intervals) if details.coverage else None,
        _quantiles(details.quantiles) if details.quantiles else None,
    ]


def _totals(totals: Totals, target: str) -> list[Plot]:
    actual, expected, lorenz = totals.actual, totals.expected, totals.lorenz
    each, size = ("unit of exposure", "exposure") if totals.per_exposure else ("row", "rows")
    x = _shares(f"Share of {size}, lowest predictions first")
    return [
        Plot(
            "Actual against expected",
            f"The actual total is {percent(totals.ratio, 1)} of the expected one. Whiskers "
            "are 95% intervals, so the line should pass through nearly all of them.",
            number_axis(actual.x, title="Decile of the prediction"),
            number_axis(expected.y, actual.high, 0, title=f"{target} per {each}"),
            [
                Mark("line", expected.x, expected.y, tone="grey", label="Expected"),
                Mark("whiskers", actual.x, actual.low, actual.high),
                Mark("dots", actual.x, actual.y, label="Actual"),
            ],
        ),
        Plot(
            "Lorenz curve",
            "The further it sags below the dashed line, the better the model tells low from high. "
            f"The Gini index, twice the area between them, is {totals.gini:.3f}.",
            x,
            _shares(f"Share of the actual {target}"),
            [_diagonal(x), Mark("line", lorenz.x, lorenz.y)],
        ),
    ]


def _quantiles(curve: Curve) -> TableBlock:
    rows = [
        [f"q{x:g}", percent(x, 1), percent(y, 1)] for x, y in zip(curve.x, curve.y, strict=True)
    ]
    caption = "The share of actual values at or below each predicted quantile."
    return TableBlock("Quantiles", caption, ["Quantile", "Should be", "Was"], rows)


def _coverage(curve: Curve, own: bool) -> Plot:
    at = int(np.abs(curve.x - 0.9).argmin())
    caption = f"The {percent(curve.x[at])} interval held the actual value {percent(curve.y[at])} "
    caption += "of the time. Below the dashed line, intervals are too narrow."
    if not own:
        caption += " With no single test set, intervals were made from the other held-out rows."
    x, y = (
        number_axis(curve.x, curve.y, 1, title=title, percent=True)
        for title in ("Level asked for", "Rows inside the interval")
    )
    return Plot("Interval coverage", caption, x, y, [_diagonal(x), *banded(curve)])


def classification_blocks(confusion: Confusion, details: Details) -> list[Block | None]:
    rankings, binary = details.rankings, len(confusion.labels) == 2
    blocks: list[Block | None] = [*(_ranking_plots(rankings, binary) if rankings else ())]
    if curve := details.calibration:
        dataset = f"rows were {confusion.labels[1]}" if binary else "the likeliest class was right"
        x = _shares("Predicted probability")
        marks = [_diagonal(x), Mark("whiskers", curve.x, curve.low, curve.high)]
        marks += [Mark(shape, curve.x, curve.y) for shape in ("line", "dots")]
        caption = f"How often {dataset}. On the dashed line, probabilities mean what they say."
        blocks.append(Plot("Calibration", caption, x, _shares("Observed"), marks, size="third"))
    blocks.append(_confusion(confusion))
    if binary:
        return blocks + (_gains(rankings[0]) if rankings else [])
    # Legends and a larger matrix need more room.
    wide = "full" if len(confusion.labels) > 6 else "half"
    return [replace(b, size=wide if isinstance(b, TableBlock) else "half") for b in blocks if b]


def _ranking_plots(rankings: tuple[Ranking, ...], binary: bool) -> list[Plot]:
    roc, found = [_diagonal(_shares(""))], []
    for each, tone in zip(rankings, TONES, strict=False):
        label = "" if binary else each.label
        roc.append(Mark("line", [0, *each.false_alarms], [0, *each.recall], None, tone, label))
        found.append(Mark("line", each.recall, each.precision, None, tone, label))
    dataset = f"rows of class {rankings[0].label}" if binary else "each class against the rest"
    chance = [level_line(_shares(""), rankings[0].rate)] * binary
    return [
        Plot(
            "ROC",
            f"Finding {dataset} as the threshold falls. The dashed line is chance.",
            _shares("False positive rate"),
            _shares("True positive rate"),
            roc,
            size="third",
        ),
        Plot(
            "Precision and recall",
            "Of the rows flagged, the share that is right, as more are found.",
            _shares("Recall"),
            _shares("Precision"),
            [*chance, *found],
            size="third",
        ),
    ]


def _confusion(confusion: Confusion) -> TableBlock:
    lines = zip(confusion.labels, confusion.counts, strict=True)
    return TableBlock(
        "Confusion matrix",
        "Counts of rows. The shade is the share of the actual class.",
        ["Actual ↓ Predicted →", *confusion.labels],
        [[label, *(f"{count:,}" for count in counts)] for label, counts in lines],
        confusion.shares,
        size="third",
    )


def _gains(ranking: Ranking) -> list[Block | None]:
    x, shown = _shares("Top share of rows"), ranking.share >= 0.01
    rows = [
        [percent(share), f"{k:,}", percent(precision, 1), percent(recall, 1), f"{lift:.2f}"]
        for k, share, _, _, precision, recall, lift in ranking.table().iter_rows()
    ]
    return [
        Plot(
            "Gains",
            f"The share of all {ranking.label} rows found among those ranked highest.",
            x,
            _shares("Found"),
            [_diagonal(x), Mark("line", [0, *ranking.share], [0, *ranking.recall])],
            size="third",
        ),
        Plot(
            "Lift",
            f"How many times more often they are {ranking.label} than the usual "
            f"{percent(ranking.rate, 1)}.",
            x,
            number_axis(ranking.lift[shown], 0, title="Lift"),
            [level_line(x, 1), Mark("line", ranking.share[shown], ranking.lift[shown])],
            size="third",
        ),
        TableBlock(
            "Acting on the top",
            "",
            ["Top", "Rows", "Precision", "Found", "Lift"],
            rows,
            size="full",
        ),
    ]


def _error_text(errors: Errors, value: float) -> str:
    in_percent = errors.measure in ("relative", "wrong")
    return percent(value, 1) if in_percent else figure(value, errors.overall)


def worst_segment(errors: Errors | None) -> str | None:
    breakdowns = errors.breakdowns if errors else ()
    clear = [(b.segments[b.worst], b.column) for b in breakdowns if b.worst is not None]
    if errors is None or not clear:
        return None
    worst, column = max(clear, key=lambda pair: pair[0].low)
    there, overall = (_error_text(errors, value) for value in (worst.value, errors.overall))
    measure = MEASURES[errors.measure]
    return f"where {column} is {worst.name}: the {measure} is {there}, against {overall} overall"


def errors_section(errors: Errors) -> Section:
    in_percent, worst = errors.measure in ("relative", "wrong"), worst_segment(errors)
    lead = f"It does worst {worst}." if worst else "No segment is clearly worse than the rest."
    lead += " Bars and bands are 95% intervals, and the dashed line is the error over all rows."
    blocks: list[Block | None] = [
        _breakdown(errors, each, in_percent) for each in errors.breakdowns
    ]
    if curve := errors.over_time:
        x = time_axis(curve.x, dated=curve.dated)
        title = MEASURES[errors.measure].capitalize()
        y = number_axis(curve.y, curve.high, 0, title=title, percent=in_percent)
        marks = [level_line(x, errors.overall), *banded(curve)]
        caption = "If it rises, the model goes stale and needs refitting."
        blocks.insert(0, Plot("Error over time", caption, x, y, marks))
    return Section("Where it errs", lead, blocks)


def _breakdown(errors: Errors, breakdown: Breakdown, in_percent: bool) -> Ranges:
    rows = [
        Range(
            each.name,
            [_error_text(errors, each.value)],
            each.value,
            each.low,
            each.high,
            tone="warm" if at == breakdown.worst else "main",
        )
        for at, each in enumerate(breakdown.segments)
    ]
    title = f"Error by {breakdown.column}"
    return Ranges(title, "", ["", "Error"], rows, errors.overall, in_percent)
