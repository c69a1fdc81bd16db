"""Reading LightGBM's text format, so that predicting needs neither LightGBM nor its parser."""

import re

import numpy as np

from holdwater.learners.trees.bitsliced import LevelSets, Questions, SlicedTrees, Thresholds

# The bits of a split's `decision_type`.
ON_LEVELS, MISSING_GOES_LEFT, SAW_MISSING = 1, 2, 8


def _field(text: bytes, name: str, kind: type = int) -> np.ndarray:
    """One field of all the trees, end to end."""
    lines = re.findall(rf"\n{name}=(.*)".encode(), text)
    return np.array(b" ".join(lines).split(), dtype=kind)


def read_trees(text: bytes) -> SlicedTrees:
    leaves = _field(text, "num_leaves")
    leaf_values = _field(text, "leaf_value", float)
    if leaves.sum() != len(leaf_values):
        raise ValueError("a booster's leaves do not match its trees")
    is_leaf = np.arange(leaves.max()) < leaves[:, None]

    def by_tree(flat: np.ndarray, present: np.ndarray, padding: int = 0) -> np.ndarray:
        table = np.full(present.shape, padding, dtype=flat.dtype)
        table[present] = flat
        return table

    values, is_split = by_tree(leaf_values, is_leaf), is_leaf[:, 1:]
    unit = (float(np.abs(values).max(axis=1).sum()) or 1.0) / 2**62
    questions, asked = _questions(text, np.repeat(np.arange(len(leaves)), leaves - 1))
    return SlicedTrees(
        questions,
        by_tree(asked, is_split).T.copy(),
        _parted_leaves(by_tree(_field(text, "left_child"), is_split, ~0).T.copy()),
        np.rint(values / unit).astype(np.int64),
        unit,
        int(_field(text, "num_tree_per_iteration")[0]),
    )


def _parted_leaves(left: np.ndarray) -> np.ndarray:
    """The left side of a split keeps the leaf's number, which a child gives as its complement."""
    parted = ~left
    for split in reversed(range(len(left))):
        trees = np.flatnonzero(left[split] >= 0)
        parted[split, trees] = parted[left[split, trees], trees]
    return parted


def _questions(text: bytes, trees: np.ndarray) -> tuple[list[Questions], np.ndarray]:
    """The distinct questions by column, and the number of each split's among them all."""
    columns, kinds = _field(text, "split_feature"), _field(text, "decision_type")
    thresholds, on_levels = _field(text, "threshold", float), kinds & ON_LEVELS > 0
    # With no missing value in training, LightGBM reads one as 0.
    missing_right = np.where(kinds & SAW_MISSING, kinds & MISSING_GOES_LEFT == 0, thresholds < 0)
    words, starts, sizes = _level_words(text, trees[on_levels], thresholds[on_levels].astype(int))
    set_of, order = np.cumsum(on_levels) - 1, np.argsort(columns, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(columns[order])) + 1) if len(order) else []
    questions: list[Questions] = []
    asked, before = np.zeros(len(columns), dtype=np.intp), 1
    for splits in groups:
        column = int(columns[splits[0]])
        if on_levels[splits[0]]:
            sets = set_of[splits]
            goes_right, own = _level_sets(words, starts[sets], sizes[sets])
            questions.append(LevelSets(column, goes_right))
        else:
            ranks = np.unique(thresholds[splits], return_inverse=True)[1]
            _, first, own = np.unique(
                2 * ranks + missing_right[splits], return_index=True, return_inverse=True
            )
            limits = _float32_below(thresholds[splits[first]])
            questions.append(Thresholds(column, limits, missing_right[splits[first]]))
        asked[splits] = before + own
        before += own.max() + 1
    return questions, asked


def _float32_below(thresholds: np.ndarray) -> np.ndarray:
    """Limits that part float32 cells exactly as the doubles do."""
    with np.errstate(over="ignore"):
        near = thresholds.astype(np.float32)
    return np.where(near > thresholds, np.nextafter(near, np.float32(-np.inf)), near)


def _level_words(
    text: bytes, trees: np.ndarray, positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """32-bit words with a bit per level that goes left; each split's first word and word count.

    A tree with n such splits lists n + 1 boundaries, counted from its own first word.
    """
    counts, boundaries = _field(text, "num_cat"), _field(text, "cat_boundaries")
    lengths = counts + (counts > 0)
    ends = np.cumsum(lengths)
    tree_words = np.zeros(len(counts), dtype=int)
    tree_words[counts > 0] = boundaries[ends[counts > 0] - 1]
    at = (ends - lengths)[trees] + positions
    starts = (np.cumsum(tree_words) - tree_words)[trees] + boundaries[at]
    return _field(text, "cat_threshold"), starts, boundaries[at + 1] - boundaries[at]


def _level_sets(
    words: np.ndarray, starts: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which levels go right, by level and distinct set; and each split's set."""
    offsets = np.arange(min(sizes.max(), len(words)))
    padded = np.where(
        offsets < sizes[:, None], words.take(starts[:, None] + offsets, mode="clip"), 0
    )
    distinct, own = np.unique(padded.astype("<u4"), axis=0, return_inverse=True)
    left = np.unpackbits(distinct.view(np.uint8), axis=1, bitorder="little")
    return np.pad(1 - left, ((0, 0), (0, 1)), constant_values=1).T.copy(), own.ravel()
