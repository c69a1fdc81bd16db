"""The part of a report that shows what mistakes cost."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from holdwater.explain.ranking import Ranking
from holdwater.report.html.axes import number_axis
from holdwater.report.html.blocks import Mark, Page, Plot, Range, Ranges, Section, TableBlock
from holdwater.report.html.common import percent, score_range, score_tile
from holdwater.report.pricing import pricing_sentences
from holdwater.report.text import figure
from holdwater.scoring.decision import Prices
from holdwater.summary import Pricing
from holdwater.tabular.threshold import LABELS, TRUTH, cells_at

LISTED_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


def with_pricing(page: Page, pricing: Pricing | None, rankings: Sequence[Ranking] = ()) -> Page:
    """With a ranking of the rows, other thresholds are shown too."""
    if pricing is None:
        return page
    constant = pricing.cost.value + pricing.saving.value
    rows = score_range("This model", pricing.cost, "strong")
    rows.append(Range(pricing.saving.rival.capitalize(), [figure(constant)], constant, tone="grey"))
    prices = (
        f"A false positive costs {pricing.false_positive:,g}, and a false negative "
        f"{pricing.false_negative:,g}."
    )
    blocks = [
        Ranges("Cost per row", "The bar is a 95% interval.", (), rows, 0, size="full"),
        *(draw(pricing, each) for each in rankings for draw in (_curve, _table)),
    ]
    section = Section("The cost of mistakes", f"{prices} {pricing_sentences(pricing)}", blocks)
    # It takes the place of the share of rows classed correctly, which prices make beside the point.
    tiles = [*page.tiles[:2], score_tile("Cost of mistakes per row", pricing.cost)]
    return replace(page, tiles=tiles, sections=[section, *page.sections])


def _cost(pricing: Pricing, cells: np.ndarray) -> float:
    return Prices(pricing.false_positive, pricing.false_negative).scorer(TRUTH, LABELS, cells)


def _curve(pricing: Pricing, ranking: Ranking) -> Plot:
    reach = min(1.1 * max(ranking.threshold[0], pricing.threshold), 1)
    thresholds = np.union1d(np.linspace(0, reach, 101), [pricing.threshold])
    costs = np.array([_cost(pricing, cells_at(ranking, each)) for each in thresholds])
    constant, chosen = pricing.cost.value + pricing.saving.value, thresholds == pricing.threshold
    marks = [
        Mark("dashes", [0, reach], [constant] * 2, tone="grey", label=pricing.saving.rival),
        Mark("line", thresholds, costs, label="the model"),
        Mark("dots", thresholds[chosen], costs[chosen], tone="warm", label="its threshold"),
    ]
    caption = "The lowest point is partly the luck of these rows, so it need not be the one chosen."
    x, y = number_axis(thresholds, title="Threshold"), number_axis(costs, 0, title="Cost per row")
    return Plot("Cost against threshold", caption, x, y, marks)


def _table(pricing: Pricing, ranking: Ranking) -> TableBlock:
    rows = []
    for threshold in sorted({*LISTED_THRESHOLDS, pricing.threshold}):
        cells = cells_at(ranking, threshold)
        _, wrongly, missed, found = cells
        precision = found / (wrongly + found) if wrongly + found else np.nan
        shares = ((wrongly + found) / cells.sum(), precision, found / (found + missed))
        label = f"{threshold:.3g}" + " (in use)" * (threshold == pricing.threshold)
        rows.append(
            [label, *map(percent, shares), figure(_cost(pricing, cells), pricing.cost.value)]
        )
    header = ["Threshold", "Flagged", "Precision", "Recall", "Cost"]
    caption = "Read from the rows' ranking, to within a few rows. with_threshold sets another."
    return TableBlock("Other thresholds", caption, header, rows)
