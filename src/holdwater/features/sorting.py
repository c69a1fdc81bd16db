"""A stable sort at the speed of NumPy's unstable one, whose ties fall by the processor."""

import numpy as np


def order_within(groups: np.ndarray | int, values: np.ndarray | None = None) -> np.ndarray:
    """The order along the last axis: by group, then by value, then by position. NaN comes last.

    The three share one whole number, so values count in single precision, or less if there are
    millions of rows and groups.
    """
    count = np.shape(groups if values is None else values)[-1]
    position_bits = count.bit_length()
    keys = np.asarray(groups, dtype=np.int64)
    if values is not None:
        value_bits = min(63 - position_bits - int(keys.max()).bit_length(), 32)
        bits = np.where(np.isnan(values), np.inf, values + 0.0).astype(np.float32).view(np.int32)
        # The bits of a negative number fall as it rises.
        ranks = (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64) + 2**31
        keys = keys << value_bits | ranks >> 32 - value_bits
    return np.sort(keys << position_bits | np.arange(count)) & 2**position_bits - 1
