import numpy as np
import polars as pl
import pytest
from tables import TREES, dated, outputs, table

import holdwater as hw
from holdwater.cli import run

SIGNS = {"a": 1, "idle": -1}
QUICK = {"test": 0, "folds": 2, "group": False}


def wavy(frame, task="regression"):
    """The data go against both directions in places, so a free model would too."""
    y = pl.col("y") - 1.2 * pl.col("a") + (3 * pl.col("a")).sin() + 0.5 * pl.col("idle")
    return frame.with_columns(y=y > 1 if task == "binary" else (y / 3).exp())


def assert_monotone(predict, frame):
    for name, sign in SIGNS.items():
        grid = pl.DataFrame({name: [-50, *np.linspace(-3, 3, 31), 50]}, strict=False)
        rows = frame.head(25).drop(name).join(grid, how="cross", maintain_order="left_right")
        predicted = np.asarray(predict(rows)).reshape(25, grid.height, -1)
        assert (sign * np.diff(predicted, axis=1)).min() > -1e-9
        assert name == "idle" or np.ptp(predicted, axis=1).max() > 0


@pytest.mark.parametrize("metric", ["rmse", "mae", "rmsle", "gamma", "auc"])
def test_every_member_keeps_the_directions_or_is_left_out(metric):
    frame = wavy(table(), "binary" if metric == "auc" else "regression")
    layer = {name: hw.Learner(name, n_estimators=25) for name in ("xgboost", "catboost")}
    layer |= {"linear": "linear", "knn": "knn", "formula": "y ~ a"}
    layer["trees"] = TREES.but(engineered=True, linear_start=True, extra_trees=True)
    model = hw.fit(frame, "y", metric=metric, monotone=SIGNS, layers=layer, **QUICK)
    left_out = {"knn", "formula", *["xgboost", "catboost"] * (metric == "mae")}
    assert set(model.summary.skipped) == left_out
    assert "Skipped knn: it cannot keep the monotone effects." in model.notes
    assert "Left out, to keep the effects monotone" in str(model)
    for name in {*layer, "blend"} - left_out:
        assert_monotone(
            lambda rows, n=name: outputs(model, rows, candidate=n).reshape(len(rows), -1)[:, -1],
            frame,
        )


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (table(), {}),
        (dated(), {"time": "day"}),
        (table(), {"layers": [["linear", TREES], ["linear", TREES.but(original=True)]]}),
    ],
)
def test_the_whole_model_is_monotone(frame, options):
    model = hw.fit(wavy(frame), "y", monotone=SIGNS, **QUICK, **options)
    assert_monotone(model.predict, frame)
    assert_monotone(model.refit(wavy(frame)).predict, frame)


def test_quantiles_are_monotone_too(tmp_path):
    wavy(table()).write_csv(tmp_path / "t.csv")
    options = ["--monotone", "a=+1,idle=-1", "--quantiles", "0.1,0.9", "--layer", "lightgbm"]
    run(
        ["fit", str(tmp_path / "t.csv"), "--target", "y", *options, "--out", str(tmp_path / "m.hw")]
    )
    assert_monotone(hw.load(tmp_path / "m.hw").predict_quantiles, table())


@pytest.mark.parametrize(
    ("task", "options", "said"),
    [
        ("regression", {"monotone": {"colour": 1}}, "needs a column of numbers"),
        ("regression", {"monotone": {"a": 2}}, r"\+1 or -1"),
        ("regression", {"monotone": {"idel": 1}}, "Did you mean 'idle'"),
        ("regression", {"monotone": SIGNS, "layers": ["knn"]}, "cannot keep"),
        ("multiclass", {"monotone": SIGNS}, "two classes"),
    ],
)
def test_what_cannot_be_monotone_is_refused(task, options, said):
    with pytest.raises(hw.HoldwaterError, match=said):
        hw.fit(table(100, task), "y", **options)
