import numpy as np
import pytest

from holdwater.features.means import HashIndex


@pytest.mark.parametrize("count", [1, 7, 5_000])
def test_a_hash_index_finds_what_a_dict_does(count):
    random = np.random.default_rng(count)
    spread = random.integers(2**64, size=count, dtype=np.uint64)
    # Neighbouring hashes share a slot.
    levels = np.unique(np.concatenate([spread, spread[:1] ^ np.arange(9, dtype=np.uint64)]))
    asked = np.concatenate([levels, levels + np.uint64(20), np.array([0, 2**64 - 2], np.uint64)])
    known = {level: at for at, level in enumerate(levels.tolist())}
    expected = [known.get(each, -1) for each in asked.tolist()]
    assert HashIndex(levels).positions(asked).tolist() == expected
