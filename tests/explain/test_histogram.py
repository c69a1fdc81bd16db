import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, norm

from holdwater.explain.histogram import Histogram, excess_share

VALUES = st.lists(st.floats(-1e12, 1e12) | st.sampled_from([0.0, 1.0, np.nan]), min_size=1)


@settings(derandomize=True, deadline=None)
@given(VALUES, VALUES)
def test_any_values_are_counted_once_and_have_not_moved_from_themselves(trained, later):
    histogram = Histogram.of(np.array(trained))
    counts = histogram.count(np.array(later))
    assert (counts.sum(), counts[-1]) == (len(later), np.isnan(later).sum())
    assert histogram.moved(histogram.counts, 0.5) == 0
    assert 0 <= histogram.moved(counts, 0.5) <= 1


@pytest.mark.parametrize("shift", [0.3, 1, 3])
def test_a_shift_moves_the_share_that_theory_gives(shift):
    before, after = np.random.default_rng(0).normal(size=(2, 20_000))
    histogram = Histogram.of(before)
    moved = histogram.moved(histogram.count(after + shift), 0.01)
    assert moved == pytest.approx(2 * norm.cdf(shift / 2) - 1, abs=0.02)


@pytest.mark.parametrize("rows", [20, 300, 5_000])
def test_samples_of_one_distribution_move_no_more_often_than_the_risk(rows):
    random = np.random.default_rng(0)
    histograms = (Histogram.of(random.poisson(3, 400) * 0.1) for _ in range(200))
    moved = [h.moved(h.count(random.poisson(3, rows) * 0.1), 0.05) for h in histograms]
    assert np.count_nonzero(moved) <= 12


def test_single_precision_changes_no_bin():
    values = np.random.default_rng(0).poisson(3, 2_000) * 0.1
    histogram = Histogram.of(values)
    assert (histogram.count(values.astype(np.float32)) == histogram.counts).all()


def test_an_excess_share_is_judged_as_by_a_g_test():
    g = chi2_contingency([[30, 170], [80, 920]], False, lambda_="log-likelihood").statistic
    assert excess_share(30, 200, 0.08, 1_000, 1.01 * np.exp(-g / 2)) == pytest.approx(0.07)
    assert excess_share(30, 200, 0.08, 1_000, 0.99 * np.exp(-g / 2)) == 0
