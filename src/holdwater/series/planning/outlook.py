"""The steps ahead of every series in the plan, as the tables that a forecast gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from holdwater.series.backtest.intervals import Distribution
from holdwater.series.data.output import steps_table
from holdwater.series.data.reading import History
from holdwater.series.models.components import components
from holdwater.series.planning.hierarchy import stacked
from holdwater.series.planning.launches import StandIns, widened
from holdwater.series.planning.sums import SumErrors, Sums


def bound_names(level: float, quantiles: Sequence[float]) -> dict[str, float]:
    """The probability of each column after `forecast`."""
    return {"low": (1 - level) / 2, "high": (1 + level) / 2} | {f"q{p:g}": p for p in quantiles}


def ordered(columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """With the interval stretched to hold the forecast."""
    low, high = (
        np.minimum(columns["low"], columns["forecast"]),
        np.maximum(columns["high"], columns["forecast"]),
    )
    return columns | {"low": low, "high": high}


@dataclass(frozen=True, eq=False)
class Outlook:
    """Matrices have a row for each series of the history, then for each launch."""

    history: History
    known: Distribution
    # With launches: their stand-ins, and the distribution of those.
    launches: tuple[StandIns, Distribution] | None = None

    def _joined(self, known: np.ndarray, of_launches: str) -> np.ndarray:
        launches = self.history.plan.launches
        return np.concatenate([known, getattr(launches, of_launches)]) if launches else known

    @cached_property
    def wanted(self) -> np.ndarray:
        return self._joined(self.history.plan.wanted, "wanted")

    @cached_property
    def start(self) -> np.ndarray:
        """The grid position of each first step."""
        panel = self.history.panel
        return self._joined(panel.first + panel.lengths * self.history.layout.grid.every, "start")

    @cached_property
    def ids(self) -> pl.DataFrame:
        launches = self.history.plan.launches
        return stacked(self.history.ids, launches.ids if launches else None)

    @property
    def keys(self) -> tuple[str, ...]:
        launches = self.history.plan.launches
        return (*self.history.keys, *(launches.keys if launches else ()))

    @cached_property
    def forecasts(self) -> np.ndarray:
        if not self.launches:
            return self.known.forecasts
        stand_ins, theirs = self.launches
        return np.vstack([self.known.forecasts, stand_ins.pooled(theirs.forecasts)])

    def quantiles(self, probabilities: Sequence[float]) -> list[np.ndarray]:
        found = self.known.quantiles(probabilities)
        if not self.launches:
            return found
        theirs, own = self.launches[1].quantiles(probabilities), self.launches[1].forecasts
        each = zip(found, theirs, probabilities, strict=True)
        return [np.vstack([known, self._launched(own, new, p)]) for known, new, p in each]

    def _launched(self, forecasts: np.ndarray, quantile: np.ndarray, chance: float) -> np.ndarray:
        """A quantile of each launch, from those of its stand-ins."""
        assert self.launches
        stand_ins, theirs = self.launches
        forecasts, quantile = stand_ins.pooled(forecasts), stand_ins.pooled(quantile)
        signed = stand_ins.pooled(np.isinf(theirs.conditions.floor)) > 0
        return np.maximum(
            widened(forecasts, quantile, chance, stand_ins.doubt[:, None]),
            np.where(signed, -np.inf, 0),
        )

    def columns(self, level: float, quantiles: Sequence[float]) -> dict[str, np.ndarray]:
        names = bound_names(level, quantiles)
        found = dict(zip(names, self.quantiles([*names.values()]), strict=True))
        return ordered({"forecast": self.forecasts} | found)

    def table(self, columns: Mapping[str, np.ndarray]) -> pl.DataFrame:
        """A row for each step that the plan asks for."""
        table = steps_table(self.history.layout, self.ids, self.start, columns)
        table = table.filter(self.wanted.ravel())
        return table.sort(self.ids.columns, maintain_order=True) if self.launches else table

    def components(self) -> pl.DataFrame:
        parts = components(self.history.panel, self.known.forecasts)
        if self.launches:
            stand_ins, theirs = self.launches
            new = components(stand_ins.panel, theirs.forecasts)
            parts = {name: np.vstack([parts[name], stand_ins.pooled(new[name])]) for name in parts}
        return self.table(parts | {"forecast": self.forecasts})

    def cumulative(
        self, errors: SumErrors, steps: int, level: float, quantiles: Sequence[float]
    ) -> pl.DataFrame:
        """A row per series, for the sum of its rows among the first `steps`."""
        panel, count = self.history.panel, len(self.history.panel)
        sums = Sums.of(self.known, self.wanted[:count], panel, panel.ends)
        names = bound_names(level, quantiles)
        columns = {name: errors.quantile(sums, steps, p) for name, p in names.items()}
        if self.launches:
            stand_ins, theirs = self.launches
            counted, panel = self.wanted[count:][stand_ins.launch], stand_ins.panel
            sums = Sums.of(theirs, counted, panel, panel.ends)
            for name, p in names.items():
                own = sums.forecasts[:, steps - 1 : steps], errors.quantile(sums, steps, p)[:, None]
                columns[name] = np.append(columns[name], self._launched(*own, p))
        total = (self.forecasts * self.wanted)[:, :steps].sum(axis=1)
        columns = ordered({"forecast": total} | columns)
        table = pl.DataFrame([*self.ids, *(pl.Series(*each) for each in columns.items())])
        table = table.filter(self.wanted.sum(axis=1) > 0)
        return table.sort(self.ids.columns) if self.launches else table
