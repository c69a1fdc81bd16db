import numpy as np
import polars as pl
import pytest
from tables import QUICK, table

import holdwater as hw
from holdwater.scoring.objective import LOSSES, Objective

OBJECTIVES = [Objective(2), Objective(4), *(Objective(loss=name) for name in LOSSES)]


def drawn(objective, rows=201):
    random = np.random.default_rng(0)
    classes = objective.classes
    target = random.integers(classes, size=rows) if classes else random.gamma(2, size=rows)
    weight = objective.row_weights(target, random.uniform(0.5, 2, rows))
    return objective.working(target), weight, random.normal(size=(rows, objective.width))


@pytest.mark.parametrize("objective", OBJECTIVES, ids=str)
def test_no_constant_near_the_best_one_has_less_loss(objective):
    y, weight, steps = drawn(objective)
    best = np.tile(objective.link(objective.best_constant(y, weight)[None]), (len(y), 1))
    least = objective.total_loss(best, objective.outputs(y), weight)
    others = [
        objective.total_loss(best + 0.2 * step, objective.outputs(y), weight) for step in steps
    ]
    assert min(others) >= least * (1 - 1e-4)


@pytest.mark.parametrize("objective", OBJECTIVES, ids=str)
def test_the_gradient_points_where_the_loss_grows(objective):
    y, _, scores = drawn(objective, rows=9)
    outputs, ones = objective.outputs(y), np.ones(len(y))
    steps = 1e-6 * np.eye(scores.size).reshape(-1, *scores.shape)
    rises = [objective.total_loss(scores + step, outputs, ones) for step in steps]
    slopes = np.array(rises) - objective.total_loss(scores, outputs, ones)
    gradient = objective.gradient(scores, outputs).ravel()
    assert np.allclose(slopes / np.abs(slopes).sum(), gradient / np.abs(gradient).sum(), atol=1e-5)


def test_what_a_metric_needs_is_spelt_in_full():
    with pytest.raises(hw.HoldwaterError, match="Did you mean 'probabilities'"):
        hw.Metric(max, needs="probability")


def test_the_task_is_inferred():
    frame, options = table(300), {"layers": QUICK, "test": 0}
    counts = frame.with_columns(y=pl.int_range(300) % 101)
    assert hw.fit(counts, "y", **options).task == "regression"
    two = hw.fit(frame.with_columns(y=(pl.col("y") > 0) + 1), "y", **options)
    assert (two.task, two.classes_.tolist()) == ("binary", [1, 2])
    holes = hw.fit(frame.with_columns(pl.when(pl.int_range(300) > 6).then("y")), "y", **options)
    assert holes.summary.rows == 293
    assert "Left out 7 rows with no 'y'" in " ".join(holes.notes)


@pytest.mark.parametrize(
    ("labels", "positive"),
    [(["sick"] * 20 + ["well"] * 80, "sick"), ([1] * 30_000 + [0] * 2_000, 1)],
)
def test_the_positive_class(labels, positive):
    x = np.random.default_rng(0).normal(size=len(labels)) + (np.array(labels) == positive)
    model = hw.fit({"x": x, "y": labels}, "y", layers=QUICK, test=0)
    assert f"The positive class is {positive!r}" in " ".join(model.notes)
    column = model.classes_.tolist().index(positive)
    assert model.predict_proba({"x": [5.0]})[0, column] > 0.5
    assert model.predict({"x": [5.0]})[0] == positive


@pytest.mark.parametrize(("metric", "bad"), [("rmsle", -1.0), ("mape", 0.0)])
def test_a_metric_refuses_rows_that_it_cannot_score(metric, bad):
    frame = table(50).with_columns(pl.col("y").exp())
    frame[[3, 9], "y"] = bad
    with pytest.raises(hw.HoldwaterError, match="rows 4, 10"):
        hw.fit(frame, "y", metric=metric)


def test_rmsle_trains_on_logs():
    frame = table(500, noise=0.2).with_columns((pl.col("y") + 8).exp())
    assert hw.fit(frame, "y", metric="rmsle", layers=QUICK).test_score.value < 0.23
