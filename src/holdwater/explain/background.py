"""The typical rows that contributions are measured from."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from holdwater.explain.anonymity import shared_levels, shared_numbers
from holdwater.features.inputs import InputLayout
from holdwater.schema.dates import local_name
from holdwater.stored import Stored

ROWS = 20


@dataclass(frozen=True, eq=False)
class Background(Stored):
    """Evenly spaced values of each column, dealt out afresh so that no row is anyone's own.

    A value that few rows have gives way to the mean of its neighbours, or to a level that stands
    for all rare ones. Free text is not kept, so it is compared with an empty cell.
    """

    # A column per name: numbers, and dates as microseconds.
    names: tuple[str, ...]
    numbers: np.ndarray
    categories: dict[str, tuple[str | None, ...]]

    @classmethod
    def of(cls, frame: pl.DataFrame, layout: InputLayout) -> "Background":
        random = np.random.default_rng(0)
        spaced = ((np.arange(ROWS) + 0.5) * frame.height / ROWS).astype(int)
        kinds, private = frame.schema, layout.texts.keys() - set(layout.framed)
        names = [name for name in layout.names if kinds[name] != pl.String]
        zoned = [name for name in names if local_name(name) in kinds]
        every = (*names, *map(local_name, zoned))
        values = np.empty((frame.height, len(every)))
        for at, name in enumerate(every):
            values[:, at] = frame.get_column(name).to_physical().to_numpy()
        order = random.permuted(np.argsort(values, axis=0)[spaced], axis=0)
        order[:, len(names) :] = order[:, [names.index(name) for name in zoned]]
        categories = {
            name: shared_levels(frame[name], frame[name].sort().gather(random.permutation(spaced)))
            for name in layout.names
            if kinds[name] == pl.String and name not in private
        }
        chosen = np.take_along_axis(values, order, axis=0)
        shared = chosen.copy()
        for at in range(len(names)):
            shared[:, at] = shared_numbers(values[:, at], chosen[:, at])
        shared[:, len(names) :] += (shared - chosen)[:, [names.index(name) for name in zoned]]
        return cls(every, shared, categories)

    def like(self, frame: pl.DataFrame) -> pl.DataFrame:
        """As rows with the columns and types of a typed frame."""
        numbers = dict(zip(self.names, self.numbers.T, strict=True))

        def column(name: str, kind: pl.DataType) -> pl.Series:
            if kind == pl.String:
                return pl.Series(name, self.categories.get(name, [None] * ROWS), dtype=kind)
            values = numbers.get(name, numbers.get(name.removesuffix(local_name(""))))
            series = pl.Series(name, values, nan_to_null=True)
            return series.cast(pl.Int64).cast(kind) if kind.is_temporal() else series

        return pl.DataFrame([column(name, kind) for name, kind in frame.schema.items()])
