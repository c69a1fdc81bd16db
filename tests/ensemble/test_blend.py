from dataclasses import replace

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


def test_a_period_with_large_errors_has_no_more_say_than_a_calm_one():
    later = np.arange(2_000) >= 1_000
    noise = np.random.default_rng(0).normal(size=2_000) * np.where(later, 1, 100)
    errors = np.array([noise * np.where(later, 1, 0.9), noise * np.where(later, 0.1, 1)])
    pooled = Blender(("early", "late"), errors, np.full(2_000, 1 / 2_000), np.square, 10**6)
    assert pooled.weights() == {"early": 1}
    assert replace(pooled, later=later).weights() == pytest.approx({"early": 0.5, "late": 0.5})
