"""Fitted layers: the thing that predicts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from holdwater.ensemble.blend import blended
from holdwater.ensemble.calibration import Calibration
from holdwater.ensemble.conformal import Conformal
from holdwater.errors import HoldwaterError, listed
from holdwater.features.inputs import Inputs
from holdwater.learners.learner import Learner
from holdwater.learners.member import Member, mean_prediction
from holdwater.scoring.decision import Decision
from holdwater.scoring.metrics import Scorer
from holdwater.scoring.objective import Objective
from holdwater.stored import Stored, renamed

BLEND, BASELINE_NAME = "blend", "baseline"


@dataclass(frozen=True, eq=False)
class FittedCandidate(Stored):
    """One candidate: the mean of its members, which are its fold models or its refit."""

    learner: Learner
    members: tuple[Member, ...]

    def predict(self, inputs: Inputs) -> np.ndarray:
        return mean_prediction(self.members, inputs)


@dataclass(frozen=True, eq=False)
class Stack(Stored):
    objective: Objective
    layers: tuple[dict[str, FittedCandidate], ...]
    # The blend of the last layer, and of the baseline where shrinking towards it helps.
    weights: dict[str, float]
    baseline: FittedCandidate
    calibration: Calibration | None = None
    decision: Decision = Decision()  # noqa: RUF009  It is frozen.
    conformal: Conformal | None = None
    # The quantiles that the user asked for.
    quantiles: tuple[float, ...] = ()

    @classmethod
    def upgraded(cls, stored: dict[str, Any], version: int) -> dict[str, Any]:
        return renamed(stored, goal="objective", spread="conformal")

    @property
    def names(self) -> list[str]:
        held = (name for layer in self.layers for name in layer)
        return list(dict.fromkeys([BLEND, *held, BASELINE_NAME]))

    def outputs(self, inputs: Inputs, wanted: Collection[str]) -> dict[str, np.ndarray]:
        """Working-scale predictions of the wanted candidates, and of those that feed them."""
        needed = {*wanted, *(self.weights if BLEND in wanted else ())}
        done: dict[str, np.ndarray] = {}
        below: dict[str, np.ndarray] = {}
        for depth, layer in enumerate(self.layers):
            feeds = any(needed & upper.keys() for upper in self.layers[depth + 1 :])
            below = {
                name: slot.predict(inputs.above(below, slot.learner.original) if depth else inputs)
                for name, slot in layer.items()
                if feeds or name in needed
            }
            done |= below
        if BASELINE_NAME in needed - done.keys():
            done[BASELINE_NAME] = self.baseline.predict(inputs)
        if BLEND in wanted:
            done[BLEND] = blended(done, self.weights)
        return done

    def predict(self, inputs: Inputs, candidate: str | None = None) -> np.ndarray:
        """Probabilities, or values in the target's own units."""
        name = BLEND if candidate is None else candidate
        if name not in self.names:
            raise HoldwaterError(
                f"This model does not hold {name!r}; it holds {listed(self.names, most=20)}. The "
                "automatic portfolio keeps what its blend uses. To keep another, list it in layers."
            )
        if not len(inputs):
            return np.empty((0, self.objective.width))
        output = self.outputs(inputs, [name])[name]
        return self.finished(output) if name == BLEND else self.objective.natural(output)

    def finished(self, blend: np.ndarray) -> np.ndarray:
        return self.calibration.apply(blend) if self.calibration else self.objective.natural(blend)

    def predict_quantiles(
        self, inputs: Inputs, predicted: np.ndarray, levels: Sequence[float]
    ) -> np.ndarray:
        """A column for each level, about `predicted`. Both are in the target's own units."""
        centre = self.objective.working(predicted)
        return self.objective.natural(self._errors().quantiles(inputs, centre, levels))

    def predict_interval(self, inputs: Inputs, predicted: np.ndarray, level: float) -> np.ndarray:
        """The low and the high end, with the prediction between them."""
        centre = self.objective.working(predicted)
        low, high = self.objective.natural(self._errors().interval(inputs, centre, level)).T
        return np.column_stack(
            [np.minimum(low, predicted[:, 0]), np.maximum(high, predicted[:, 0])]
        )

    def _errors(self) -> Conformal:
        if self.conformal is None:
            raise HoldwaterError(
                "Intervals are for regression, as are quantiles. For classes, use probabilities."
            )
        return self.conformal

    def shown_to(self, scorer: Scorer, inputs: Inputs, predicted: np.ndarray) -> np.ndarray:
        """Predictions as the metric reads them: with their quantiles, or as decided labels."""
        if scorer.levels and self.conformal is not None:
            return np.hstack([predicted, self.predict_quantiles(inputs, predicted, scorer.levels)])
        return self.decision.shown_to(scorer, predicted)

    def with_first_layer(self, members: dict[str, tuple[Member, ...]]) -> "Stack":
        first = {
            name: replace(slot, members=members.get(name, slot.members))
            for name, slot in self.layers[0].items()
        }
        baseline = replace(self.baseline, members=members.get(BASELINE_NAME, self.baseline.members))
        return replace(self, layers=(first, *self.layers[1:]), baseline=baseline)
