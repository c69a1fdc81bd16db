"""What a learner is given at each stage of a backtest."""

import numpy as np

import holdwater as hw
from holdwater.series.models.contract import SeriesAlgorithm
from holdwater.series.models.naive import Naive
from holdwater.series.models.registry import ALGORITHMS


def test_a_learner_is_given_nothing_from_after_its_cut(monkeypatch):
    latest = []

    def spy(fit_input):
        panel = fit_input.panel
        latest.append([np.nanmax(each) for each in (panel.values, panel.filled, panel.past)])
        return Naive(1)

    monkeypatch.setitem(ALGORITHMS, "naive", SeriesAlgorithm(spy))
    steps = np.arange(100.0)
    options = {"valid": "time>=60", "test": "time>=80", "layers": [["naive"]]}
    hw.forecast({"y": steps, "x": steps}, "y", horizon=5, **options)
    assert latest == [[59] * 3, [79] * 3, [99] * 3]
