import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

import holdwater as hw
from holdwater.explain.holdout_predictions import HoldoutPredictions, binned_means
from holdwater.explain.ranking import Ranking
from holdwater.splitting.rule import Rule


def table(rows, seed=0, rough=1):
    random = np.random.default_rng(seed)
    x, region = random.normal(size=rows), random.choice(["north", "south", "west"], rows)
    y = 2 * x + random.normal(size=rows) * np.where(region == "west", rough, 1)
    return pl.DataFrame({"x": x, "region": region, "other": random.normal(size=rows), "y": y})


def labelled(frame):
    return frame.with_columns(y=pl.when(pl.col("y") > 1).then(pl.lit("a")).otherwise(pl.lit("b")))


def fit(train, test, **options):
    return hw.fit(train, "y", test=test, train_on_all=False, layers=[["linear"]], **options)


@pytest.fixture(scope="module")
def classifier():
    test = labelled(table(1_000, 1))
    return fit(labelled(table(500)), test), test


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 10_000), st.sampled_from([1, 6]))
def test_roc_has_scikit_learns_area_with_ties_and_weights(seed, places):
    random = np.random.default_rng(seed)
    score, weight = random.random(80).round(places), random.random(80) + 0.1
    hit = np.append(random.random(78) < score[:78], [True, False])
    ranking = Ranking.of("yes", hit, score, weight, np.arange(1, 81))
    area = np.trapezoid([0, *ranking.recall], [0, *ranking.false_alarms])
    assert area == pytest.approx(metrics.roc_auc_score(hit, score, sample_weight=weight))


@pytest.mark.parametrize(("k", "count"), [(37, 37), (0.1, 100), (650, 650), (1.0, 1_000)])
def test_gains_count_the_positives_in_the_top_k(classifier, k, count):
    model, test = classifier
    hit = (test["y"] == "a").to_numpy()[np.argsort(-model.predict_proba(test)[:, 0])]
    for gains in (model.gains(k=k), model.gains(test, k=k)):
        row = gains.row(0, named=True)
        assert (row["k"], row["hits"]) == (count, hit[:count].sum())
        assert row["precision"] == pytest.approx(hit[:count].mean())
        assert row["lift"] == pytest.approx(hit[:count].mean() / hit.mean())


@pytest.mark.parametrize("k", [0, 1.5, 1_001, "ten", True, []])
def test_a_bad_k_is_refused(classifier, k):
    with pytest.raises(hw.HoldwaterError, match="from 1 to 1,000"):
        classifier[0].gains(k=k)


def test_confusion_and_calibration_describe_the_test_rows(classifier):
    model, test = classifier
    confusion, curve = model.fitted.details.confusion, model.fitted.details.calibration
    expected = metrics.confusion_matrix(test["y"], model.predict(test), labels=confusion.labels)
    np.testing.assert_array_equal(confusion.counts, expected)
    assert confusion.baseline_accuracy == pytest.approx((test["y"] == "b").mean())
    assert curve.y.mean() == pytest.approx((test["y"] == "a").mean())
    assert ((curve.low <= curve.y + 1e-12) & (curve.y <= curve.high + 1e-12)).all()


def test_residuals_and_coverage_describe_the_test_rows():
    test = table(801, 1)
    model = fit(table(600), test)
    details, actual = model.fitted.details, test["y"].to_numpy()
    assert details.residuals.median == pytest.approx(np.median(abs(actual - model.predict(test))))
    for level, share in zip(details.coverage.x, details.coverage.y, strict=True):
        low, high = model.predict_interval(test, level).to_numpy().T
        assert share == pytest.approx(np.mean((low <= actual) & (actual <= high)))
    assert all(each.worst is None for each in details.errors.breakdowns)
    with pytest.raises(hw.HoldwaterError, match="two classes"):
        model.gains()


def test_the_worst_segment_is_found():
    worst = fit(table(600, rough=3), table(600, 1, rough=3)).fitted.details.errors.breakdowns[0]
    assert (worst.column, worst.segments[worst.worst].name) == ("region", "west")


def test_a_segments_interval_is_students_and_counts_a_group_once():
    values = np.random.default_rng(0).normal(size=30)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    for copies in (1, 4):
        rows, count = np.tile(np.arange(30), copies), 30 * copies
        held = HoldoutPredictions(
            pl.DataFrame(), rows, rows, np.ones(count), Rule(count, group=rows), rows
        )
        found = binned_means(["all"], np.zeros(count, dtype=int), values[rows], held)[0]
        assert (found.low, found.high) == pytest.approx(tuple(expected), rel=1e-4)


@pytest.mark.parametrize(("columns", "helps"), [(1, False), (100, True)])
def test_the_learning_curve_says_whether_more_rows_would_help(columns, helps, tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=(600, columns))
    y, path = x.sum(axis=1) + random.normal(size=600), tmp_path / "r.html"
    model = hw.fit(x, y, test=0.1, folds=2, layers=[["linear"]], report=path)
    assert (model.fitted.details.learning.gain.low > 0) == helps
    assert ("More rows would likely help" in path.read_text(encoding="utf-8")) == helps


def test_asking_for_a_report_changes_no_prediction(tmp_path):
    rows, booster = table(400), hw.Learner("lightgbm", n_estimators=20)
    plain, reported = (
        hw.fit(rows, "y", test=0.3, folds=2, layers=[[booster]], report=path)
        for path in (None, tmp_path / "r.html")
    )
    np.testing.assert_array_equal(plain.predict(rows), reported.predict(rows))
