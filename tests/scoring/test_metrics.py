from functools import partial

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from tables import QUICK, table

import holdwater as hw
from holdwater.scoring.comparison import Standings
from holdwater.scoring.intervals import Evaluator, half_width
from holdwater.scoring.metrics import scorer_for
from holdwater.splitting.rule import Rule

VALUES = {
    "rmse": metrics.root_mean_squared_error,
    "prmse": metrics.root_mean_squared_error,
    "rmsle": metrics.root_mean_squared_log_error,
    "mae": metrics.mean_absolute_error,
    "mape": metrics.mean_absolute_percentage_error,
    "r2": metrics.r2_score,
}
BINARY = {
    "auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "logloss": metrics.log_loss,
    "brier": metrics.brier_score_loss,
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "f1": metrics.f1_score,
    "mcc": metrics.matthews_corrcoef,
}


def brier(truth, chances, sample_weight):
    return np.average(((chances - np.eye(4)[truth]) ** 2).sum(axis=1), weights=sample_weight)


MULTICLASS = BINARY | {
    "auc": partial(metrics.roc_auc_score, multi_class="ovr"),
    "f1": partial(metrics.f1_score, average="macro"),
    "brier": brier,
}
ORACLES = {"regression": VALUES, "binary": BINARY, "multiclass": MULTICLASS}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("task", "name"), [(t, n) for t, names in ORACLES.items() for n in names])
def test_metrics_agree_with_scikit_learn(task, name, weighted):
    for seed in range(3):
        random, scorer = np.random.default_rng(seed), scorer_for(name, task)
        weight = random.gamma(1, size=200) if weighted else None
        if task == "regression":
            truth, predicted = random.lognormal(size=200), random.lognormal(size=(200, 1))
        else:
            # Few distinct rows, so that there are ties.
            predicted = random.dirichlet(np.ones(2 if task == "binary" else 4), 30)
            truth = random.integers(predicted.shape[1], size=200)
            predicted = predicted[random.integers(30, size=200)][:, int(task == "binary") :]
        theirs = predicted[:, 0] if predicted.shape[1] == 1 else predicted
        if scorer.needs == "labels":
            theirs = theirs >= 0.5 if task == "binary" else theirs.argmax(axis=1)
        expected = ORACLES[task][name](truth, theirs, sample_weight=weight)
        assert scorer(truth, predicted, weight) == pytest.approx(expected, abs=1e-9, rel=1e-9)


def test_the_jackknife_of_a_mean_is_the_t_interval():
    errors = np.random.default_rng(0).uniform(1, 2, 40)
    evaluator = Evaluator(scorer_for("mae", "regression"), errors, None, Rule(40).units())
    expected = stats.t.ppf(0.975, 39) * stats.sem(errors)
    assert half_width(evaluator.jackknife(np.zeros(40))[1]) == pytest.approx(expected)


def test_an_interval_resamples_groups_and_not_their_rows():
    group = np.repeat(np.arange(20), 50)
    errors = np.random.default_rng(0).uniform(1, 3, 20)[group]
    by_rows, by_groups = (
        Evaluator(scorer_for("mae", "regression"), errors, None, rule.units()).score(
            np.zeros(1_000)
        )
        for rule in (Rule(1_000), Rule(1_000, group=group))
    )
    assert (by_groups.unit, by_groups.units) == ("groups", 20)
    assert by_groups.high - by_groups.low > 5 * (by_rows.high - by_rows.low)


def test_the_best_of_many_guesses_is_not_flattered():
    raw, fair = [], []
    for seed in range(12):
        random = np.random.default_rng(seed)
        evaluator = Evaluator(
            scorer_for("auc", "binary"), np.arange(100) % 2, None, Rule(100).units()
        )
        standings = Standings.of(
            evaluator, [evaluator.jackknife(random.random((100, 1))) for _ in range(12)]
        )
        raw.append(standings.values.max())
        fair.append(standings.unflattered().value)
    assert np.mean(raw) > 0.57
    assert np.mean(fair) == pytest.approx(0.5, abs=0.03)


def test_a_users_metric_is_saved_by_name(tmp_path):
    metric, rows = hw.Metric(metrics.median_absolute_error), table(seed=1)
    hw.fit(table(), "y", metric=metric, test=0.2, layers=QUICK, out=tmp_path / "m.hw")
    loaded = hw.load(tmp_path / "m.hw")
    assert loaded.test_score.metric == "median_absolute_error"
    with pytest.raises(hw.HoldwaterError, match="Pass metric"):
        loaded.evaluate(rows)
    expected = metrics.median_absolute_error(rows["y"], loaded.predict(rows))
    assert loaded.evaluate(rows, metric=metric).score.value == pytest.approx(expected)


def test_a_label_metric_tunes_its_threshold_out_of_fold():
    frame = table(1_500, noise=1.5)
    frame = frame.with_columns(y=frame["y"] > 4)
    tuned, plain = (
        hw.fit(frame, "y", metric="balanced_accuracy", test=0.4, layers=QUICK, threshold=each)
        for each in (None, 0.5)
    )
    assert tuned.test_score.value > plain.test_score.value + 0.05
