import numpy as np
import pytest
from tables import QUICK, table

import holdwater as hw
from holdwater.schema.counts import suited_deviance

KINDS = {
    "rare claims": ("poisson", lambda r, n: np.append(r.poisson(0.15, n), 2)),
    "visits": ("poisson", lambda r, n: np.append(r.poisson(3, n), 0)),
    "varied visits": ("poisson", lambda r, n: r.negative_binomial(0.7, 0.15, n)),
    "many zeros": ("poisson", lambda r, n: r.poisson(4, n) * (r.random(n) < 0.5)),
    "costs": ("tweedie", lambda r, n: r.gamma(2, 500, n) * (r.random(n) < 0.2)),
    "whole costs": ("tweedie", lambda r, n: r.gamma(2, 500, n).round() * (r.random(n) < 0.2)),
    "stars": (None, lambda r, n: r.choice([1, 2, 3, 4, 5], n, p=[0.5, 0.25, 0.15, 0.08, 0.02])),
    "marks from 0": (None, lambda r, n: r.binomial(5, 0.55, n)),
    "marks out of 10": (None, lambda r, n: np.clip(r.normal(7, 3, n).round(), 0, 10)),
    "codes": (None, lambda r, n: r.integers(6, size=n)),
    "uneven codes": (None, lambda r, n: r.choice(3, n, p=[0.7, 0.2, 0.1])),
    "codes with a rare one": (None, lambda r, n: r.choice(5, n, p=[0.3, 0.3, 0.02, 0.375, 0.005])),
    "codes with gaps": (None, lambda r, n: r.choice([0, 5, 9], n, p=[0.7, 0.29, 0.01])),
    "large counts": (None, lambda r, n: r.negative_binomial(1, 0.005, n)),
    "prices": (None, lambda r, n: r.lognormal(size=n)),
    "a few zeros": (None, lambda r, n: r.normal(1, 1, n).clip(0)),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows", [300, 3_000, 100_000])
def test_counts_and_mostly_zero_amounts_are_told_from_other_numbers(kind, rows):
    metric, draw = KINDS[kind]
    drawn = (draw(np.random.default_rng(seed), rows).astype(float) for seed in range(10))
    assert [(suited_deviance(values) or [None])[0] for values in drawn] == [metric] * 10


def test_the_reason_is_given_and_the_user_has_the_last_word():
    frame = table().with_columns(y=np.random.default_rng(0).poisson(0.7, 400))
    options = {"layers": QUICK, "test": 0}
    model = hw.fit(frame, "y", **options)
    assert (model.task, model.summary.metric) == ("regression", "poisson")
    assert "'y' holds counts" in " ".join(model.notes)
    assert hw.fit(frame, "y", metric="rmse", **options).summary.metric == "rmse"
    assert hw.fit(frame, "y", task="multiclass", **options).task == "multiclass"
    assert hw.compare(frame, ["y ~ a"]).models[0].regression.family == "ols"
