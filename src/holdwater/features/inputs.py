"""Typed columns as arrays, made once, so that each fold's encoding is NumPy alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from holdwater.features.anonymity import FEWEST_ROWS, hashed
from holdwater.features.dates import date_parts
from holdwater.features.numbered_dates import NumberedDate
from holdwater.features.roles import Roles
from holdwater.features.words import Lexicon, learn_lexicon, reads_as_title, text_sizes
from holdwater.schema.cells import each_column
from holdwater.schema.levels import differ_in_case, level_keys
from holdwater.stored import Stored

MISSING, UNSEEN = 0, -1
FEW_ROWS = 3_000
FLOAT32_SAFE = 1e30


@dataclass(frozen=True, eq=False)
class Inputs:
    """Rows as learners' encoders read them."""

    # Numbers, calendar parts and text sizes, with NaN for missing.
    numbers: np.ndarray
    # Category levels counted from 1, or MISSING, or UNSEEN.
    codes: np.ndarray
    # One sparse matrix of word counts per text column.
    words: tuple[Any, ...] = ()
    # The typed columns themselves, for formulas and pipelines that ask for them.
    frame: pl.DataFrame = field(default_factory=pl.DataFrame)
    # The positions in `numbers` that only grow with the date of the row.
    clock: tuple[int, ...] = ()
    # In an upper layer, how many of the first `numbers` are the layer below's predictions.
    lower: int = 0
    # How many of the last `words` are those of a category's names or titles.
    titles: int = 0
    # What each row's prediction is multiplied by.
    exposure: np.ndarray | None = None
    # The positions in `numbers` with which a prediction may move one way only, and that way.
    monotone: tuple[tuple[int, int], ...] = ()
    # Each row's cluster, for a formula's standard errors.
    clusters: np.ndarray | None = None

    @classmethod
    def of(cls, numbers: np.ndarray) -> "Inputs":
        return cls(numbers, np.empty((len(numbers), 0), dtype=np.int32))

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def has_calendar(self) -> bool:
        """Whether the clock is a date in days, followed by its parts, and not a bare number."""
        return len(self.clock) > 1

    def take(self, rows: np.ndarray) -> "Inputs":
        return replace(
            self,
            numbers=self.numbers[rows],
            codes=self.codes[rows],
            words=tuple(counts[rows] for counts in self.words),
            frame=self.frame[rows] if self.frame.width else self.frame,
            exposure=None if self.exposure is None else self.exposure[rows],
            clusters=None if self.clusters is None else self.clusters[rows],
        )

    def without_columns(self) -> "Inputs":
        bare = Inputs.of(self.numbers[:, :0])
        return replace(bare, exposure=self.exposure, clusters=self.clusters)

    def above(self, predictions: Mapping[str, np.ndarray], original: bool) -> "Inputs":
        """What an upper layer sees: these predictions, then the original columns if asked."""
        if self.exposure is not None:
            # Like the target that it learns, they are rates.
            size = np.where(self.exposure > 0, self.exposure, 1)[:, None]
            predictions = {name: each / size for name, each in predictions.items()}
        numbers = np.hstack(list(predictions.values()))
        frame = pl.DataFrame(prediction_columns(predictions))
        base = self if original else self.without_columns()
        rising = [(at, 1) for at in range(numbers.shape[1] if self.monotone else 0)]
        return replace(
            base,
            numbers=np.hstack([numbers, base.numbers]),
            frame=base.frame.with_columns(frame) if base.frame.width else frame,
            clock=tuple(numbers.shape[1] + position for position in base.clock),
            lower=numbers.shape[1],
            monotone=(*rising, *((numbers.shape[1] + at, sign) for at, sign in base.monotone)),
        )


def prediction_columns(
    predictions: Mapping[str, np.ndarray], labels: Sequence[object] | None = None
) -> dict[str, np.ndarray]:
    """One column per candidate, or `candidate:label` per class when there are more than two."""
    return {
        name if matrix.shape[1] == 1 else f"{name}:{labels[at] if labels else at}": column
        for name, matrix in predictions.items()
        for at, column in enumerate(matrix.T)
    }


