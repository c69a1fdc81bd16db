"""Free text as counts of the words, and pairs of words, that several training rows hold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from holdwater.features.anonymity import FEWEST_ROWS
from holdwater.stored import Stored

WORD = r"\w+|[!?$€£%]"
MOST_WORDS = 100_000
# The share of rows in rare levels from which a category's words say more than its levels.
RARE_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Lexicon(Stored):
    # A pair is two words with a space between them.
    words: tuple[str, ...]

    @cached_property
    def enum(self) -> pl.Enum:
        return pl.Enum(self.words)

    def count(self, texts: pl.Series) -> Any:
        from scipy.sparse import coo_array

        coded = pl.col("word").cast(self.enum, strict=False).to_physical().cast(pl.Int32)
        found = _terms(texts).with_columns(coded).drop_nulls()
        cells = (found["row"].to_numpy(), found["word"].to_numpy())
        ones = np.ones(found.height, dtype=np.float32)
        return coo_array((ones, cells), (len(texts), len(self.words))).tocsr()


def _terms(texts: pl.Series) -> pl.DataFrame:
    lists = texts.str.to_lowercase().str.extract_all(WORD)
    words = pl.DataFrame({"word": lists}).with_row_index("row").explode("word").drop_nulls()
    row, word = pl.col("row"), pl.col("word")
    pairs = words.with_columns(word + " " + word.shift(-1)).filter(row == row.shift(-1))
    return pl.concat([words, pairs])


def learn_lexicon(texts: pl.Series) -> Lexicon:
    """A rarer word may be somebody's name, and teaches next to nothing."""
    rows = _terms(texts).group_by("word").agg(pl.col("row").n_unique())
    common = rows.filter(pl.col("row") >= FEWEST_ROWS).sort("row", "word", descending=[True, False])
    return Lexicon(tuple(common["word"].head(MOST_WORDS).sort()))


def reads_as_title(column: pl.Series) -> bool:
    """Whether a category holds names or titles: several words, and levels that seldom repeat."""
    if (column.head(1_000).str.count_matches(WORD) > 1).sum() < 0.3 * min(len(column), 1_000):
        return False
    sizes = column.drop_nulls().unique_counts()
    return sizes.filter(sizes < FEWEST_ROWS).sum() > RARE_SHARE * len(column)


def text_sizes(texts: pl.Series) -> list[np.ndarray]:
    counts = (texts.str.len_chars(), texts.str.count_matches(r"\d"), texts.str.count_matches(" "))
    return [count.cast(pl.Float64).to_numpy() for count in counts]
