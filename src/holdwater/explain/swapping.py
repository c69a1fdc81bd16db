"""Questioning a model with rows in which some columns come from other rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from holdwater.schema.dates import local_name

# From typed rows to probabilities, or to values in the target's own units.
Predict = Callable[[pl.DataFrame], np.ndarray]
# The positions of some columns in `Swapper.names`, and the row or rows that they are taken from.
Swap = tuple[Sequence[int] | np.ndarray, np.ndarray | int]

BATCH_CELLS = 5_000_000
BATCH_ROWS = 8_000
# Beyond this many columns, only the most influential are examined one by one.
MOST_COLUMNS = 100


@dataclass(frozen=True, eq=False)
class Swapper:
    predict: Predict
    frame: pl.DataFrame
    names: Sequence[str]

    @cached_property
    def columns(self) -> list[tuple[int, pl.Series]]:
        """By position in `names`. A zoned date's wall-clock times travel with it."""
        present = self.frame.to_dict()
        return [
            (at, present[own])
            for at, name in enumerate(self.names)
            for own in (name, local_name(name))
            if own in present
        ]

    def __call__(self, rows: np.ndarray, swaps: Sequence[Swap]) -> np.ndarray:
        """The predictions of `rows` after each swap: swaps by rows by outputs."""
        step = max(min(BATCH_CELLS // len(self.names), BATCH_ROWS) // len(rows), 1)
        parts = []
        for start in range(0, len(swaps), step):
            batch = swaps[start : start + step]
            sources = np.tile(rows.astype(np.uint32), (len(self.names), len(batch), 1))
            for at, (columns, donors) in enumerate(batch):
                sources[np.asarray(columns, dtype=int), at] = donors
            mixed = [column.gather(sources[at].ravel()) for at, column in self.columns]
            parts.append(self.predict(pl.DataFrame(mixed)).reshape(len(batch), len(rows), -1))
        return np.concatenate(parts)

    def influential(self, rows: np.ndarray) -> list[int]:
        """All columns or, on a wide table, those that move the predictions of `rows` most.

        Blocks of columns are swapped at once, and the blocks that matter are halved until single.
        """
        if len(self.names) <= MOST_COLUMNS:
            return list(range(len(self.names)))
        blocks, donors = np.array_split(np.arange(len(self.names)), MOST_COLUMNS), np.roll(rows, 1)
        while max(map(len, blocks)) > 1:
            blocks = [half for block in blocks for half in np.array_split(block, 2) if len(half)]
            predicted = self(rows, [((), donors), *((block, donors) for block in blocks)])
            moved = np.nansum(np.abs(predicted[1:] - predicted[0]), axis=(1, 2))
            blocks = [blocks[at] for at in np.argsort(-moved, kind="stable")[:MOST_COLUMNS]]
        return sorted(int(block[0]) for block in blocks)
