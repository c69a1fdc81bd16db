"""Columns that only number or name the rows."""

import numpy as np

from holdwater.checks.dataset import Dataset
from holdwater.checks.naming import ID_WORDS, words_of
from holdwater.features.words import reads_as_title

FEWEST_ROWS = 10


def find_identifiers(dataset: Dataset, repeats: bool = False) -> list[str]:
    """With `repeats`, each id may come as often as its row was copied."""
    rows = int(dataset.rule.members.max()) + 1 if repeats else len(dataset)
    return [n for n in dataset.kinds if rows >= FEWEST_ROWS and _numbers_rows(dataset, n, rows)]


def _numbers_rows(dataset: Dataset, name: str, rows: int) -> bool:
    kind, column = dataset.kinds[name], dataset.frame[name]
    if kind == "category":
        return column.n_unique() >= rows and not reads_as_title(column)
    if kind != "number" or column.null_count():
        return False
    values = column.to_numpy()
    if (values[:100] != np.round(values[:100])).any() or (values != np.round(values)).any():
        return False
    ordered = np.unique(values)
    if len(ordered) < 0.98 * rows:
        return False
    words = words_of(name)
    named = bool(words) and (words[-1] in ID_WORDS or words[0] in ("id", "unnamed"))
    # The gaps are the rows of the other sets.
    dense = len(ordered) >= rows and np.median(np.diff(ordered)) == 1
    return named or bool(dense)
