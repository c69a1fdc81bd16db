import numpy as np
import pytest
from scipy.stats import chi2, t

from holdwater.scoring.quantiles import chi_square_limit, t_quantile


@pytest.mark.parametrize("freedom", [1, 1.5, 2, 4.3, 7, 30, 99, 10_000])
def test_quantiles_agree_with_scipy(freedom):
    probabilities = np.array([0.001, 0.05, 0.5, 0.8, 0.975, 0.999])
    expected = t.ppf(probabilities, freedom)
    assert t_quantile(freedom, probabilities) == pytest.approx(expected, rel=5e-4, abs=1e-9)


@pytest.mark.parametrize("freedom", [1, 2, 5, 20, 200])
@pytest.mark.parametrize("risk", [0.05, 1e-3, 1e-6])
def test_a_chi_square_limit_is_passed_about_as_rarely_as_asked_or_less(freedom, risk):
    assert 0.05 * risk < chi2.sf(chi_square_limit(freedom, risk), freedom) < 1.1 * risk
