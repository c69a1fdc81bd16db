"""Free text as a few numbers: its main topics, and an out-of-fold reading of the target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from holdwater.features.inputs import Inputs
from holdwater.features.numbers import correlations
from holdwater.features.training import Training
from holdwater.stored import Stored

TOPICS, TOPIC_WORDS, TOPIC_ROWS = 24, 4_000, 6_000
MOST_WORDS_USED = 50_000
LEAST_SPREAD = 0.01
RIDGE_PENALTY = 1.5
RIDGE_STEPS = 10
CUTS = (0.15, 0.5, 0.85)
# Standard errors by which a title's reading must go with the target.
LEAST_SIGMAS = 3.0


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
    matrix.data = (1 + np.log(matrix.data, dtype=rarity.dtype)) * rarity[matrix.indices]
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
    return matrix


def learn_topics(train: Training, column: int) -> tuple[Topics, np.ndarray]:
    """A title gets no topics, and keeps its reading only if that foretells unseen rows."""
    counts = train.inputs.words[column]
    is_title = column >= len(train.inputs.words) - train.inputs.titles
    rows_with = np.bincount(counts.indices, minlength=counts.shape[1])
    common = np.argsort(-rows_with, kind="stable")[:MOST_WORDS_USED]
    words = np.sort(common[rows_with[common] > 1])
    rarity = 1 + np.log(len(train) / rows_with[words], dtype=np.float32)
    unread = Topics(column, words, rarity, np.empty((len(words), 0))), np.empty((len(train), 0))
    if len(words) < 2:
        return unread
    matrix = _tf_idf(counts, words, rarity)
    asked = _questions(train)
    whole, reading = _readings(matrix, train, asked)
    if is_title and correlations(reading, asked).max() * len(train) ** 0.5 < LEAST_SIGMAS:
        return unread
    topics = whole[:, :0] if is_title else _main_directions(matrix)
    own = np.hstack([matrix @ topics, reading])
    # Scaling would blow up a topic that hardly varies here, once a new row did vary in it.
    kept = own.std(axis=0) > LEAST_SPREAD
    return Topics(column, words, rarity, np.hstack([topics, whole])[:, kept]), own[:, kept]


def _main_directions(matrix: Any) -> np.ndarray:
    """The leading right singular vectors among the commonest words, by subspace iteration."""
    common = np.argsort(-np.bincount(matrix.indices), kind="stable")[:TOPIC_WORDS]
    part = matrix[:: -(-matrix.shape[0] // TOPIC_ROWS)][:, common]
    # With many rows the reading of the target says most of what further topics would.
    count = TOPICS if matrix.shape[0] <= TOPIC_ROWS else TOPICS // 2
    shape = (len(common), min(count + 4, *part.shape))
    basis = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    for _ in range(4):
        basis = np.linalg.svd(part.T @ (part @ basis), full_matrices=False)[0]
    directions = np.zeros((matrix.shape[1], min(count, shape[1])), dtype=np.float32)
    directions[common] = basis[:, :count]
    return directions


def _questions(train: Training) -> np.ndarray:
    """The target and, of a number, whether it passes a few cuts: other words mark each end."""
    outputs = train.outputs / (train.outputs.std() or 1)
    if train.objective.is_classification:
        return outputs
    y = train.y[:, None]
    cuts = np.unique(np.quantile(y, CUTS))
    return np.hstack([outputs, 2.0 * np.where(cuts > y.min(), y >= cuts, y > cuts)])


def _readings(matrix: Any, train: Training, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ridge weights from all the rows, and each row's prediction from its inner fold's."""
    weight, folds = train.importance, train.inner_folds
    weights = np.zeros((len(train), len(folds) + 1, 1), dtype=np.float32)
    centred = np.zeros((len(train), len(folds) + 1, outputs.shape[1]), dtype=np.float32)
    for at, rows in enumerate([*(fold.train for fold in folds), np.arange(len(train))]):
        weights[rows, at, 0] = weight[rows]
        centred[rows, at] = outputs[rows] - np.average(outputs[rows], 0, weight[rows])
    flat = (each.reshape(len(train), -1) for each in np.broadcast_arrays(centred, weights))
    solved = _ridge(matrix, *flat).reshape(-1, *centred.shape[1:])
    reading = np.zeros(outputs.shape)
    for at, fold in enumerate(folds):
        reading[fold.scored] = matrix[fold.scored] @ solved[:, at]
    return solved[:, -1], reading


def _ridge(matrix: Any, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Conjugate gradients for every column at once, so that a step reads the matrix only twice."""
    residual = matrix.T @ (weights * outputs)
    solution, direction = np.zeros_like(residual), residual.copy()
    size = np.einsum("wc,wc->c", residual, residual)
    for _ in range(RIDGE_STEPS):
        bent = matrix.T @ (weights * (matrix @ direction)) + RIDGE_PENALTY * direction
        step = size / (np.einsum("wc,wc->c", direction, bent) + 1e-20)
        solution += step * direction
        residual -= step * bent
        before, size = size, np.einsum("wc,wc->c", residual, residual)
        direction = residual + size / (before + 1e-20) * direction
    return solution
