"""Free text as counts of the words that the training rows hold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from holdwater.stored import Stored

WORD = r"\w+|[!?$€£%]"
MOST_WORDS = 100_000


@dataclass(frozen=True, eq=False)
class Lexicon(Stored):
    words: tuple[str, ...]

    @cached_property
    def enum(self) -> pl.Enum:
        return pl.Enum(self.words)

    def count(self, texts: pl.Series) -> Any:
        from scipy.sparse import coo_array

        coded = pl.col("word").cast(self.enum, strict=False).to_physical().cast(pl.Int32)
        found = _words(texts).with_columns(coded).drop_nulls()
        cells = (found["row"].to_numpy(), found["word"].to_numpy())
        return coo_array((np.ones(found.height), cells), (len(texts), len(self.words))).tocsr()


def _words(texts: pl.Series) -> pl.DataFrame:
    words = texts.str.to_lowercase().str.extract_all(WORD)
    return pl.DataFrame({"word": words}).with_row_index("row").explode("word").drop_nulls()


def learn_lexicon(texts: pl.Series) -> Lexicon:
    counts = _words(texts).group_by("word").len().filter(pl.col("len") > 1)
    common = counts.sort("len", "word", descending=[True, False]).head(MOST_WORDS)
    return Lexicon(tuple(common["word"].sort()))


def text_sizes(texts: pl.Series) -> list[np.ndarray]:
    counts = (texts.str.len_chars(), texts.str.count_matches(r"\d"), texts.str.count_matches(" "))
    return [count.cast(pl.Float64).to_numpy() for count in counts]
