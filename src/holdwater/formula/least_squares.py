"""Unpenalised least squares and logit, by QR, with aliased columns set aside as R does."""

from dataclasses import dataclass

import numpy as np

from holdwater.scoring.links import cross_entropy, to_probabilities

CHUNK_ROWS = 2_048
ALIAS_TOLERANCE = 1e-9
MOST_NEWTON_STEPS = 35


@dataclass(frozen=True, eq=False)
class Solution:
    # The columns that earlier ones do not already span, and their estimates.
    kept: np.ndarray
    estimates: np.ndarray
    # The inverse of their weighted R factor: times its transpose, the inverse Gram matrix.
    root: np.ndarray
    separated: bool = False


def _r_factor(matrix: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _triangle(matrix: np.ndarray, y: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
    """The R factor of [matrix, y], a cache-sized block of rows at a time."""
    size = max(CHUNK_ROWS, 4 * matrix.shape[1])
    factor = np.empty((0, matrix.shape[1] + 1))
    for start in range(0, len(y), size):
        rows = slice(start, start + size)
        block = np.column_stack([matrix[rows], y[rows]])
        if weight is not None:
            block *= np.sqrt(weight[rows])[:, None]
        factor = _r_factor(np.vstack([factor, block]))
    return factor


def _independent(factor: np.ndarray) -> np.ndarray:
    basis, kept = np.empty((factor.shape[1], len(factor))), list[int]()
    for at, column in enumerate(factor.T):
        rest, known = column, basis[: len(kept)]
        for _ in range(2):
            rest = rest - (known @ rest) @ known
        if np.linalg.norm(rest) > ALIAS_TOLERANCE * np.linalg.norm(column):
            basis[len(kept)] = rest / np.linalg.norm(rest)
            kept.append(at)
    return np.array(kept, dtype=int)


def ols(matrix: np.ndarray, y: np.ndarray, weight: np.ndarray | None) -> Solution:
    from scipy.linalg import solve_triangular

    factor = _triangle(matrix, y, weight)
    if not np.isfinite(factor).all():
        raise ValueError("a term overflows")
    kept = _independent(factor[:, :-1])
    factor = _r_factor(factor[:, [*kept, -1]])[: len(kept)]
    solved = solve_triangular(factor[:, :-1], np.column_stack([np.eye(len(kept)), factor[:, -1]]))
    return Solution(kept, solved[:, -1], solved[:, :-1])


def logit(matrix: np.ndarray, y: np.ndarray, weight: np.ndarray | None) -> Solution:
    """Newton's method, on columns made orthonormal first so that it stays well conditioned."""
    start = ols(matrix, y, weight)
    axes = matrix[:, start.kept] @ start.root
    weight = np.ones(len(y)) if weight is None else weight
    position, scores, moved = np.zeros(len(start.kept)), np.zeros((len(y), 1)), np.inf
    loss = cross_entropy(scores, y[:, None], weight)
    for _ in range(MOST_NEWTON_STEPS):
        chance = to_probabilities(scores)[:, 0]
        curvature = (axes.T * (weight * chance * (1 - chance))) @ axes + 1e-15 * np.eye(
            len(position)
        )
        if moved < 1e-8:
            break
        step = np.linalg.solve(curvature, axes.T @ (weight * (y - chance)))
        change = axes @ step[:, None]
        while (trial := cross_entropy(scores + change, y[:, None], weight)) > loss + 1e-9 * (
            1 + loss
        ):
            step, change = step / 2, change / 2
        position, scores, loss, moved = (
            position + step,
            scores + change,
            trial,
            np.abs(change).max(),
        )
    spectrum, basis = np.linalg.eigh(curvature)
    root = start.root @ basis / np.sqrt(np.maximum(spectrum, 1e-300))
    # With separation the likelihood has no top: some direction loses all its curvature.
    return Solution(start.kept, start.root @ position, root, bool(spectrum[0] < 1e-9))
