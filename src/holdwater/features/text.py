"""Free text as a few numbers: its main topics, and an out-of-fold reading of the target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from holdwater.features.inputs import Inputs
from holdwater.features.training import Training
from holdwater.stored import Stored

TOPICS = 12
MOST_WORDS_USED = 20_000
RIDGE_PENALTY = 1.5
RIDGE_STEPS = 15


@dataclass(frozen=True, eq=False)
class Topics(Stored):
    column: int
    words: np.ndarray
    rarity: np.ndarray
    loadings: np.ndarray

    def transform(self, inputs: Inputs) -> np.ndarray:
        return _tf_idf(inputs.words[self.column], self.words, self.rarity) @ self.loadings


def _tf_idf(counts: Any, words: np.ndarray, rarity: np.ndarray) -> Any:
    matrix = counts[:, words].tocsr()
    matrix.data = (1 + np.log(matrix.data)) * rarity[matrix.indices]
    lengths = np.sqrt((matrix * matrix).sum(axis=1))
    matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
    return matrix


def learn_topics(train: Training, column: int) -> tuple[Topics, np.ndarray]:
    from sklearn.utils.extmath import randomized_svd

    counts = train.inputs.words[column]
    rows_with = np.bincount(counts.indices, minlength=counts.shape[1])
    common = np.argsort(-rows_with, kind="stable")[:MOST_WORDS_USED]
    words = np.sort(common[rows_with[common] > 1])
    rarity = 1 + np.log(len(train) / rows_with[words])
    if len(words) < 2:
        return Topics(column, words, rarity, np.empty((len(words), 0))), np.empty((len(train), 0))
    matrix = _tf_idf(counts, words, rarity)
    topics = randomized_svd(matrix, min(TOPICS, *matrix.shape), n_iter=3, random_state=0)[2].T
    outputs, weight = train.outputs, train.importance
    reading = np.zeros(outputs.shape)
    for fold in train.inner_folds:
        rows = fold.train
        reading[fold.scored] = matrix[fold.scored] @ _ridge(
            matrix[rows], outputs[rows], weight[rows]
        )
    loadings = np.hstack([topics, _ridge(matrix, outputs, weight)]).astype(np.float32)
    own = np.hstack([matrix @ loadings[:, : topics.shape[1]], reading])
    return Topics(column, words, rarity, loadings), own


def _ridge(matrix: Any, outputs: np.ndarray, weight: np.ndarray) -> np.ndarray:
    from scipy.sparse.linalg import lsqr

    root = np.sqrt(weight)[:, None]
    scaled, centred = (matrix * root).tocsr(), (outputs - np.average(outputs, 0, weight)) * root
    solve = (lsqr(scaled, y, damp=RIDGE_PENALTY**0.5, iter_lim=RIDGE_STEPS) for y in centred.T)
    return np.column_stack([solution[0] for solution in solve])
