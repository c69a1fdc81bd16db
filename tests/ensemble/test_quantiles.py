import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import mean_pinball_loss
from tables import QUICK, TREES, policies, table

import holdwater as hw

LEVELS = [0.1, 0.5, 0.9]
PLAIN = {"time": False, "group": False}


def trips(rows, seed=0):
    """Delays have a long tail upwards, and grow with `b`. With the true quantiles."""
    random = np.random.default_rng(seed)
    a, b = random.uniform(size=(2, rows))
    centre, size = 20 * a - 10, 0.3 + 2 * b
    frame = pl.DataFrame({"a": a, "b": b, "y": centre + size * random.exponential(size=rows)})
    return frame, centre[:, None] + size[:, None] * stats.expon.ppf(LEVELS)


def pinball(truth, predicted, levels=LEVELS):
    pairs = zip(levels, np.asarray(predicted).T, strict=True)
    return np.mean([mean_pinball_loss(truth, column, alpha=level) for level, column in pairs])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("quantiles") / "m.hw"
    hw.fit(trips(4_000)[0], "y", quantiles=[0.9, 0.1, 0.5], layers=QUICK, out=path, **PLAIN)
    return hw.load(path)


def test_quantiles_come_close_to_the_true_ones(model):
    new, true = trips(5_000, seed=1)
    predicted = model.predict_quantiles(new)
    assert predicted.columns == ["q0.1", "q0.5", "q0.9"]
    assert pinball(new["y"], predicted) < 1.05 * pinball(new["y"], true)
    assert np.allclose(
        (new["y"].to_numpy()[:, None] <= predicted.to_numpy()).mean(0), LEVELS, atol=0.03
    )


def test_the_score_is_the_pinball_loss_of_the_quantiles(model, tmp_path):
    new = trips(5_000, seed=1)[0]
    loss = pinball(new["y"], model.predict_quantiles(new))
    assert model.evaluate(new).test_score.value == pytest.approx(loss)
    assert model.test_score.metric == "pinball"
    assert model.test_score.low < loss < model.test_score.high
    assert model.summary.winning_entry.validation == pytest.approx(loss, rel=0.1)
    usual = np.tile(np.quantile(new["y"], LEVELS), (new.height, 1))
    assert model.evaluate(new).baseline_score.value == pytest.approx(pinball(new["y"], usual))
    model.report(tmp_path / "r.html")
    assert "q0.9" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_quantiles_never_cross_and_do_not_depend_on_which_are_asked_for(model):
    new = trips(500, seed=2)[0].with_columns(pl.col("a", "b") * 4 - 2)
    many = model.predict_quantiles(new, [0.0005, *np.arange(1, 20) / 20, 0.89, 0.91, 0.999])
    assert (np.diff(many.to_numpy(), axis=1) >= 0).all()
    written = model.prediction_table(new)
    assert written.columns == ["prediction", "low", "high", "q0.1", "q0.5", "q0.9"]
    assert written[:, 3:].equals(many.select("q0.1", "q0.5", "q0.9"))


@pytest.mark.parametrize("rows", [60, 400])
def test_one_quantile_on_a_small_table_is_kept_by_a_refit(rows):
    frame, new = trips(rows)[0], trips(3_000, seed=1)[0]
    model = hw.fit(frame, "y", quantiles=0.8, layers=QUICK, time_limit=60, **PLAIN).refit(frame)
    predicted = model.predict_quantiles(new)
    assert model.evaluate(new).test_score.value == pytest.approx(
        pinball(new["y"], predicted, [0.8])
    )
    assert (new["y"] <= predicted["q0.8"]).mean() == pytest.approx(0.8, abs=0.08)


@pytest.mark.parametrize("layer", [TREES.but(n_estimators=60), "log(y) ~ a"])
def test_intervals_lean_with_the_errors_and_cover_at_every_size(layer):
    noise = np.random.default_rng(5).normal(0, 0.7, 16_000)
    frame = table(16_000).select("a", y=(6 + 0.6 * pl.col("a") + noise).exp())
    model, new = hw.fit(frame[:6_000], "y", layers=[[layer]], test=0, **PLAIN), frame[6_000:]
    written = model.prediction_table(new).with_columns(new["y"]).sort("prediction")
    below, above = (written["y"] < written["low"]), (written["y"] > written["high"])
    assert (below.mean(), above.mean()) == pytest.approx((0.05, 0.05), abs=0.015)
    assert np.allclose((below | above).to_numpy().reshape(5, -1).mean(axis=1), 0.1, atol=0.04)


def test_the_quantiles_of_a_count_are_counts():
    frame = policies(4_000).with_columns(mean=pl.col("rate") * pl.col("years"))
    train = frame.select("a", "b", "colour", "years", "claims")
    model = hw.fit(train, "claims", exposure="years", quantiles=LEVELS, layers=QUICK, **PLAIN)
    true = stats.poisson.ppf(LEVELS, frame["mean"].to_numpy()[:, None])
    assert (model.predict_quantiles(frame).to_numpy() == true).mean() > 0.85


@pytest.mark.parametrize(
    ("task", "levels", "said"),
    [
        ("regression", [10, 90], "0.1"),
        ("regression", ["low"], "numbers"),
        ("binary", [0.5], "needs numbers"),
    ],
)
def test_quantiles_that_make_no_sense_are_refused(task, levels, said):
    with pytest.raises(hw.HoldwaterError, match=said):
        hw.fit(table(100, task), "y", quantiles=levels)