@dataclass(frozen=True, eq=False)
class Vocabulary(Stored):
    """A category's levels in the training rows: their keys, and how each was spelt."""

    keys: tuple[str, ...]
    spellings: tuple[str, ...]
    case_sensitive: bool = False
    # The positions of levels that few rows have, which may be names or addresses.
    rare: tuple[int, ...] = ()

    @classmethod
    def learn(cls, column: pl.Series) -> "Vocabulary":
        levels, sizes = column.drop_nulls().alias("level").value_counts().sort("level")
        cased = differ_in_case(levels)
        keys = level_keys(levels, cased)
        spelt = dict(sorted(zip(keys.to_list(), levels.to_list(), strict=True)))
        common = set(keys.filter(sizes >= FEWEST_ROWS).to_list())
        rare = tuple(at for at, key in enumerate(spelt) if key not in common)
        return cls(tuple(spelt), tuple(spelt.values()), cased, rare)

    def with_rare_hashed(self) -> "Vocabulary":
        keys, spellings = list(self.keys), list(self.spellings)
        for at in self.rare:
            keys[at] = spellings[at] = hashed(keys[at])
        return Vocabulary(tuple(keys), tuple(spellings), self.case_sensitive)

    @cached_property
    def by_key(self) -> dict[str, int]:
        return {key: code for code, key in enumerate(self.keys, 1)}

    def extended(self, wider: "Vocabulary") -> "Vocabulary":
        """Our levels keep their codes. If only `wider` tells cases apart, so does the result."""
        cased = self.case_sensitive or wider.case_sensitive
        spellings = pl.Series([*self.spellings, *wider.spellings], dtype=pl.String)
        keys, spelt = level_keys(spellings, cased).to_list(), dict[str, str]()
        for key, spelling in zip(keys, spellings, strict=True):
            spelt.setdefault(key, spelling)
        common = set(np.delete(np.array(keys[len(self.keys) :], object), list(wider.rare)))
        rare = tuple(at for at, key in enumerate(spelt) if key not in common)
        return Vocabulary(tuple(spelt), tuple(spelt.values()), cased, rare)

    @cached_property
    def known(self) -> dict[str | None, int]:
        """Codes by the spellings of training, which spares most cells the work of a key."""
        return {None: MISSING} | {spelt: code for code, spelt in enumerate(self.spellings, 1)}

    def codes(self, column: pl.Series) -> np.ndarray:
        levels = column if len(column) <= FEW_ROWS else column.unique()
        codes = np.array([self.known.get(level, UNSEEN) for level in levels.to_list()], np.int32)
        if (other := np.flatnonzero(codes == UNSEEN)).size:
            keys = level_keys(levels.gather(other), self.case_sensitive).to_list()
            codes[other] = [
                self.by_key.get(key) or self.by_key.get(hashed(key), UNSEEN) for key in keys
            ]
        return codes if levels is column else column.replace_strict(levels, codes).to_numpy()

    def finds_other_spellings(self, column: pl.Series) -> bool:
        levels = column if len(column) <= FEW_ROWS else column.unique()
        other = [level for level in levels.to_list() if level not in self.known]
        keys = level_keys(pl.Series(other), self.case_sensitive) if other else ()
        return any(key in self.by_key for key in keys)

    def respell(self, column: pl.Series, codes: np.ndarray) -> pl.Series:
        spelt = pl.Series([None, *self.spellings], dtype=pl.String).gather(np.maximum(codes, 0))
        return spelt.zip_with(pl.Series(codes != UNSEEN), column).alias(column.name)


