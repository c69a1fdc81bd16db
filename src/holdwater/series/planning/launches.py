"""Forecasts for series with no history, from the series that are most like them."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import polars as pl

from holdwater.errors import listed
from holdwater.series.data.panel import Panel, ratio
from holdwater.series.data.plan import steps_until_now
from holdwater.series.data.reading import History
from holdwater.series.data.rows import series_keys
from holdwater.series.planning.aggregates import copies
from holdwater.series.planning.hierarchy import launch_traits

MOST_STAND_INS = 6
# The standard deviation of the log of a launch's level. However alike the others are, a new
# series may well sell half or double what they do.
LEAST_DOUBT, MOST_DOUBT = 0.4, 1.5


@dataclass(frozen=True, eq=False)
class StandIns:
    """For each launch, a few like series under that launch's own covariates."""

    panel: Panel
    # For each of those, its launch and its weight in that launch's forecast.
    launch: np.ndarray
    weight: np.ndarray
    # For each launch, how unsure its level is.
    doubt: np.ndarray
    note: str

    @classmethod
    def of(cls, history: History, forecasts: np.ndarray) -> "StandIns":
        """`forecasts` are those of the history's own series."""
        panel, launches = history.panel, history.plan.launches
        assert launches is not None
        now = steps_until_now(panel.first, panel.lengths, history.layout.grid.every)
        live = np.flatnonzero(panel.lengths == now)
        levels = np.abs(forecasts[live]).mean(axis=1)
        logs = np.log(levels + 0.05 * np.median(levels) + 1e-12)
        planned = panel.future[panel.slots(panel.ends.take(live), 0, panel.horizon)]
        means, own = planned.mean(axis=1), _own_levels(panel, live, planned)
        theirs = np.nanmean(launches.future, axis=1)
        traits = _traits(history, live) + [
            (means[:, at], theirs[:, at]) for at in np.flatnonzero(own)
        ]
        likeness = [_Likeness.of(known, new, logs) for known, new in traits]
        chosen, weights, doubt = [], [], []
        for launch in range(len(launches.keys)):
            like = _most_like(likeness, launch, len(live))
            ranked = like[np.argsort(levels[like], kind="stable")]
            count = min(len(like), MOST_STAND_INS)
            some = ranked[((np.arange(count) + 0.5) * len(like) / count).astype(int)]
            chosen.append(some)
            weights.append(
                np.full(count, ratio(levels[like].mean(), levels[some].sum(), 1 / count))
            )
            # Few like series say little of their spread, so that of all series has a say.
            spread = (logs[like].var() * len(like) + min(logs.var(), 1)) / len(like)
            doubt.append(min(np.hypot(np.sqrt(spread), LEAST_DOUBT), MOST_DOUBT))
        some, launch_of = np.hstack(chosen), np.repeat(np.arange(len(chosen)), [*map(len, chosen)])
        stand_ins = copies(panel, live[some])
        ahead = launches.future[launch_of]
        # A price of 8 says nothing to a series that sells at 2, but a cut of a tenth does.
        ahead = np.where(own, ahead * ratio(means[some], theirs[launch_of], 1)[:, None], ahead)
        slots = stand_ins.slots(stand_ins.ends, 0, panel.horizon)
        stand_ins.future[slots] = np.where(np.isnan(ahead), planned[some], ahead)
        names = [", ".join(map(str, row)) for row in launches.ids.rows()]
        note = (
            f"Launches, which are in the plan but have no history: {listed(names)}. Each is "
            f"forecast from like series ({names[0]!r} from "
            f"{listed((history.name(int(each)) for each in live[chosen[0]]), 3)}), with a wide "
            "interval. The backtest does not speak for them."
        )
        return cls(stand_ins, launch_of, np.hstack(weights), np.array(doubt), note)

    def pooled(self, values: np.ndarray) -> np.ndarray:
        """From a row per stand-in to a row per launch."""
        heads = np.flatnonzero(np.diff(self.launch, prepend=-1))
        return np.add.reduceat(values * self.weight[:, None], heads)


def widened(
    forecasts: np.ndarray, quantile: np.ndarray, probability: float, doubt: np.ndarray
) -> np.ndarray:
    """A quantile that also allows for a level that is unsure by a lognormal factor."""
    z, own = NormalDist().inv_cdf(probability), quantile - forecasts
    level = np.abs(forecasts) * np.expm1(z * doubt)
    return np.where(doubt > 0, forecasts + np.sign(z) * np.hypot(own, level), quantile)


def _own_levels(panel: Panel, live: np.ndarray, planned: np.ndarray) -> np.ndarray:
    """Which covariates differ more between series than within one, as prices do."""
    within = np.zeros(planned.shape[2])
    for at, column in enumerate(panel.future.T):
        origins = panel.ends.take(live)
        mean, square = (panel.mean_before(column.astype(float) ** p, origins) for p in (1, 2))
        within[at] = np.nan_to_num(square - mean**2).mean()
    return (planned.mean(axis=1).var(axis=0) > within) & (planned > 0).all(axis=(0, 1))


def _traits(history: History, live: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For the live series and the launches: floats, or whole codes where -1 is unknown."""
    both = pl.concat([history.traits[live], launch_traits(history)])
    columns = [
        cells
        if cells.dtype != pl.String
        else series_keys(both, [cells.name], history.layout.schema)
        .rank("dense")
        .cast(pl.Int64)
        .fill_null(-1)
        for cells in both
    ]
    return [(each.to_numpy()[: len(live)], each.to_numpy()[len(live) :]) for each in columns]


@dataclass(frozen=True, eq=False)
class _Likeness:
    """One trait, which counts by how much of the series' levels it explains."""

    known: np.ndarray
    new: np.ndarray
    weight: float

    @classmethod
    def of(cls, known: np.ndarray, new: np.ndarray, logs: np.ndarray) -> "_Likeness":
        if known.dtype.kind == "f":
            order = np.sort(known)
            known, new = (
                np.where(np.isnan(v), np.nan, order.searchsorted(v) / len(order))
                for v in (known, new)
            )
            centred = np.nan_to_num(known - np.nan_to_num(known).mean())
            fitted, spent = centred * ratio(centred @ logs, centred @ centred) + logs.mean(), 2
        else:
            groups = np.unique(known, return_inverse=True)[1]
            fitted, spent = (
                (np.bincount(groups, logs) / np.bincount(groups))[groups],
                groups.max() + 1,
            )
        left = ratio(np.sum((logs - fitted) ** 2), np.float64(len(logs) - spent) * logs.var(), 1)
        return cls(known, new, float(np.clip(1 - left, 0.01, 1)))

    @property
    def is_number(self) -> bool:
        return self.known.dtype.kind == "f"

    def to(self, launch: int) -> np.ndarray:
        if self.is_number:
            return self.weight * np.nan_to_num(1 - np.abs(self.known - self.new[launch]))
        return self.weight * ((self.known == self.new[launch]) & (self.known >= 0))


def _most_like(likeness: list[_Likeness], launch: int, count: int) -> np.ndarray:
    scores = sum((each.to(launch) for each in likeness), np.zeros(count))
    # Numbers never match exactly, so the nearest fifth count as alike.
    slack = 0.1 * sum(each.weight for each in likeness if each.is_number)
    return np.flatnonzero(scores >= scores.max() - slack - 1e-9)
