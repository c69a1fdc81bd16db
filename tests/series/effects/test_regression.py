"""The regression with a drifting level, against statsmodels' unobserved components."""

import numpy as np
import pytest
from statsmodels.tsa.statespace.structural import UnobservedComponents

from holdwater.series.effects.regression import ErrorModel, Regression
from holdwater.series.effects.terms import Term


def test_clear_effects_agree_with_the_kalman_filter_and_null_ones_shrink():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(600, 12))
    rest = random.normal(0, 0.3, 600).cumsum() + random.normal(size=600)
    values = inputs[:, :2] @ [3, -2] + rest
    values[100:110] = np.nan
    terms = [Term("covariates", part[:, None]) for part in (inputs[:, :2], inputs[:, 2:])]
    ours = Regression(terms, np.array([600]))
    ours.fit(values[:, None], np.ones((600, 1)), ErrorModel.of(rest[:, None]), rounds=4)
    theirs = UnobservedComponents(values, "llevel", exog=inputs).fit(disp=False, maxiter=200).params
    assert ours.coefficients[0, :2] == pytest.approx(theirs[2:4], abs=0.03)
    assert np.abs(ours.coefficients[0, 2:]).sum() < np.abs(theirs[4:]).sum()
