"""A table that is only ever seen a batch at a time: a sample of it, and which rows are which."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from holdwater.checks.structure.clocks import clock_of
from holdwater.checks.structure.entities import names_an_individual
from holdwater.errors import HoldwaterError
from holdwater.io.column_names import find_column
from holdwater.io.reading import read_batches
from holdwater.io.table import Table
from holdwater.options.holdout_spec import SecondTable, parse_cut
from holdwater.options.parsing import Options
from holdwater.schema.levels import level_keys
from holdwater.splitting.rule import Rule
from holdwater.splitting.values import Fold
from holdwater.tabular.choose_split import SplitTask

SAMPLE_CELLS = 5_000_000
USUAL_TEST = 0.1
FEWEST_GROUPS_SAMPLED = 200
# No batch sees all the entities, so the splitter divides this many buckets of them.
BUCKETS = 10_000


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

    sample: SplitTask
    features: tuple[str, ...]
    share: float
    seed: int
    # Of the sample's rows in the whole table.
    positions: np.ndarray | None = None

    @staticmethod
    def asked(options: Options) -> Any:
        """The `test` option under which to split the sample."""
        cuts = [parse_cut(name, getattr(options, name)) for name in ("test", "valid")]
        if any(isinstance(cut, SecondTable) for cut in cuts) or isinstance(options.folds, str):
            raise HoldwaterError(
                "A table that is spread over a cluster takes a fraction or a date as test and "
                "valid, and a count as folds. To score another table, use evaluate afterwards."
            )
        return USUAL_TEST if options.test is None else options.test

    def masks(self, table: Table, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The training rows and the test rows."""
        every = np.ones(table.frame.height, dtype=bool)
        if not len(self.sample.test_rows):
            return every, ~every
        buckets = self._buckets(table, positions)
        if self.sample.clock is None:
            fold, members = Rule(BUCKETS).holdout(self.share, self.seed), buckets
        else:
            fold, members = self._forward_fold(table, positions, buckets), np.arange(len(buckets))
        assert fold is not None
        return np.isin(members, fold.train), np.isin(members, fold.scored)

    def _buckets(self, table: Table, positions: np.ndarray) -> np.ndarray:
        """Rows that must stay together get the same number, in whichever batch they come."""
        # Rows that merely coincide are free to fall on either side; copies are not.
        basis = pl.DataFrame({"row": positions})
        if self.sample.group is not None:
            basis = _keys(table.frame[self.sample.group])
        elif self.sample.rule.copies:
            basis = pl.DataFrame([table.frame[name] for name in self._tying()])
        return (basis.hash_rows(self.seed).to_numpy() % BUCKETS).astype(int)

    def _tying(self) -> list[str]:
        """The columns in which rows that stay together are the same."""
        entity, copies = self.sample.structure.entity, self.sample.structure.copies
        if copies is None:
            return list(entity.columns if entity else ())
        if copies.near:
            raise HoldwaterError(
                "Many rows are copies but for a little noise, and those cannot be kept together "
                "across workers. Pass as group a column that names each row's original."
            )
        return [name for name in self.features if name not in copies.columns]

    def _forward_fold(
        self, table: Table, positions: np.ndarray, buckets: np.ndarray
    ) -> Fold | None:
        sample, rule, clock = self.sample, self.sample.rule, self.sample.clock
        assert rule.time is not None and clock is not None
        if clock.columns:
            typed = sample.task.schema.select(clock.columns).apply(table).frame
            times, cut = clock_of(typed, clock.columns).times, rule.time[sample.test_rows].min()
        else:
            assert self.positions is not None
            times, cut = positions, self.positions[sample.task.position[sample.test_rows]].min()
        # Each bucket gets a row on both sides of the cut, so that every batch is divided alike.
        times = np.concatenate([times, np.repeat([-np.inf, cut], BUCKETS)])
        group = np.concatenate([buckets, np.tile(np.arange(BUCKETS), 2)]) if sample.group else None
        return Rule(len(times), time=times, group=group, gap=rule.gap).between(
            cut, np.inf, self.seed
        )
