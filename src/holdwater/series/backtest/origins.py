"""Rolling origins: earlier ones to choose the blend, and later ones to test it."""

from dataclasses import dataclass

import numpy as np

from holdwater.errors import HoldwaterError
from holdwater.series.data.calendar import YEAR
from holdwater.series.data.grid import Grid
from holdwater.series.data.panel import Origins, Panel
from holdwater.series.effects.lanes import step_in_days
from holdwater.splitting.values import Units

WANTED_ORIGINS, WANTED_VALUES = 1_000, 100_000
# Of the usual series' length, for each of the two sets, unless one horizon needs more.
USUAL_SHARE = 0.2
# Per series. Origins that lie closer together add little, unless the horizon is short.
MOST_ORIGINS, FEWEST_VALUES = 60, 1_000
MOST_FORECASTS = 50_000_000
FEWEST_SERIES_AS_UNITS = 10


@dataclass(frozen=True, eq=False)
class Stage:
    """Models learn from each series' first `cut` steps, and forecast values before step `end`."""

    cut: np.ndarray
    end: np.ndarray
    origins: Origins
    # How many steps each origin lies after the cut-off.
    offsets: np.ndarray

    @classmethod
    def final(cls, panel: Panel) -> "Stage":
        return cls(panel.lengths, panel.lengths, panel.ends, np.zeros(len(panel), int))

    @property
    def span(self) -> int:
        """How many steps it covers."""
        return int((self.end[self.origins.series] - self.origins.known + self.offsets).max())

    def independent(self, horizon: int) -> float:
        """How many forecasts it holds that share no value."""
        periods = min(max(self.span / horizon, 1), len(np.unique(self.offsets)))
        return len(np.unique(self.origins.series)) * periods

    def units(self, origin: np.ndarray, step: np.ndarray, horizon: int) -> Units:
        """What an interval resamples: series if there are enough, and else their blocks of time."""
        series = np.unique(self.origins.series[origin], return_inverse=True)[1]
        if series.max() + 1 >= FEWEST_SERIES_AS_UNITS:
            return Units("series", series)
        count = np.clip(self.span // horizon, 3, 20)
        blocks = series * count + (self.offsets[origin] + step) * count // self.span
        return Units("time blocks", np.unique(blocks, return_inverse=True)[1])


@dataclass(frozen=True)
class FromStep:
    """The grid position from which every step is an origin."""

    position: int


def plan_stages(
    panel: Panel,
    grid: Grid,
    valid: float | FromStep | None,
    test: float | FromStep | None,
    folds: int | None,
) -> tuple[Stage, Stage | None]:
    """The validation stage and the test stage. A float is a share of the usual length."""
    end = panel.lengths
    if grid.dated:
        # One series that runs on after the others must not leave them out of the backtest.
        last = np.quantile(panel.first + panel.lengths * grid.every, 0.9, method="higher")
        end = _steps_before(panel, grid, int(last))
    if panel.lengths.max() < 3:
        raise HoldwaterError(
            f"A backtest needs at least 3 values, and the longest series has {panel.lengths.max()}."
        )
    lengths = np.minimum(end, panel.lengths)
    usual = np.median(lengths[lengths > 0])
    count = folds or -(-min(WANTED_ORIGINS, WANTED_VALUES // panel.horizon) // len(panel))
    reach = count * panel.horizon
    if not folds:
        count = min(count, max(MOST_ORIGINS, FEWEST_VALUES // panel.horizon))
        # Years that are long past say little of the next horizon.
        reach = min(reach, max(round(YEAR / (step_in_days(panel) or 1e-9)), 4 * panel.horizon))
    span = min(reach, max(panel.horizon, usual * (0.33 if folds else USUAL_SHARE)))
    span = int(max(min(span, lengths.max() // 3), 1))

    def stage_before(
        end: np.ndarray, cut: float | FromStep | None, name: str
    ) -> tuple[Stage, np.ndarray]:
        if isinstance(cut, FromStep):
            begin = _steps_before(panel, grid, cut.position)
            offsets = np.arange(np.clip((end - begin).max(), 0, MOST_FORECASTS))
            return _filled(_stage(panel, begin, end, offsets), name), begin
        while True:
            room = np.minimum(end, panel.lengths).max()
            steps = max(min(span, room // 2) if cut is None else round(cut * usual), 1)
            offsets = np.unique(np.linspace(0, max(steps - panel.horizon, 0), count).astype(int))
            stage = _stage(panel, end - steps, end, offsets)
            if len(stage.origins) or not stage.cut.any():
                return _filled(stage, name), end - steps
            # These steps are all a gap, so the ones before them serve.
            end = end - steps

    tested = None
    if test != 0:
        tested, end = stage_before(
            panel.lengths if isinstance(test, FromStep) else end, test, "test"
        )
    return stage_before(end, valid, "validation")[0], tested


def _filled(stage: Stage, name: str) -> Stage:
    if not stage.cut.any():
        raise HoldwaterError(
            f"The {name} set leaves no values to learn from. Begin it later, or give more history."
        )
    if not len(stage.origins):
        raise HoldwaterError(f"The {name} set has no values to score. Begin it earlier.")
    return stage


def _steps_before(panel: Panel, grid: Grid, position: int) -> np.ndarray:
    return -((panel.first - position) // grid.every)


def _stage(panel: Panel, begin: np.ndarray, end: np.ndarray, offsets: np.ndarray) -> Stage:
    if len(panel) * len(offsets) * panel.horizon > MOST_FORECASTS and len(offsets) > 1:
        raise HoldwaterError(
            f"That backtest needs over {MOST_FORECASTS:,} forecasts. Begin it later, or give "
            "it as a share, which spaces the origins out."
        )
    cut, end = np.clip(begin, 0, panel.lengths), np.clip(end, 0, panel.lengths)
    known = begin[:, None] + offsets
    # A forecast from a value or two would say little about those from the whole history.
    least = np.clip(cut.max(), 1, 4)
    series, at = np.nonzero((known >= least) & (known < end[:, None]) & cut.any())
    origins = Origins(series, known[series, at])
    observed = ~np.isnan(panel.truth(origins, end)).all(axis=1)
    return Stage(cut, end, origins.take(observed), offsets[at][observed])
