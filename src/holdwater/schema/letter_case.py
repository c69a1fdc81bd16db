"""Whether levels that differ only in case are one thing typed two ways, or two things."""

import re

import polars as pl

_MOST_GROUPS = 1_000
# A spelling with so few rows, beside one that is so many times as common, is a slip.
_SLIP_ROWS, _SLIP_RATIO = 5, 50


def case_matters(levels: pl.DataFrame) -> bool:
    """`levels` has each spelling's `level`, its `count`, and a `key` that ignores case.

    Case matters, as in AA and Aa or mW and MW, unless most pairs show that it does not.
    """
    groups = (
        levels.group_by("key", "level")
        .agg(pl.sum("count"))
        .group_by("key")
        .agg("level", "count")
        .filter(pl.col("level").list.len() > 1)
        .sort("key")
        .head(_MOST_GROUPS)
    )
    same = sum(_is_one_word(spelt) or _are_slips(counts) for _, spelt, counts in groups.rows())
    return 2 * same < groups.height


def _is_one_word(spellings: list[str]) -> bool:
    """London, LONDON and london: the usual ways to type a word, which a short code is not."""
    if spellings[0].lower() in ("yes", "no"):
        return True
    by_word = list(zip(*(re.findall(r"[^\W_]+", each) for each in spellings), strict=False))
    differing = [set(words) for words in by_word if len(set(words)) > 1]
    is_usual = all(
        word in (word.lower(), word.upper(), word.capitalize())
        for each in differing
        for word in each
    )
    longest = max(
        (len(set(filter(str.isalpha, min(each).lower()))) for each in differing), default=0
    )
    return is_usual and longest >= 3


def _are_slips(counts: list[int]) -> bool:
    *others, commonest = sorted(counts)
    return all(count < _SLIP_ROWS and count * _SLIP_RATIO <= commonest for count in others)
