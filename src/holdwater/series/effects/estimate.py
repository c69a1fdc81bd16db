"""Estimating a panel's effects, which are taken out before learners see it and put back after."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from holdwater.engine.threads import one_blas_thread
from holdwater.learners.contract import Clock
from holdwater.series.data.panel import Panel, ratio
from holdwater.series.effects.closures import closed_cells
from holdwater.series.effects.decompose import COMPONENTS, cleaning, decompose
from holdwater.series.effects.deviations import daily_shape
from holdwater.series.effects.lanes import Lanes, in_lanes
from holdwater.series.effects.scales import MOST_ZEROS, choose_scales
from holdwater.series.effects.shocks import Shock

FEWEST_VALUES = 8
# Sparse series are only summed, so this many times more of them fit in a block.
POOLED_BLOCKS = 8
LEAST_FACTOR = 0.3


@dataclass(frozen=True, eq=False)
class Effects:
    """Effects add on a working scale: log(value + offset) where `logs`, and else value / unit."""

    # A row per series. A sparse one has logs but no offset: its effects are plain factors.
    logs: np.ndarray
    offset: np.ndarray
    unit: np.ndarray
    # A row per slot, for each of COMPONENTS.
    parts: dict[str, np.ndarray]
    # What moves a value from before a level shift to the latest level.
    realigned: np.ndarray
    # Slots that are zero by rule, and those that a spike or a temporary break has spoilt.
    closed: np.ndarray
    spoilt: np.ndarray
    # The logarithm of how noisy a slot's time of day, weekday and time of year have been.
    noise: np.ndarray
    # With a series' number for `column`, and its steps for `first` and `last`.
    shocks: list[Shock] = field(default_factory=list)

    def total(self, slots: np.ndarray | slice) -> np.ndarray:
        return np.sum([each[slots] for each in self.parts.values()], axis=0)

    def working(self, values: np.ndarray, series: np.ndarray) -> np.ndarray:
        logs, unit = self.offset[series] > 0, self.unit[series]
        logged = np.log((np.maximum(values, 0) + self.offset[series]) / unit + ~logs)
        return np.where(logs, logged, values / unit)

    def natural(self, working: np.ndarray, series: np.ndarray) -> np.ndarray:
        plain = np.where(self.logs[series], np.exp(np.minimum(working, 40)), working)
        return plain * self.unit[series] - self.offset[series]

    def moved(self, values: np.ndarray, series: np.ndarray, by: np.ndarray) -> np.ndarray:
        """Values with an effect added. Where that is 0 they stay exactly as they are."""
        scaled = (values + self.offset[series]) * np.expm1(np.minimum(by, 40))
        return values + np.where(self.logs[series], scaled, by * self.unit[series])


def effects_of(panel: Panel, clock: Clock | None = None) -> Effects:
    """From the values that may be learned from, once for all learners."""
    training = panel.training or panel
    return training.once("effects", lambda: _estimate(training, clock or Clock()))


def adopt_effects(panel: Panel, earlier: Effects) -> None:
    """Those from an earlier cut of the same series cover every slot, and so can stand in."""
    panel.once("effects", lambda: earlier)


def _estimate(panel: Panel, clock: Clock) -> Effects:
    count, slots = len(panel), len(panel.values)
    effects = Effects(
        logs=np.zeros(count, bool),
        offset=np.zeros(count),
        unit=np.ones(count),
        parts={name: np.zeros(slots, np.float32) for name in COMPONENTS},
        realigned=np.zeros(slots, np.float32),
        closed=np.zeros(slots, bool),
        spoilt=np.zeros(slots, bool),
        noise=np.zeros(slots, np.float32),
    )
    seen, sold = (
        np.add.reduceat(each, panel.starts, dtype=int)
        for each in (~np.isnan(panel.values), np.abs(panel.values) > 0)
    )
    # Closed hours and days may make up most of a busy series' steps.
    usual = ratio(np.add.reduceat(np.abs(np.nan_to_num(panel.values)), panel.starts), sold)
    busy = (sold > (1 - MOST_ZEROS) * seen) | ((sold > 0.2 * seen) & (usual > 10))
    # Sums split over threads round differently, and a saved model must repeat its forecast.
    with np.errstate(all="ignore"), one_blas_thread():
        for lanes in in_lanes(panel, np.flatnonzero(busy & (seen >= FEWEST_VALUES))):
            clock.check()
            _estimate_block(panel, lanes, effects)
        if panel.wall is not None:
            for lanes in in_lanes(panel, np.flatnonzero(~busy & (seen > 0)), POOLED_BLOCKS):
                clock.check()
                _estimate_sparse(panel, lanes, effects)
    return effects


def _estimate_sparse(panel: Panel, lanes: Lanes, effects: Effects) -> None:
    """Series that are mostly zero take the calendar of their total, as factors."""
    values, total = panel.values[lanes.slots], lanes.pooled()
    means = total.matrix(values)
    seen = means[~np.isnan(means)]
    if len(seen) < FEWEST_VALUES or np.mean(seen <= 0) > MOST_ZEROS or np.nanmin(values) < 0:
        return
    offset = seen.mean() * (0.01 + np.mean(seen == 0))
    # Covariates differ from series to series, so they are left to the learners.
    calendar = replace(panel, future=panel.future[:, :0])
    parts = decompose(
        calendar, total, np.log(means + offset), ~np.isnan(values), np.log(offset)
    ).parts
    size = sum(parts.values())
    # A stray sale on a day when there are hardly any must not be blown up.
    share = np.log(LEAST_FACTOR) / np.minimum(size, np.log(LEAST_FACTOR))
    effects.logs[lanes.series] = True
    for name, each in parts.items():
        effects.parts[name][lanes.slots] = total.by_slot(each * share)


def _estimate_block(panel: Panel, lanes: Lanes, effects: Effects) -> None:
    values, slots = panel.values[lanes.slots], lanes.slots
    closed = lanes.by_slot(closed_cells(panel, lanes, lanes.matrix(values)))
    values = np.where(closed, np.nan, values)
    scales = choose_scales(values, lanes)
    effects.logs[lanes.series], effects.offset[lanes.series] = scales.offset > 0, scales.offset
    effects.unit[lanes.series], effects.closed[slots] = scales.unit, closed
    usable = scales.usable[lanes.owner]
    working = np.where(usable, effects.working(values, lanes.series[lanes.owner]), np.nan)
    target = lanes.matrix(working)
    if (~np.isnan(target)).sum(axis=0).max() < FEWEST_VALUES:
        return
    zero = lanes.by_lane(effects.working(np.zeros(1), lanes.series))
    found = decompose(panel, lanes, target, ~np.isnan(working), zero)
    spoilt, realigned = map(lanes.by_slot, cleaning(found.shocks, lanes))
    parts = {name: lanes.by_slot(each) for name, each in found.parts.items()}
    if lanes.per_series > 1:
        rest = np.where(spoilt, np.nan, working + realigned - sum(parts.values()))
        parts["season"] += daily_shape(rest, lanes)
    for name, each in parts.items():
        effects.parts[name][slots] = each * usable
    effects.spoilt[slots], effects.realigned[slots] = spoilt, realigned
    effects.noise[slots] = lanes.by_slot(found.noise) * usable
    effects.shocks.extend(_in_steps(found.shocks, lanes))


def _in_steps(shocks: list[Shock], lanes: Lanes) -> Iterator[Shock]:
    rows = lanes.cells // lanes.shape[1]
    heads = np.searchsorted(lanes.owner, np.arange(len(lanes.series) + 1))
    for shock in shocks:
        own = rows[heads[shock.column] : heads[shock.column + 1]]
        first, end = np.searchsorted(own, [shock.first, shock.last + 1]).tolist()
        yield replace(shock, column=int(lanes.series[shock.column]), first=first, last=end - 1)
