import numpy as np
import pytest
from scipy.stats import t

from holdwater.scoring.student import t_quantile


@pytest.mark.parametrize("freedom", [1, 1.5, 2, 4.3, 7, 30, 99, 10_000])
def test_quantiles_agree_with_scipy(freedom):
    probabilities = np.array([0.001, 0.05, 0.5, 0.8, 0.975, 0.999])
    expected = t.ppf(probabilities, freedom)
    assert t_quantile(freedom, probabilities) == pytest.approx(expected, rel=5e-4, abs=1e-9)
