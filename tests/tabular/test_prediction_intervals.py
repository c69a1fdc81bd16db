import numpy as np
import polars as pl
import pytest
from tables import QUICK, table

import holdwater as hw

Y = pl.col("y")


def test_prediction_intervals_cover_and_widen_with_the_noise():
    def noisy(seed):
        frame = table(4_000, seed=seed, noise=0)
        errors = np.random.default_rng(seed + 9).normal(size=4_000) * np.where(
            frame["idle"] > 0, 2, 0.5
        )
        return frame.with_columns(Y + errors)

    new = noisy(1)
    model = hw.fit(noisy(0), "y", layers=QUICK)
    new = new.hstack(model.predict_interval(new, level=0.9))
    covered = new.group_by(pl.col("idle") > 0).agg(Y.is_between("low", "high").mean())
    assert covered["y"].to_list() == pytest.approx([0.9, 0.9], abs=0.035)
    with pytest.raises(hw.HoldwaterError, match=r"level=0\.9"):
        model.predict_interval(new, level=90)


def test_a_count_gets_no_negative_bound():
    frame = table().with_columns(y=np.random.default_rng(0).poisson(0.7, 400))
    model = hw.fit(frame, "y", task="regression", layers=QUICK)
    assert model.predict_interval(frame)["low"].min() == 0
