import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from holdwater.ensemble.calibration import calibrate

ROWS = 4_000


@pytest.mark.parametrize(("slope", "shift"), [(0.1, 0), (0.5, -3), (2.5, 1), (1, 4)])
def test_two_classes_get_the_line_of_a_logistic_regression(slope, shift):
    random = np.random.default_rng(0)
    claimed, weight = expit(random.normal(0, 3, (ROWS, 1))), random.uniform(0.5, 2, ROWS)
    happened = random.random((ROWS, 1)) < expit(slope * logit(claimed) + shift)
    found = calibrate(claimed, happened.astype(float), weight, ROWS)
    truth = LogisticRegression(C=1e9, tol=1e-9).fit(logit(claimed), happened[:, 0], weight)
    assert (found.slope, found.shift) == pytest.approx(
        (truth.coef_[0, 0], truth.intercept_[0]), abs=0.01
    )


def test_several_classes_get_the_best_temperature():
    random = np.random.default_rng(0)
    scores = random.normal(0, 2, (ROWS, 4))
    classes = (0.4 * scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    found = calibrate(softmax(scores, axis=1), np.eye(4)[classes], np.ones(ROWS), ROWS)
    truth = minimize_scalar(lambda s: log_loss(classes, softmax(s * scores, axis=1)), (0.1, 1))
    assert (found.slope, found.shift) == pytest.approx((truth.x, 0), abs=0.01)


def test_honest_probabilities_are_left_alone():
    random = np.random.default_rng(0)
    claimed = random.random((ROWS, 1))
    happened = (random.random((ROWS, 1)) < claimed).astype(float)
    assert calibrate(claimed, happened, np.ones(ROWS), ROWS) is None


@pytest.mark.parametrize("sign", [-1, 1])
def test_classes_that_part_perfectly_stop_at_the_bounds(sign):
    claimed = np.linspace(0.2, 0.8, ROWS)[:, None]
    found = calibrate(claimed, (sign * logit(claimed) > 0).astype(float), np.ones(ROWS), ROWS)
    assert found.slope == (3 if sign > 0 else 0.02)
