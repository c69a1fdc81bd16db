import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression, TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance
from tables import TREES, dated, policies, table

import holdwater as hw
from holdwater.cli import run

POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}
TARGETS = {"poisson": "claims", "tweedie": "cost", "gamma": "size"}
PLAIN = {"time": False, "group": False, "test": 0, "folds": 2}
LEARNERS = {
    "linear": "linear",
    "lightgbm": "lightgbm",
    "from_linear": hw.Learner("lightgbm", linear_start=True),
    "xgboost": hw.Learner("xgboost", max_depth=2),
    "catboost": hw.Learner("catboost", depth=3),
    "mlp": hw.Learner("mlp", hidden=(16,)),
    "kernel": hw.Learner("kernel", max_rows=500),
    "forest": hw.Learner("forest", n_estimators=10, min_samples_leaf=40),
    "knn": hw.Learner("knn", n_neighbors=60),
}


def rows_for(metric, rows=2_000, seed=0):
    return policies(rows, seed).select("a", "b", "colour", "years", y=TARGETS[metric])


@pytest.mark.parametrize("metric", POWERS)
def test_every_learner_gains_and_keeps_the_total(metric):
    exposure = None if metric == "gamma" else "years"
    train, new = rows_for(metric), rows_for(metric, 4_000, seed=1)
    model = hw.fit(train, "y", metric=metric, exposure=exposure, layers=LEARNERS, **PLAIN)

    def deviance(candidate):
        predicted = model.predict(new, candidate)
        return mean_tweedie_deviance(new["y"], predicted, power=POWERS[metric])

    assert model.evaluate(new).test_score.value == pytest.approx(deviance(None))
    assert model.evaluate(new).baseline_score.value == pytest.approx(deviance("baseline"))
    for name in LEARNERS:
        assert deviance(name) < 0.9 * deviance("baseline"), name
        slack = 0.1 if name in ("kernel", "forest", "knn") else 1e-4
        assert model.predict(train, name).sum() == pytest.approx(train["y"].sum(), rel=slack), name


@pytest.mark.parametrize("metric", POWERS)
def test_the_linear_model_is_the_glm(metric):
    frame = rows_for(metric).select("a", "b", "y")
    ours = hw.fit(frame, "y", metric=metric, layers=[hw.Learner("linear", alpha=0.0)], **PLAIN)
    theirs = TweedieRegressor(power=POWERS[metric], alpha=0, link="log", tol=1e-9)
    expected = theirs.fit(frame.drop("y"), frame["y"]).predict(frame.drop("y"))
    expected *= frame["y"].sum() / expected.sum()
    assert np.allclose(ours.predict(frame), expected, rtol=0.02)


@pytest.mark.parametrize("layers", [[["linear", TREES]], [["linear", TREES], ["linear"]]])
def test_a_prediction_is_in_proportion_to_its_exposure(layers, tmp_path, caplog):
    frame, truth = rows_for("poisson"), policies()["rate"].to_numpy()
    frame[[3, 4], "years"] = [0.0, None]
    hw.fit(frame, "y", exposure="years", layers=layers, out=tmp_path / "m.hw", **PLAIN)
    model = hw.load(tmp_path / "m.hw")
    rates = model.predict(frame.with_columns(years=1))
    assert np.allclose(model.predict(frame.with_columns(years=2.5)), 2.5 * rates)
    assert np.median(np.abs(rates / truth - 1)) < 0.15
    assert not model.predict(frame.with_columns(years=0)).any()
    assert "Left out 2 rows whose exposure 'years' is 0 or missing" in " ".join(model.notes)
    assert model.refit(frame).summary.columns["years"] == "exposure"
    assert model.prediction_table(frame).null_count().row(0) == (1, 1, 1)
    assert "No prediction for 1 row whose exposure 'years' is missing" in caplog.text
    assert model.evaluate(frame).test_score.rows == frame.height - 1


def test_a_cap_keeps_one_huge_amount_from_setting_the_effects():
    frame, truth = rows_for("tweedie"), policies()["rate"].to_numpy()
    frame[int(truth.argmin()), "y"] = frame["y"].sum()
    layers = {"plain": "linear", "capped": hw.Learner("linear", cap=0.97)}
    model = hw.fit(frame, "y", exposure="years", layers=layers, **PLAIN)
    plain, capped = (model.predict(frame.with_columns(years=1), name) for name in layers)
    assert np.corrcoef(capped, truth)[0, 1] > max(0.95, np.corrcoef(plain, truth)[0, 1])
    assert model.predict(frame, "capped").sum() == pytest.approx(frame["y"].sum())


def test_the_portfolio_follows_a_dated_count():
    frame = policies(3_000).with_columns(day=dated(3_000)["day"]).drop("rate", "cost", "size")
    model = hw.fit(frame, "claims", exposure="years", time="day")
    assert model.summary.skipped == {}
    assert model.test_score.value < 0.8 * model.baseline_score.value


def test_costs_from_the_command_line_to_the_report(tmp_path):
    data, saved, page = (str(tmp_path / name) for name in ("costs.csv", "m.hw", "r.html"))
    rows_for("tweedie", 4_000).write_csv(data)
    options = ["--exposure", "years", "--layer", "linear", "--cache", str(tmp_path / "cache")]
    assert run(["fit", data, "--target", "y", *options, "--out", saved, "--report", page]) == 0
    model, new = hw.load(saved), rows_for("tweedie", 6_000, seed=1)
    assert model.summary.metric == "tweedie"
    html, totals = (tmp_path / "r.html").read_text(encoding="utf-8"), model.fitted.details.totals
    assert "Actual against expected" in html
    assert "Lorenz curve" in html
    assert (len(totals.actual.x), totals.ratio) == (10, pytest.approx(1, abs=0.15))
    assert 0.25 < totals.gini < 0.5
    low, high = model.predict_interval(new).to_numpy().T
    assert 0.885 < new["y"].is_between(pl.Series(low), pl.Series(high)).mean() < 0.93
    assert np.mean(model.predict_quantiles(new)["q0.1"].to_numpy() == 0) > 0.97
    assert model.explain(new[:3]).columns[-1] == "years"


@pytest.mark.parametrize("learner", ["linear", "mlp", LinearRegression()])
def test_a_target_that_was_never_negative_is_not_predicted_so(learner):
    frame = table(300).with_columns(pl.col("y").clip(0))
    model = hw.fit(frame, "y", metric="rmse", layers=[[learner]], test=0, folds=3)
    assert model.predict(frame.with_columns(a=-6.0)).min() == 0
    assert model.out_of_fold[:, -1].min() >= 0


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"exposure": "a"}, "'a' is negative in rows"),
        ({"exposure": "colour"}, "needs a column of numbers"),
        ({"exposure": "y"}, "cannot name the target"),
        ({"exposure": "years", "metric": "rmsle"}, "rmsle cannot be used"),
        ({"exposure": "years", "task": "multiclass"}, "holds classes"),
        ({"metric": "gamma"}, "use tweedie"),
        ({"family": "poisson"}, "applies to formulas"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, said):
    with pytest.raises(hw.HoldwaterError, match=said):
        hw.fit(rows_for("poisson", 200), "y", **options)
