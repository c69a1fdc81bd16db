"""Choosing, filling, scaling and bending numeric columns."""

from dataclasses import dataclass

import numpy as np

from holdwater.features.anonymity import shared_quantiles
from holdwater.features.inputs import Inputs
from holdwater.stored import Stored

# Statistics of a column settle long before this many rows.
SAMPLE_ROWS = 20_000
MOST_PIECES = 8
PIECE_BUDGET = 400


@dataclass(frozen=True, eq=False)
class Numbers(Stored):
    """Some of the numeric inputs. The first `logits` are probabilities, read on a log scale."""

    positions: np.ndarray
    logits: int = 0
    binary: bool = False
    # The first `logs` are positive means, read likewise.
    logs: int = 0

    def transform(self, inputs: Inputs) -> np.ndarray:
        chosen = inputs.numbers[:, self.positions]
        if self.logits:
            probability = np.clip(chosen[:, : self.logits], 1e-3, 1 - 1e-3)
            chosen[:, : self.logits] = np.log(
                probability / (1 - probability) if self.binary else probability
            )
        chosen[:, : self.logs] = np.log(np.maximum(chosen[:, : self.logs], 1e-30))
        return chosen


def varying(numbers: np.ndarray) -> np.ndarray:
    """The columns with two values or more, counting missing as a value."""
    missing = np.isnan(numbers)
    differs = np.fmin.reduce(numbers, axis=0) < np.fmax.reduce(numbers, axis=0)
    return np.flatnonzero(differs | (missing.any(axis=0) & ~missing.all(axis=0)))


def thinned(matrix: np.ndarray) -> np.ndarray:
    return matrix[:: -(-len(matrix) // SAMPLE_ROWS)]


@dataclass(frozen=True, eq=False)
class Fill(Stored):
    """Medians for missing numbers, and an indicator for each column that had any."""

    medians: np.ndarray
    flagged: np.ndarray

    @classmethod
    def learn(cls, matrix: np.ndarray) -> "Fill":
        medians = shared_quantiles(thinned(matrix), np.array([0.5]))[0]
        return cls(np.nan_to_num(medians), np.flatnonzero(np.isnan(matrix).any(axis=0)))

    def apply(self, matrix: np.ndarray) -> np.ndarray:
        missing = np.isnan(matrix)
        return np.hstack([np.where(missing, self.medians, matrix), missing[:, self.flagged]])


@dataclass(frozen=True, eq=False)
class Scale(Stored):
    """Mean 0 and deviation 1, but a yes/no column keeps a step of 1 like a dummy.

    With `soft`, far values are drawn in, so that one outlier cannot swamp a distance.
    """

    centre: np.ndarray
    spread: np.ndarray
    soft: bool

    @classmethod
    def learn(cls, matrix: np.ndarray, soft: bool = False) -> "Scale":
        least, most = matrix.min(axis=0), matrix.max(axis=0)
        two_valued = ((matrix == least) | (matrix == most)).all(axis=0)
        spread = np.where(two_valued, most - least, matrix.std(axis=0))
        centre = matrix.mean(axis=0)
        if soft:
            low, centre, high = shared_quantiles(thinned(matrix), np.array([0.1, 0.5, 0.9]))
            spread = np.where(two_valued | (high == low), spread, (high - low) / 2.56)
        return cls(centre, np.where(spread > 0, spread, 1.0), soft)

    def apply(self, matrix: np.ndarray) -> np.ndarray:
        scaled = (matrix - self.centre) / self.spread
        return 2 * np.arcsinh(scaled / 2) if self.soft else scaled


@dataclass(frozen=True, eq=False)
class Pieces(Stored):
    """Adds a ramp from 0 to 1 between neighbouring quantiles, so a linear model can bend."""

    sources: np.ndarray
    starts: np.ndarray
    widths: np.ndarray

    @classmethod
    def learn(cls, matrix: np.ndarray) -> "Pieces":
        count = min(MOST_PIECES, PIECE_BUDGET // max(matrix.shape[1], 1), len(matrix) // 40)
        shares = np.linspace(0, 1, max(count, 1) + 1)
        knots = shared_quantiles(thinned(matrix), shares).T
        widths = np.diff(knots, axis=1)
        real = widths > 1e-6
        sources, steps = np.nonzero(real & (real.sum(axis=1, keepdims=True) > 1))
        return cls(sources, *(part[sources, steps].astype("f4") for part in (knots, widths)))

    def apply(self, matrix: np.ndarray) -> np.ndarray:
        matrix = matrix.astype(np.float32)
        ramps = matrix.take(self.sources, axis=1)
        ramps -= self.starts
        ramps /= self.widths
        return np.hstack([matrix, np.clip(ramps, 0, 1, out=ramps)])


def correlations(matrix: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Each column's largest absolute correlation with an output, ignoring missing values."""
    present = np.maximum((~np.isnan(matrix)).sum(axis=0), 1)
    centred = np.nan_to_num(matrix - np.nansum(matrix, axis=0) / present)
    outputs = outputs - outputs.mean(axis=0)
    lengths = np.outer(np.linalg.norm(centred, axis=0), np.linalg.norm(outputs, axis=0))
    return (np.abs(centred.T @ outputs) / np.maximum(lengths, 1e-300)).max(axis=1)
