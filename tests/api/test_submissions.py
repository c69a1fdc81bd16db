import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from tables import QUICK, table

import holdwater as hw


@pytest.mark.parametrize(
    "metric", [None, "logloss", hw.Metric(roc_auc_score, True, "probabilities")]
)
def test_a_model_scored_on_probabilities_submits_them(metric, tmp_path):
    frame = table(200, "binary")
    hw.fit(frame, "y", metric=metric, positive="no", layers=QUICK, test=0, out=tmp_path / "m.hw")
    model = hw.load(tmp_path / "m.hw")
    written = model.prediction_table(frame, keep="a", name="y")
    assert written.columns == ["a", "y"]
    assert np.array_equal(written["y"], model.predict_proba(frame)[:, 0])


@pytest.mark.parametrize("options", [{"metric": "accuracy"}, {"threshold": 0.3}])
def test_a_metric_of_labels_or_a_threshold_submits_labels(options):
    frame = table(200, "binary")
    model = hw.fit(frame, "y", layers=QUICK, test=0, **options)
    assert model.prediction_table(frame, name="y")["y"].to_list() == model.predict(frame).tolist()
