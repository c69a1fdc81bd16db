"""A forecast as it was given out, kept with the model so that it can be scored later."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from holdwater.series.data.panel import Panel
from holdwater.series.planning.actuals import Claims, yardsticks
from holdwater.stored import Stored


@dataclass(frozen=True, eq=False)
class IssuedTotals(Stored):
    # As in a Hierarchy.
    levels: tuple[str, ...]
    groups: np.ndarray
    claims: Claims


@dataclass(frozen=True, eq=False)
class Issued(Stored):
    # For each series: its key, its name, and the grid position of its first step.
    keys: tuple[str, ...]
    names: tuple[str, ...]
    start: np.ndarray
    claims: Claims
    level: float
    # Those that the pinball loss scores.
    probabilities: tuple[float, ...]
    totals: IssuedTotals | None = None


def claims_of(
    columns: Mapping[str, np.ndarray],
    wanted: np.ndarray,
    panel: Panel,
    rows: np.ndarray,
    quantiles: Sequence[np.ndarray],
) -> Claims:
    """The panel holds the history of these `rows`. The others are new, and have no baseline."""
    baseline, scales = np.full(wanted.shape, np.nan), np.full((len(wanted), 2), np.nan)
    baseline[rows], scales[rows] = yardsticks(panel, panel.ends, panel.lengths)
    said = (np.where(wanted, columns[name], np.nan) for name in ("forecast", "low", "high"))
    forecast, low, high = said
    return Claims(forecast, low, high, baseline, scales, tuple(quantiles))
