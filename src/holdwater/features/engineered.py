"""Combinations of the strongest columns, which trees find slowly or never."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from holdwater.features.inputs import FLOAT32_SAFE, Inputs
from holdwater.features.means import Key
from holdwater.features.sorting import order_within
from holdwater.features.strength import strength_of
from holdwater.features.training import Training
from holdwater.stored import Stored

NUMBERS_PAIRED = 9
PAIRS_KEPT = 20
# Keys times rows: on tall tables the trees can find the weaker interactions themselves.
CROSSED_CELLS = 2_000_000
CHUNK_ROWS = 2_000
RESIDUAL_BINS = 12
MOST_SINGLE_KEYS, KEYS_PAIRED, KEYS_TRIPLED = 12, 7, 5
SUM, PRODUCT, RATIO = range(3)


@dataclass(frozen=True, eq=False)
class Arithmetic(Stored):
    """`left + factor * right`, `left * right` or `left / right`, by column of `numbers`."""

    left: np.ndarray
    right: np.ndarray
    operation: np.ndarray
    factor: np.ndarray

    def transform(self, inputs: Inputs) -> np.ndarray:
        return self.apply(inputs.numbers)

    def apply(self, numbers: np.ndarray) -> np.ndarray:
        result = np.empty((len(numbers), len(self.left)), dtype=np.float32)
        for start in range(0, len(numbers), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            left, right = numbers[rows, self.left], numbers[rows, self.right]
            with np.errstate(all="ignore"):
                values = np.where(self.operation == PRODUCT, left * right, left / right)
                values = np.where(self.operation == SUM, left + self.factor * right, values)
            result[rows] = np.where(np.abs(values) < FLOAT32_SAFE, values, np.nan)
        return result

    def only(self, kept: np.ndarray) -> "Arithmetic":
        parts = (self.left, self.right, self.operation, self.factor)
        return Arithmetic(*(part[kept] for part in parts))


def learn_arithmetic(train: Training, allowed: np.ndarray) -> Arithmetic:
    """The pairs of strong numbers that best explain what the probe could not."""
    strength = strength_of(train)
    sample = train.inputs.numbers[strength.rows]
    ranked = allowed[np.argsort(-strength.numbers[allowed], kind="stable")]
    values = {at: sample[:, at][~np.isnan(sample[:, at])] for at in ranked[: 3 * NUMBERS_PAIRED]}
    strong = [at for at in values if len(np.unique(values[at])) > 4][:NUMBERS_PAIRED]
    tried = []
    for left, right in combinations(strong, 2):
        ratio = values[left].std() / values[right].std()
        # Columns of like spread probably share a unit, so their plain difference has a meaning.
        factor = 1.0 if 1 / 4 < ratio < 4 else ratio
        tried += [(SUM, factor), (SUM, -factor), (PRODUCT, 0), (RATIO, 0)]
    pairs = np.repeat(np.array(list(combinations(strong, 2)), dtype=int).reshape(-1, 2), 4, axis=0)
    operation, factor = np.array(tried, dtype=float).reshape(-1, 2).T
    every = Arithmetic(pairs[:, 0], pairs[:, 1], operation.astype(int), factor)
    edges = np.unique(np.linspace(0, len(sample), RESIDUAL_BINS, endpoint=False).astype(int))
    order = order_within(0, np.ascontiguousarray(every.apply(sample).T))
    explained = (np.add.reduceat(strength.residuals[order], edges, axis=1) ** 2).sum(axis=(1, 2))
    return every.only(np.argsort(-explained, kind="stable")[:PAIRS_KEPT])


def crossed_keys(train: Training, allowed: np.ndarray) -> list[Key]:
    """Repeated whole numbers alone, and pairs and triples of the strongest discrete columns."""
    strength, inputs = strength_of(train), train.inputs
    found: list[tuple[float, Key]] = [
        (share, ((at,), ())) for at, share in enumerate(strength.categories)
    ]
    for at in allowed[np.argsort(-strength.numbers[allowed], kind="stable")][:30]:
        values = inputs.numbers[strength.rows, at]
        values = np.unique(values[~np.isnan(values)])
        repeated = len(values) < 0.6 * len(strength.rows) and (values == np.round(values)).all()
        if repeated and at not in inputs.clock:
            found.append((strength.numbers[at], ((), (int(at),))))
    keys = [key for share, key in sorted(found, reverse=True) if share > 0.002]
    groups = [*combinations(keys[:KEYS_PAIRED], 2), *combinations(keys[:KEYS_TRIPLED], 3)]
    groups = groups[: len(groups) // train.objective.width]
    groups = groups[: max(CROSSED_CELLS // len(train), KEYS_PAIRED)]
    crossed = [
        (sum((key[0] for key in group), ()), sum((key[1] for key in group), ())) for group in groups
    ]
    return [key for key in keys if key[1]][:MOST_SINGLE_KEYS] + crossed
