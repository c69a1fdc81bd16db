"""From a fitted model and a history to everything that a forecast gives."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from holdwater.engine.runner import Runner
from holdwater.ensemble.blend import blended
from holdwater.errors import HoldwaterError
from holdwater.series.backtest.fitting import StageResult, forecast_with
from holdwater.series.backtest.intervals import Distribution, Spread
from holdwater.series.backtest.result import BacktestResult, draw
from holdwater.series.data.output import steps_table
from holdwater.series.data.panel import Origins, Panel
from holdwater.series.data.reading import History
from holdwater.series.fitted import FittedForecast
from holdwater.series.models.components import components
from holdwater.series.models.contract import Forecaster
from holdwater.series.options import Bounds
from holdwater.series.planning.aggregates import Aggregates, copies
from holdwater.series.planning.hierarchy import Hierarchy
from holdwater.series.planning.issued import Issued, IssuedTotals, claims_of
from holdwater.series.planning.launches import StandIns
from holdwater.series.planning.outlook import Outlook
from holdwater.series.planning.totals import total_columns
from holdwater.series.summary import MOST_POINTS, Drawn, ForecastSummary


def blend_at(
    members: Mapping[str, Forecaster],
    weights: Mapping[str, float],
    panel: Panel,
    origins: Origins,
    runner: Runner,
) -> np.ndarray:
    done = forecast_with(StageResult({n: members[n] for n in weights}), panel, origins, runner)
    for name, why in done.failed.items():
        raise HoldwaterError(f"The model's {name} failed: {why}.")
    return blended(done.forecasts, weights)


def outlook_of(
    history: History,
    forecasts: np.ndarray,
    members: Mapping[str, Forecaster],
    weights: Mapping[str, float],
    spread: Spread,
    runner: Runner,
) -> Outlook:
    """`forecasts` are those of the history's series. It adds the launches'."""
    known = spread.at(history.panel, history.panel.ends, forecasts)
    if history.plan.launches is None:
        return Outlook(history, known)
    stand_ins = StandIns.of(history, forecasts)
    panel, noted = stand_ins.panel, replace(history, notes=(*history.notes, stand_ins.note))
    theirs = blend_at(members, weights, panel, panel.ends, runner.here())
    return Outlook(noted, known, (stand_ins, spread.at(panel, panel.ends, theirs)))


@dataclass(frozen=True, eq=False)
class Totals:
    hierarchy: Hierarchy
    aggregates: Aggregates
    distribution: Distribution


@dataclass(frozen=True, eq=False)
class Ahead:
    outlook: Outlook
    bounds: Bounds
    totals: Totals | None = None

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        return self.outlook.columns(self.bounds.level, self.bounds.quantiles)

    @cached_property
    def table(self) -> pl.DataFrame:
        return self.outlook.table(self.columns)

    def _summed(self, totals: Totals, quantiles: tuple[float, ...]) -> dict[str, np.ndarray]:
        level, same = self.bounds.level, quantiles == self.bounds.quantiles
        parts = self.columns if same else self.outlook.columns(level, quantiles)
        given = (totals.hierarchy, totals.aggregates, totals.distribution, self.outlook)
        return total_columns(*given, parts, level, quantiles)

    @cached_property
    def totals_table(self) -> pl.DataFrame:
        if (totals := self.totals) is None:
            raise HoldwaterError(
                "This forecast has no totals. Fit it with hierarchy (--hierarchy)."
            )
        labels, outlook = totals.hierarchy.labels, self.outlook
        start = np.full(labels.height, outlook.start.max())
        columns = self._summed(totals, self.bounds.quantiles)
        table = steps_table(outlook.history.layout, labels, start, columns)
        return table.filter((totals.hierarchy.summing @ outlook.wanted).ravel() > 0)

    def issued(self, metric: str) -> Issued | None:
        outlook, totals, of_totals = self.outlook, self.totals, None
        panel, scored = outlook.history.panel, self.bounds.scored * (metric == "pinball")
        if not outlook.wanted.any():
            return None
        rows, quantiles = np.arange(len(panel)), outlook.quantiles(scored) if scored else []
        claims = claims_of(self.columns, outlook.wanted, panel, rows, quantiles)
        if totals:
            hierarchy, aggregates = totals.hierarchy, totals.aggregates
            columns, wanted = self._summed(totals, scored), hierarchy.summing @ outlook.wanted > 0
            quantiles = [columns[f"q{each:g}"] for each in scored]
            theirs = claims_of(columns, wanted, aggregates.panel, aggregates.totals, quantiles)
            # The baseline gets the same plan: without what has stopped, and with the launches.
            planned = np.where(np.isnan(claims.baseline), claims.forecast, claims.baseline)
            baseline = hierarchy.summing @ np.where(outlook.wanted, planned, 0)
            theirs = replace(theirs, baseline=baseline)
            of_totals = IssuedTotals(hierarchy.names, hierarchy.groups.astype(np.int32), theirs)
        names = tuple(", ".join(map(str, row)) for row in outlook.ids.rows())
        names = names or (outlook.history.layout.target,)
        return Issued(
            outlook.keys, names, outlook.start, claims, self.bounds.level, scored, of_totals
        )

    def drawn(
        self,
        tested: BacktestResult | None,
        chosen: Mapping[int, tuple[str, float | None]],
        adjusted: bool,
    ) -> tuple[Drawn, ...]:
        """`chosen` has each series' role and score. Unless the model is `adjusted` for effects,
        they are estimated for these series alone."""
        outlook, series = self.outlook, np.array([*chosen])
        history, forecasts = outlook.history, outlook.known.forecasts
        if adjusted or len(series) == len(history.panel):
            parts = {n: each[series] for n, each in components(history.panel, forecasts).items()}
        else:
            parts = components(copies(history.panel, series), forecasts[series])
        shown = {
            n: np.where(outlook.wanted, self.columns[n], np.nan)
            for n in ("forecast", "low", "high")
        }
        table = pl.DataFrame({name: each.ravel() for name, each in shown.items()})
        return tuple(
            replace(
                draw(history, table, tested, number, *why),
                components={
                    name: tuple(
                        np.where(outlook.wanted[number], each[at], np.nan)[:MOST_POINTS].tolist()
                    )
                    for name, each in parts.items()
                },
            )
            for at, (number, why) in enumerate(chosen.items())
        )


@dataclass(frozen=True, eq=False)
class ForecastRun:
    fitted: FittedForecast
    # Of this forecast. After a roll forward it is not the model's own.
    summary: ForecastSummary
    ahead: Ahead
    # None with test=0, and for a forecast from a saved model.
    tested: BacktestResult | None = None
