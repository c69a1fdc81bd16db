import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score, mean_pinball_loss
from sklearn.naive_bayes import GaussianNB
from tables import QUICK, codes, dated, table

import holdwater as hw
from holdwater.checks.catalog import run_checks
from holdwater.checks.stages import BacktestStage
from holdwater.scoring.intervals import for_next_period
from holdwater.scoring.metrics import SCORERS
from holdwater.summary import Gain, Score

Y = pl.col("y")


def test_drift_and_the_gap_that_it_opens():
    moved = table(seed=1).with_columns(pl.col("a") + 3)
    found = codes(hw.fit(table(), "y", test=moved, layers=QUICK))
    assert found["drift"].columns == ("a",)
    assert found["test-gap"].severity == "doubt"


def test_a_small_test_set_and_a_memorising_model():
    found = codes(hw.fit(table(), "y", test=0.05, layers=[[hw.Learner("knn", weights="distance")]]))
    assert (found["small-test"].severity, found["overfit-gap"].severity) == ("doubt", "note")


def test_calibration_is_applied_where_it_helps_and_reported_where_it_fails():
    frame = table(3_000, "binary", noise=2).with_columns(a2="a", a3="a", a4="a", a5="a")
    model = hw.fit(frame, "y", layers=[{"bayes": GaussianNB()}], metric="logloss")
    new = table(2_000, "binary", seed=1, noise=2).with_columns(a2="a", a3="a", a4="a", a5="a")
    truth = (new["y"] == "yes").to_numpy()
    calibrated, raw = (model.predict_proba(new, candidate=name)[:, 1] for name in (None, "bayes"))
    assert np.mean((calibrated - truth) ** 2) < 0.92 * np.mean((raw - truth) ** 2)
    assert "poor-calibration" not in codes(model.evaluate(new))
    assert "poor-calibration" in codes(
        model.evaluate(new.filter((Y == "yes") | (pl.col("idle") > 1)))
    )


@pytest.mark.parametrize("seed", range(4))
def test_noise_does_not_beat_flagging_every_row_under_f1(seed):
    y = np.random.default_rng(seed).random(2_000) < 0.22
    model = hw.fit(table(2_000, seed=seed + 9).with_columns(y=y), "y", metric="f1", layers=QUICK)
    assert model.baseline_score.value == pytest.approx(f1_score(y, np.ones(2_000)), abs=0.005)
    assert "no-gain" in codes(model)


def test_the_baseline_of_a_users_metric_is_its_best_constant():
    metric = hw.Metric(lambda y, p: mean_pinball_loss(y, p, alpha=0.9), needs="values")
    y, model = table()["y"].to_numpy(), hw.fit(table(), "y", metric=metric, layers=QUICK)
    best = mean_pinball_loss(y, np.full(400, np.quantile(y, 0.9)), alpha=0.9)
    assert model.baseline_score.value == pytest.approx(best, rel=0.02)


@pytest.mark.parametrize(
    ("value", "code"), [(1.0, "unproven-gain"), (3.9, "no-gain"), (4.5, "no-gain")]
)
def test_too_little_evidence_is_not_no_gain_and_advice_never_names_the_worse(value, code):
    ours, theirs = (Score("mae", each, 0, 20, 90, "time blocks", 3) for each in (value, 4.0))
    gain = Gain("model", "baseline", 4 - value, -9, 9)
    stage = BacktestStage(
        scorer=SCORERS["mae"],
        score=ours,
        baseline=theirs,
        gain=gain,
        horizons=3,
        level=0.9,
        coverage=0.9,
        coverage_margin=0.1,
    )
    (finding,) = run_checks(stage).findings
    assert (finding.code, "seasonal naive" in finding.remedy) == (code, value > 4)


def test_evaluate_doubts_a_score_clearly_worse_than_promised():
    model = hw.fit(table(), "y", layers=QUICK)
    assert codes(model.evaluate(table(seed=1, noise=1)))["broken-promise"].severity == "doubt"
    assert model.evaluate(table(seed=1, noise=0.2)).verdict == "holds"


@pytest.mark.parametrize("bound", [pl.lit(">3"), pl.lit("over 3"), pl.lit(np.inf)])
def test_bounds_in_the_target_are_doubted(bound):
    frame = table().with_columns(y=pl.when(Y > 3).then(bound).otherwise(Y))
    finding = codes(hw.audit(frame, "y"))["censored-target"]
    assert (finding.severity, finding.evidence["rows"]) == ("doubt", (table()["y"] > 3).sum())


def test_a_dated_score_gives_a_range_that_widens_as_periods_differ():
    def reach(swing):
        frame = dated(2_400, days=1_200).sort("day")
        noise = np.random.default_rng(3).normal(size=2_400) * np.tile(np.repeat([1, swing], 240), 5)
        score = hw.fit(frame.with_columns(Y + noise), "y", layers=QUICK).test_score
        assert score.next_period
        return score.high / score.value

    assert 1.1 < reach(1) < 1.3 < 1.6 < reach(3)


def test_the_next_period_is_mostly_within_the_range():
    paths = np.exp(np.random.default_rng(0).normal(0, 0.12, (400, 7)).cumsum(axis=1))
    ranges = [
        for_next_period(Score("rmse", path[5], 0, 0, 1, "rows", 1), path[:6], SCORERS["rmse"])
        for path in paths
    ]
    assert (
        0.9
        < np.mean(
            [each.low < path[6] < each.high for each, path in zip(ranges, paths, strict=True)]
        )
        < 0.99
    )
    auc = for_next_period(Score("auc", 0.9, 0, 0, 1, "rows", 1), [0.8, 0.95, 0.9], SCORERS["auc"])
    assert 0.5 < auc.low < 0.9 < auc.high < 1
