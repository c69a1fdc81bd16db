"""The totals of a hierarchy as a panel of their own."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from holdwater.series.data.layout import SeriesLayout, with_wall_times
from holdwater.series.data.panel import Origins, Panel, counting_within, ratio
from holdwater.series.data.plan import steps_until_now

# A total counts as unobserved where more than this share of it would have to be guessed.
MOST_GUESSED = 0.2
EARLY_STEPS = 60


@dataclass(frozen=True, eq=False)
class Aggregates:
    """The totals that have a history. They all end now, at the latest step of any series."""

    panel: Panel
    # Which of the hierarchy's totals they are, and their rows of its summing matrix.
    totals: np.ndarray
    summing: Any
    # For each series, how many steps lie between its first and now.
    now: np.ndarray

    @classmethod
    def of(cls, parts: Panel, summing: Any, layout: SeriesLayout) -> "Aggregates":
        summing = summing[:, : len(parts)].tocsr()
        totals = np.flatnonzero(np.diff(summing.indptr))
        summing, every = summing[totals], layout.grid.every
        now = steps_until_now(parts.first, parts.lengths, every)
        lengths = np.maximum.reduceat(now[summing.indices], summing.indptr[:-1])
        # Side by side in time, each series takes up one run of a row.
        steps = np.arange(-now.max(), parts.horizon)
        begun = steps >= -now[:, None]
        slots = begun & (steps < (parts.lengths + parts.horizon - now)[:, None])
        lived = begun & (steps < (parts.lengths - now)[:, None])
        kept = steps >= -lengths[:, None]

        def side_by_side(flat: np.ndarray) -> np.ndarray:
            matrix = np.zeros(slots.shape, flat.dtype)
            matrix[slots] = flat
            return matrix

        # By its early values, since later ones must not reach the backtest.
        early = Origins(np.arange(len(parts)), np.clip(parts.lengths // 3, 1, EARLY_STEPS))
        size = parts.mean_before(np.abs(parts.values), early)
        size = size + 0.05 * (size.mean() or 1)
        weighted = (summing * (size / size.max())).astype(np.float32)

        def averaged(columns: np.ndarray) -> np.ndarray:
            """Over the series that have a value there, the larger ones counting for more."""
            found = np.empty((kept.sum(), columns.shape[1]), np.float32)
            for at, column in enumerate(columns.T):
                weight = weighted @ side_by_side(~np.isnan(column))
                found[:, at] = ratio(
                    weighted @ side_by_side(np.nan_to_num(column)), weight, np.nan
                )[kept]
            return found

        values = side_by_side(parts.filled)
        values[~lived] = 0
        values = summing @ values
        guessed = weighted @ (side_by_side(np.isnan(parts.values)) & lived)
        values[(guessed > MOST_GUESSED * (weighted @ lived)) | (steps >= 0)] = np.nan
        # A series begins with a value.
        values[kept & (np.cumsum(kept, axis=1) == 1) & np.isnan(values)] = 0
        panel = replace(
            parts,
            values=values[kept],
            lengths=lengths,
            first=(parts.first + now * every).max() - lengths * every,
            future=averaged(parts.future),
            past=averaged(parts.past),
            calendar=np.empty((kept.sum(), 0), np.float32),
            static=np.empty((len(totals), 0), np.float32),
            seen=np.full(len(totals), -1),
        )
        return cls(with_wall_times(panel, layout), totals, summing, now)

    def origins_like(self, origins: Origins, offsets: np.ndarray) -> tuple[Origins, np.ndarray]:
        """The totals' origins at the times of their parts', and the offsets of those."""
        ago, found = self.ago(origins), []
        for offset in np.unique(offsets):
            back = ago[offsets == offset].min()
            present = np.zeros(len(self.now))
            present[origins.series[ago == back]] = 1
            series = np.flatnonzero(self.summing @ present)
            found.append([series, self.panel.lengths[series] - back, np.full(len(series), offset)])
        series, known, at = np.hstack(found)
        order = np.lexsort([known, series])
        return Origins(series[order], known[order]), at[order]

    def ago(self, origins: Origins) -> np.ndarray:
        """How many steps before now each origin of the parts lies."""
        return self.now[origins.series] - origins.known


def copies(panel: Panel, series: np.ndarray) -> Panel:
    """A panel of these series, which may repeat."""
    sizes = panel.lengths[series] + panel.horizon
    slots = np.repeat(panel.starts[series], sizes) + counting_within(sizes)
    by_slot = {
        name: each[slots]
        for name in ("values", "future", "past", "calendar", "wall")
        if (each := getattr(panel, name)) is not None
    }
    by_series = {n: getattr(panel, n)[series] for n in ("lengths", "first", "static", "seen")}
    return replace(panel, **by_slot, **by_series)
