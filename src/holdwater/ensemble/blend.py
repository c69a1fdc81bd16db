"""Greedy blending of out-of-fold predictions."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from holdwater.features.training import Training

STEPS = 25
MOST_ROWS = 30_000
# A weight under this is not worth a refit and its share of every prediction.
LEAST_WEIGHT = 0.04
# Weights lean towards a prior as much as this many independent units would pull them.
PRIOR_UNITS = 500
# The prior is equal among candidates whose loss is within this factor of the greedy blend's.
NEAR, NEAR_WHEN_DATED = 1.35, 3.0


@dataclass(frozen=True, eq=False)
class Blender:
    """Candidates reduced to `Objective.outcome`, one number per row.

    Log loss stands in for every class metric, since it is smooth and so overfits least.
    """

    names: tuple[str, ...]
    columns: np.ndarray
    weight: np.ndarray
    row_loss: Callable[[np.ndarray], np.ndarray]
    # How many independent units the rows amount to.
    units: int
    near: float = NEAR
    # Dated rows' earlier and later half, as a mask of the later.
    later: np.ndarray | None = None

    @classmethod
    def of(
        cls, data: Training, predictions: Mapping[str, np.ndarray], rows: np.ndarray
    ) -> "Blender":
        for matrix in predictions.values():
            rows = rows[~np.isnan(matrix[rows, 0])]
        rows = rows[:: max(-(-len(rows) // MOST_ROWS), 1)]
        objective, y = data.objective, data.y[rows]
        columns = [objective.outcome(y, matrix[rows]) for matrix in predictions.values()]
        row_loss = partial(objective.definition.of_rows, y)
        weight = objective.row_weights(y, None if data.weight is None else data.weight[rows])
        units = len(np.unique(data.rule.members[rows]))
        blender = cls(tuple(predictions), np.array(columns), weight / weight.sum(), row_loss, units)
        if data.rule.time is None:
            return blender
        later = data.rule.time[rows] >= np.median(data.rule.time[rows])
        # However many rows a few periods have, they say little of which model suits the next.
        return replace(blender, units=min(units, PRIOR_UNITS), near=NEAR_WHEN_DATED, later=later)

    def loss(self, weights: Mapping[str, float]) -> float:
        shares = np.array([weights.get(name, 0) for name in self.names])
        return float(self.row_loss(shares @ self.columns) @ self.weight)

    def greedy(self) -> dict[str, float]:
        """Adds, with replacement, the candidate that helps most, and keeps the best prefix."""
        counts, total = np.zeros(len(self.names)), np.zeros(self.columns.shape[1])
        best_loss, best = np.inf, np.ones(len(self.names)) / len(self.names)
        for step in range(1, STEPS + 1):
            losses = self.row_loss((total + self.columns) / step) @ self.weight
            pick = int(np.argmin(losses))
            counts[pick] += 1
            total += self.columns[pick]
            if losses[pick] < best_loss:
                best_loss, best = losses[pick], counts / step
        return dict(zip(self.names, best.tolist(), strict=True))

    def weights(self, usual: Collection[str] = ()) -> dict[str, float]:
        """Candidates beyond the `usual` ones move the blend only as far as the evidence goes."""
        greedy = self.greedy()
        best = self.loss(greedy)
        near = [name for name in self.names if self.loss({name: 1}) <= self.near * best]
        found = greedy if self.later is None or self.later.all() else self._by_period(self.later)
        shares = self._leaning(found, {name: 1 / len(near) for name in near}, LEAST_WEIGHT)
        rows = [at for at, name in enumerate(self.names) if name in usual]
        if 1 < len(rows) < len(self.names):
            names = tuple(self.names[at] for at in rows)
            fewer = replace(self, names=names, columns=self.columns[rows])
            return self._leaning(shares, fewer.weights(), LEAST_WEIGHT / 2)
        return shares

    def _by_period(self, later: np.ndarray) -> dict[str, float]:
        """Each period has an equal say, or the one with the largest errors would decide alone."""
        parts = [replace(self, weight=self.weight * half).greedy() for half in (~later, later)]
        return {name: (parts[0][name] + parts[1][name]) / 2 for name in self.names}

    def _leaning(
        self, found: dict[str, float], prior: dict[str, float], least: float
    ) -> dict[str, float]:
        lean = PRIOR_UNITS / (PRIOR_UNITS + self.units) if prior else 0
        shares = {
            name: (1 - lean) * found.get(name, 0) + lean * prior.get(name, 0) for name in self.names
        }
        least = min(least, max(shares.values()))
        kept = {name: share for name, share in shares.items() if share >= least}
        return {name: share / sum(kept.values()) for name, share in kept.items()}


def blended(predictions: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    return sum(  # type: ignore[return-value]
        share * predictions[name] for name, share in weights.items()
    )
