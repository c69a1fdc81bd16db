"""The stated limits. Each lies above real use; input past one is refused. See docs/files.md."""

MOST_COLUMNS = 20_000
MOST_CLASSES = 1_000
MOST_CELL_LENGTH = 100_000  # characters
MOST_LINE_LENGTH = 32 * 2**20  # characters

# A packed file may unpack to the larger of these two sizes.
MOST_UNPACKED_BYTES = 2**30
MOST_UNPACKED_RATIO = 100
MOST_SHEET_CELLS = 50_000_000

MOST_FORMULA_COLUMNS = 5_000
MOST_HORIZON = 10_000
MOST_MODEL_BYTES = 8 * 2**30
MOST_MODEL_ENTRIES = 200_000


def most_unpacked_bytes(packed: int) -> int:
    return max(MOST_UNPACKED_BYTES, MOST_UNPACKED_RATIO * packed)
