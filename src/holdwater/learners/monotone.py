"""Columns with which a member's prediction may only rise, or only fall.

They are hidden from the encoder, so that no product, mean or neighbourhood is made of them, and
put in front of its matrix as they are. The algorithm then only has to constrain those columns.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from holdwater.features.encoding import Encoder, Features, encode
from holdwater.features.inputs import Inputs
from holdwater.features.training import Training
from holdwater.learners.contract import UnsuitedError
from holdwater.stored import Stored

CANNOT_KEEP = "it cannot keep the monotone effects"
# Standard deviations. A stray value must not set a linear model's slope.
MOST_SCALED = 5.0


@dataclass(frozen=True, eq=False)
class MonotoneEncoder(Stored):
    rest: Encoder
    positions: np.ndarray
    # For a learner that needs its numbers filled and scaled.
    centre: np.ndarray | None = None
    spread: np.ndarray | None = None

    @property
    def coded(self) -> int:
        return self.rest.coded

    def transform(self, inputs: Inputs) -> np.ndarray:
        return self.beside(self.rest.transform(hidden(inputs, self.positions)), inputs)

    def beside(self, matrix: np.ndarray, inputs: Inputs) -> np.ndarray:
        own = inputs.numbers[:, self.positions]
        if self.centre is not None:
            own = np.nan_to_num((own - self.centre) / self.spread).clip(-MOST_SCALED, MOST_SCALED)
        return np.hstack([own, matrix], dtype=matrix.dtype)


def constrains_clock(inputs: Inputs) -> bool:
    return any(at in inputs.clock for at, _ in inputs.monotone)


def hidden(inputs: Inputs, positions: Any) -> Inputs:
    numbers = inputs.numbers.copy()
    numbers[:, positions] = 0
    clock = () if constrains_clock(inputs) else inputs.clock
    return replace(inputs, numbers=numbers, clock=clock, monotone=())


def encode_for(train: Training, features: Features) -> tuple[Encoder | MonotoneEncoder, Any]:
    """As `encode`, with any monotone columns first."""
    if features.blind or not train.inputs.monotone:
        return encode(train, features)
    positions = np.array([at for at, _ in train.inputs.monotone])
    blind = train.once(
        "hidden", lambda: replace(train, inputs=hidden(train.inputs, positions), source=None)
    )
    rest, matrix = encode(blind, features)
    encoder = MonotoneEncoder(rest, positions)
    if features.numbers != "raw":
        own = np.ma.masked_invalid(train.inputs.numbers[:, positions])
        centre, spread = own.mean(axis=0).filled(0), own.std(axis=0).filled(0)
        encoder = replace(encoder, centre=centre, spread=np.where(spread > 0, spread, 1))
    return encoder, encoder.beside(matrix, train.inputs)


def refuse_medians(train: Training) -> None:
    """For trees whose leaves are reset to their rows' median, whatever the constraints."""
    if train.objective.definition.quantile is not None:
        raise UnsuitedError(f"{CANNOT_KEEP} under this metric")


def signs(train: Training, columns: int) -> list[int]:
    """Per column of the matrix: 1, -1, or 0 where it is free."""
    own = [sign for _, sign in train.inputs.monotone]
    return own + [0] * (columns - len(own))
