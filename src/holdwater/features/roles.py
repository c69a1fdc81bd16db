"""Columns that the user gave a part other than that of a plain feature."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError, counted
from holdwater.stored import Stored


@dataclass(frozen=True)
class Roles(Stored):
    # The target is proportional to this column.
    exposure: str | None = None
    # Per column, 1 if the prediction may only rise with it, and -1 if it may only fall.
    monotone: dict[str, int] = field(default_factory=dict)
    # A formula's standard errors are clustered by this column. Predicting does not need it.
    cluster: str | None = None

    def exposures(self, frame: pl.DataFrame) -> np.ndarray | None:
        """NaN where one is missing, which leaves that row with no prediction."""
        if self.exposure is None:
            return None
        values = frame[self.exposure].to_numpy()
        if bad := int((values < 0).sum()):
            raise HoldwaterError(
                f"The exposure {self.exposure!r} is negative in {counted(bad, 'row')}."
            )
        return values

    def clusters(self, frame: pl.DataFrame) -> np.ndarray | None:
        if self.cluster is None or self.cluster not in frame.columns:
            return None
        column = frame[self.cluster]
        levels = column.unique().sort()
        return column.replace_strict(levels, np.arange(len(levels))).to_numpy()

    def directions(self, numbers: tuple[str, ...]) -> tuple[tuple[int, int], ...]:
        """The position of each monotone column among `numbers`, with its sign."""
        return tuple((at, self.monotone[n]) for at, n in enumerate(numbers) if n in self.monotone)