@dataclass(frozen=True, eq=False)
class InputLayout(Stored):
    """Which typed column goes where in Inputs. It is learned from training rows alone."""

    numbers: tuple[str, ...]
    dates: tuple[str, ...]
    categories: dict[str, Vocabulary]
    texts: dict[str, Lexicon]
    time: str | None = None
    # The columns of Inputs.frame; none unless a learner reads it.
    framed: tuple[str, ...] = ()
    # The categories that are also read as words.
    titles: dict[str, Lexicon] = field(default_factory=dict)
    roles: Roles = field(default_factory=Roles)
    # The clock's date, if it is held as numbers.
    numbered: NumberedDate | None = None

    def anonymised(self) -> "InputLayout":
        """A formula or a pipeline that reads the frame needs its levels as they were spelt."""
        categories = {
            name: levels if name in self.framed else levels.with_rare_hashed()
            for name, levels in self.categories.items()
        }
        return replace(self, categories=categories)

    @property
    def names(self) -> list[str]:
        used = [*self.numbers, *self.dates, *self.categories, *self.texts, *self.framed]
        return list(dict.fromkeys([*used, *filter(None, [self.roles.exposure])]))

    def inputs(self, frame: pl.DataFrame) -> Inputs:
        parts, clock = date_parts(frame, self.dates, self.time)
        if self.numbered is not None:
            more, own = date_parts(pl.DataFrame({"on": self.numbered.dates(frame)}), ["on"], "on")
            parts, clock = parts + more, [len(parts) + position for position in own]
        sizes = [size for name in self.texts for size in text_sizes(frame[name])]
        numbers = [*(frame[name].to_numpy() for name in self.numbers), *parts, *sizes]
        codes = each_column(
            lambda name: self.categories[name].codes(frame[name]), [*self.categories], frame.height
        )
        clock = [len(self.numbers) + position for position in clock]
        clock += [at for at, name in enumerate(self.numbers) if name == self.time]
        respelt = {
            name: levels.respell(frame[name], column)
            for column, (name, levels) in zip(codes, self.categories.items(), strict=True)
            if name in self.framed
        }
        matrix = _side_by_side(numbers, frame.height, np.float64)
        return Inputs(
            numbers=np.clip(matrix, -FLOAT32_SAFE, FLOAT32_SAFE, out=matrix),
            codes=_side_by_side(codes, frame.height, np.int32),
            words=tuple(
                lexicon.count(frame[name]) for name, lexicon in (self.texts | self.titles).items()
            ),
            frame=pl.DataFrame([respelt.get(name, frame[name]) for name in self.framed]),
            clock=tuple(clock),
            titles=len(self.titles),
            exposure=self.roles.exposures(frame),
            monotone=self.roles.directions(self.numbers),
            clusters=self.roles.clusters(frame),
        )

    def extended(self, wider: "InputLayout") -> "InputLayout":
        """With the further levels and words of `wider` appended, so fitted encoders still hold."""
        categories = {
            name: levels.extended(wider.categories[name])
            for name, levels in self.categories.items()
        }
        texts = {
            name: Lexicon(tuple(dict.fromkeys(lexicon.words + wider.texts[name].words)))
            for name, lexicon in self.texts.items()
        }
        return replace(self, categories=categories, texts=texts)

    def unseen(self, inputs: Inputs) -> dict[str, int]:
        """How many rows of each category hold a level that training did not."""
        counts = (inputs.codes == UNSEEN).sum(axis=0)
        return {name: int(n) for name, n in zip(self.categories, counts, strict=True) if n}


def _side_by_side(columns: list[np.ndarray], rows: int, dtype: type) -> np.ndarray:
    return np.stack(columns, axis=1, dtype=dtype) if columns else np.empty((rows, 0), dtype=dtype)


def learn_layout(
    frame: pl.DataFrame,
    kinds: Mapping[str, str],
    time: str | None = None,
    framed: Sequence[str] = (),
    clock: Sequence[str] = (),
) -> InputLayout:
    """`clock` names the columns that order the rows, of which `time` is the only one, if any."""

    def of_kind(kind: str) -> tuple[str, ...]:
        return tuple(name for name in kinds if kinds[name] == kind)

    return InputLayout(
        numbers=of_kind("number"),
        dates=of_kind("date"),
        categories={name: Vocabulary.learn(frame[name]) for name in of_kind("category")},
        texts={name: learn_lexicon(frame[name]) for name in of_kind("text")},
        time=time,
        framed=tuple(framed),
        numbered=NumberedDate.learn(frame, clock) if set(clock) <= set(kinds) else None,
        titles={
            name: learn_lexicon(frame[name])
            for name in of_kind("category")
            if reads_as_title(frame[name])
        },
    )
