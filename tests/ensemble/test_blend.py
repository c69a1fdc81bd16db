import numpy as np
import pytest

from holdwater.ensemble.blend import PRIOR_UNITS, Blender


def blender(units):
    errors = np.random.default_rng(0).normal(size=(3, 2_000)) * [[1], [1], [0.01]]
    return Blender(("a", "b", "late"), errors, np.full(2_000, 1 / 2_000), np.square, units)


@pytest.mark.parametrize("units", [30, PRIOR_UNITS, 100_000])
def test_a_further_candidate_gains_weight_as_the_evidence_grows(units):
    weights = blender(units).weights(usual=("a", "b"))
    assert sum(weights.values()) == pytest.approx(1)
    assert weights["late"] == pytest.approx(units / (units + PRIOR_UNITS), abs=0.01)
    assert weights.get("a", 0) == pytest.approx(weights.get("b", 0), abs=0.03)


def test_with_no_further_candidate_nothing_leans():
    assert blender(30).weights(usual=("a", "b", "late")) == blender(30).weights() == {"late": 1}
