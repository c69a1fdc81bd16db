"""Matrix products in float32 whose digits do not depend on the other rows of a batch."""

from collections.abc import Callable

import numpy as np

# A multiple of every width that BLAS kernels work in, so no row falls to the code for edges.
TILE_ROWS = 96
SQUARABLE = 1e15


def in_tiles(work: Callable[[np.ndarray], np.ndarray], matrix: np.ndarray, most: int) -> np.ndarray:
    """`work` on stacks of at most `most` equal tiles of rows.

    BLAS orders a sum by the shape of the product, so it is only ever shown one shape.
    """
    rows, columns = matrix.shape
    parts = []
    for start in range(0, max(rows, 1), most * TILE_ROWS):
        some = matrix[start : start + most * TILE_ROWS]
        count = max(-(-len(some) // TILE_ROWS), 1)
        tiles = np.zeros((count * TILE_ROWS, columns), dtype=np.float32)
        np.clip(some, -SQUARABLE, SQUARABLE, out=tiles[: len(some)])
        parts.append(work(tiles.reshape(count, TILE_ROWS, columns)))
    return np.concatenate(parts, dtype=float).reshape(-1, parts[0].shape[-1])[:rows]
