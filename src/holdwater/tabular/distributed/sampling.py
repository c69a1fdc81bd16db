"""A table that is only ever seen a batch at a time: a sample of it, and which rows are which."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from holdwater.checks.dataset import column_values
from holdwater.checks.split.repeated_entity import names_an_individual
from holdwater.errors import HoldwaterError
from holdwater.io.column_names import find_column
from holdwater.io.reading import read_batches
from holdwater.io.table import Table
from holdwater.options.holdout_spec import SecondTable, parse_cut
from holdwater.options.parsing import Options
from holdwater.schema.levels import level_keys
from holdwater.tabular.choose_split import SplitTask

SAMPLE_CELLS = 5_000_000
USUAL_TEST = 0.1
FEWEST_GROUPS_SAMPLED = 200


def _draws(cells: pl.DataFrame, seed: int) -> np.ndarray:
    """A number from 0 to 1 for each row, the same for rows that are the same."""
    return cells.hash_rows(seed).to_numpy() / 2.0**64


def _keys(column: pl.Series) -> pl.DataFrame:
    return level_keys(column).to_frame()


def numbered_batches(data: Any, options: Options) -> Iterator[tuple[Table, np.ndarray]]:
    """Each batch, with its rows' positions in the whole table."""
    start = 0
    for table in read_batches(data, options.read):
        yield table, start + np.arange(table.frame.height)
        start += table.frame.height


def sample_of(data: Any, cells: int, options: Options) -> tuple[Table, np.ndarray]:
    """Whole entities where there are many, so that the sample repeats them as the table does."""
    frames: list[pl.DataFrame] = []
    positions, key, share = [], None, min(SAMPLE_CELLS / cells, 1)
    for table, numbers in numbered_batches(data, options):
        if not frames:
            names = table.frame.columns
            key = next(filter(names_an_individual, names), None) if options.group is None else None
            key = (
                find_column(options.group, names, table.name)
                if isinstance(options.group, str)
                else key
            )
            key = key if key and table.frame[key].n_unique() >= FEWEST_GROUPS_SAMPLED else None
        chosen = (
            _draws(table.frame if key is None else _keys(table.frame[key]), options.seed + 1)
            < share
        )
        frames.append(table.frame.filter(chosen))
        positions.append(numbers[chosen])
    return replace(table, frame=pl.concat(frames)), np.concatenate(positions)


@dataclass(frozen=True, eq=False)
class StreamedSplit:
    """The sample's split, as a rule that can be applied to any row on its own."""

    study: SplitTask
    features: tuple[str, ...]
    share: float
    seed: int

    @staticmethod
    def asked(options: Options) -> Any:
        """The `test` option under which to study the sample."""
        cuts = [parse_cut(name, getattr(options, name)) for name in ("test", "valid")]
        if any(isinstance(cut, SecondTable) for cut in cuts) or isinstance(options.folds, str):
            raise HoldwaterError(
                "A table that is spread over a cluster takes a fraction or a date as test and "
                "valid, and a count as folds. To score another table, use evaluate afterwards."
            )
        return USUAL_TEST if options.test is None else options.test

    def masks(self, table: Table, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The training rows and the test rows."""
        study, rule, test = self.study, self.study.rule, self.study.split.main.test
        train, held = np.ones((2, table.frame.height), dtype=bool)
        if not len(test):
            return train, ~held
        if study.time is not None and rule.time is not None:
            typed = study.rows.schema.select([study.time]).apply(table).frame[study.time]
            times, cut = column_values(typed), rule.time[test].min()
            train, held = times < cut - rule.gap, times >= cut
        if study.group is not None or study.time is None:
            # Rows that merely coincide are free to fall on either side; copies are not.
            basis = pl.DataFrame({"row": positions})
            if study.group is not None:
                basis = _keys(table.frame[study.group])
            elif rule.copies:
                basis = pl.DataFrame([table.frame[name] for name in self.features])
            drawn = _draws(basis, self.seed) < (1 / 3 if study.time else self.share)
            train, held = train & ~drawn, held & drawn
        return train, held
