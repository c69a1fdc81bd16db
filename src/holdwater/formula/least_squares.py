"""Unpenalised least squares by QR, with aliased columns set aside as R does."""

from dataclasses import dataclass

import numpy as np

CHUNK_ROWS = 2_048
ALIAS_TOLERANCE = 1e-9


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


def _triangle(matrix: np.ndarray, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The R factor of [matrix, y], a cache-sized block of rows at a time."""
    size = max(CHUNK_ROWS, 4 * matrix.shape[1])
    factor = np.empty((0, matrix.shape[1] + 1))
    for start in range(0, len(y), size):
        rows = slice(start, start + size)
        block = np.column_stack([matrix[rows], y[rows]])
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


def ols(matrix: np.ndarray, y: np.ndarray, weight: np.ndarray) -> Solution:
    from scipy.linalg import solve_triangular

    factor = _triangle(matrix, y, weight)
    if not np.isfinite(factor).all():
        raise ValueError("a term overflows")
    kept = _independent(factor[:, :-1])
    factor = _r_factor(factor[:, [*kept, -1]])[: len(kept)]
    solved = solve_triangular(factor[:, :-1], np.column_stack([np.eye(len(kept)), factor[:, -1]]))
    return Solution(kept, solved[:, -1], solved[:, :-1])
