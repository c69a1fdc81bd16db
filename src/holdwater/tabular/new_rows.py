"""Predicted rows without labels: how they differ from training, and what that does to the score."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from holdwater.explain.histogram import binnable_values
from holdwater.explain.holdout_predictions import sample
from holdwater.monitoring.checks import MonitorStage
from holdwater.monitoring.expectation import ErrorModel, Unlabelled
from holdwater.monitoring.movement import RISK, Movement, movement, movements
from holdwater.monitoring.reference import LEAST_IMPACT, headline
from holdwater.monitoring.reliance import steadied
from holdwater.scoring.metrics import Scorer
from holdwater.summary import Score
from holdwater.tabular.fitted import Fitted
from holdwater.tabular.predict import Batch, predicted_batch

MOST_TRIED_COLUMNS, TRIED_ROWS = 20, 60
# A bin with this many times its usual share of the rows holds faulty cells.
OVERFULL = 1.3


@dataclass(frozen=True, eq=False)
class NewRows:
    fitted: Fitted
    scorer: Scorer | None
    batch: Batch
    weight: np.ndarray
    # How many of the table's rows each of these stands for.
    thinning: float

    def __len__(self) -> int:
        return len(self.weight)

    @property
    def rows(self) -> int:
        return round(len(self) * self.thinning)

    def take(self, rows: np.ndarray) -> "NewRows":
        return replace(self, batch=self.batch.take(rows), weight=self.weight[rows])

    def compared(self, looks: int = 1) -> MonitorStage:
        """`looks` is how many sets of rows share the risk of a false alarm."""
        reference, summary = self.fitted.reference, self.fitted.summary
        found = movements(reference, self._values(self.batch), looks)
        gross = [name for name, each in found.items() if each.is_fault or each.unusual > 0.5]
        slight = [name for name in gross if found[name].impact < LEAST_IMPACT]
        for name in slight[:MOST_TRIED_COLUMNS] if reference.variance else ():
            found[name] = replace(found[name], felt=self._felt(name, found[name]))
        usual, predicted = reference.predictions, headline(self.batch.predicted)
        faults = {n: e for n, e in found.items() if e.is_fault and e.impact >= LEAST_IMPACT}
        if looks > 1:
            # One period or group may well have a single value of a column, or links of its own.
            faults = {name: each for name, each in faults.items() if each.is_plain}
        return MonitorStage(
            rows=len(self),
            columns=dict(sorted(found.items(), key=lambda pair: -pair[1].impact)),
            predictions=movement(usual, predicted, RISK / looks) if usual else None,
            expected=self._expected_score(faults),
            promised=summary.test_score,
            baseline=summary.baseline_score,
            greater_is_better=summary.greater_is_better,
        )

    def _values(self, batch: Batch) -> dict[str, np.ndarray]:
        return binnable_values(batch.typed, self.fitted.layout, batch.inputs)

    def _faulty(self, name: str) -> np.ndarray:
        """In each overfull bin, as many rows as it has too many."""
        usual = self.fitted.reference.columns[name].histogram
        bins = usual.bins(self._values(self.batch)[name])
        room = usual.counts[bins] / usual.rows / (np.bincount(bins)[bins] / len(bins))
        return (room < 1 / OVERFULL) & (np.random.default_rng(0).random(len(bins)) > room)

    def _mended(self, name: str, change: Movement) -> pl.Series:
        """The column in its old unit, or with values like training's in its faulty cells."""
        column, background = self.batch.typed[name], self.fitted.details.background
        if change.units and column.dtype.is_float():
            return (column - change.units[1]) / change.units[0]
        if background is None:
            return column
        usual = background.like(column.to_frame()).to_series()
        drawn = np.random.default_rng(list(name.encode())).integers(len(usual), size=len(column))
        return usual.gather(drawn).zip_with(pl.Series(self._faulty(name)), column)

    def _felt(self, name: str, change: Movement) -> float:
        """A wild value can throw a prediction far, though the usual values hardly move it."""
        typed, mended = self.batch.typed, self._mended(name, change)
        changed = np.flatnonzero(mended.ne_missing(typed[name]).to_numpy())
        rows, objective = changed[sample(len(changed), TRIED_ROWS)], self.fitted.stack.objective
        after = predicted_batch(self.fitted, self.batch.table, typed.with_columns(mended)[rows])
        moves = steadied(after.predicted, objective) - steadied(
            self.batch.predicted[rows], objective
        )
        total = np.nansum(moves**2) * len(changed) / max(len(rows), 1)
        return min(float(total / len(self) / 2 / self.fitted.reference.variance), 1.0)

    def _expected_score(self, faults: Mapping[str, Movement]) -> Score | None:
        """Labels follow the rows as they should have been, and predictions the rows as they are."""
        fitted, scorer, real = self.fitted, self.scorer, self.batch
        stack, summary, columns = fitted.stack, fitted.summary, fitted.reference.columns
        errors = fitted.reference.errors or (ErrorModel() if fitted.target.classes else None)
        if mended := [self._mended(name, each) for name, each in faults.items() if each.is_plain]:
            real = predicted_batch(fitted, real.table, real.typed.with_columns(mended))
        known = ~np.isnan(real.predicted[:, 0] + self.batch.predicted[:, 0]) & (self.weight > 0)
        if errors is None or scorer is None or not known.any():
            return None
        values = self._values(real)
        bins = {name: columns[name].histogram.bins(values[name][known]) for name in columns}
        weight = self.weight[known] if "weight" in fitted.roles else None
        rows = Unlabelled(bins, real.predicted[known], weight)
        shown = stack.decision.shown_to(scorer, self.batch.predicted[known])
        value, spread = errors.expected(rows, shown, stack.objective, scorer)
        if np.isnan(value):
            return None
        # Doubts add up: the luck of these labels, that of the rows which the model was scored on,
        # what the final fit is taken to have gained, and how far the estimate is from its start.
        own = summary.test_score or summary.winning_entry
        found, start = errors.scores[:2] or [summary.winning_entry.validation] * 2
        loss = scorer.shortfall(start)
        size = max(scorer.shortfall(value) / loss, 0.1) if loss > 0 else 1.0
        inherited = size * np.hypot((own.high - own.low) / 2, start - found)
        margin = np.linalg.norm([2 * spread, inherited, min(size, 1) * (value - start) / 2])
        ends = [value - margin, value + margin]
        if len(mended) < len(faults) and summary.baseline_score:
            # The harm of a fault that cannot be undone is not known.
            ends.append(summary.baseline_score.value)
        low, high = np.clip([min(ends), max(ends)], *scorer.bounds).tolist()
        return Score(scorer.name, value, low, high, self.rows, "rows", self.rows)
