import pytest

from holdwater.errors import HoldwaterError

PERCENTS = list(range(1, 60, 2))
WRITTEN, SHARES = [f"{each}%" for each in PERCENTS], [each / 100 for each in PERCENTS]


def test_percentages_and_fractions_come_to_the_scale_of_training(later):
    assert later(SHARES, WRITTEN) == SHARES
    assert later(SHARES, ["57%"]) == [0.57]
    assert (
        later(WRITTEN, SHARES) == later(WRITTEN, PERCENTS) == later(PERCENTS, WRITTEN) == PERCENTS
    )


def test_one_small_bare_number_could_be_either(later):
    with pytest.raises(HoldwaterError, match=r"could mean 0\.12% or 12%"):
        later(WRITTEN, [0.12])
