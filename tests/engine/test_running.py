import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from tables import QUICK, TREES, table

import holdwater as hw
from holdwater.engine import runner
from holdwater.series.backtest import fitting

LAYERS = "lightgbm,extra_trees,mlp"


@pytest.fixture
def trained(monkeypatch):
    """The algorithm of each job that really runs."""
    names, run_job = [], runner.run_job

    def spy(data, job, *rest):
        names.append(job.learner.algorithm)
        return run_job(data, job, *rest)

    monkeypatch.setattr(runner, "run_job", spy)
    return names


def test_the_default_model_is_the_same_at_any_thread_count():
    frame = table(500, "binary")
    one, many = (hw.fit(frame, "y", test=0.2, threads=threads) for threads in (1, 8))
    assert np.array_equal(one.predict_proba(frame), many.predict_proba(frame))
    other = hw.fit(frame, "y", test=0.2, seed=1)
    assert not np.array_equal(one.predict_proba(frame), other.predict_proba(frame))


def test_the_cache_trains_only_what_is_new_changed_or_damaged(tmp_path, trained):
    frame = table(200, "binary")

    def run(rows, *candidates):
        trained.clear()
        model = hw.fit(rows, "y", layers=[list(candidates)], test=0.2, folds=2, cache=tmp_path)
        return model.predict_proba(frame), [name for name in trained if name != "baseline"]

    first, _ = run(frame, TREES)
    again, work = run(frame, TREES)
    assert (np.array_equal(first, again), work) == (True, [])
    for entry in tmp_path.iterdir():
        entry.write_bytes(entry.read_bytes()[:-40])
    again, work = run(frame, TREES)
    assert (np.array_equal(first, again), work) == (True, ["lightgbm"] * 3)
    assert set(run(frame, TREES, "linear")[1]) == {"linear"}
    changed = frame.with_columns(frame["a"].scatter(list(range(5)), 9.0))
    assert run(changed, TREES)[1] == ["lightgbm"] * 3


def start_fit(folder, *more):
    table(1_500).write_csv(folder / "t.csv")
    command = [
        sys.executable,
        "-m",
        "holdwater",
        "fit",
        "t.csv",
        "--target",
        "y",
        "--layer",
        LAYERS,
    ]
    process = subprocess.Popen(
        [*command, "--cache", "jobs", "--out", "m.hw", *more], cwd=folder, stderr=subprocess.PIPE
    )
    while len(list(folder.glob("jobs/*.job"))) < 3:
        assert process.poll() is None
        time.sleep(0.01)
    return process


def test_a_killed_run_resumes_to_the_same_model(tmp_path, trained):
    with start_fit(tmp_path, "--test", "0.2", "--threads", "1") as process:
        process.kill()
    assert not (tmp_path / "m.hw").exists()
    options = {"layers": [LAYERS.split(",")], "test": 0.2}
    resumed = hw.fit(tmp_path / "t.csv", "y", cache=tmp_path / "jobs", **options)
    jobs = len(trained)
    whole = hw.fit(tmp_path / "t.csv", "y", **options)
    assert jobs < len(trained) - jobs
    assert np.array_equal(resumed.predict(table(50)), whole.predict(table(50)))


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGINT to send")
def test_ctrl_c_stops_and_leaves_the_old_file(tmp_path):
    hw.fit(table(), "y", layers=QUICK, test=0, out=tmp_path / "m.hw")
    old = (tmp_path / "m.hw").read_bytes()
    # So many folds that the run is far from its end when the signal comes.
    with start_fit(tmp_path, "--test", "0.2", "--folds", "10", "--repeats", "20") as process:
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate()[1]
    assert (process.returncode, (tmp_path / "m.hw").read_bytes()) == (130, old)


def test_an_estimator_that_will_not_stop_is_skipped_and_ended(tmp_path):
    class Endless(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            import os

            (tmp_path / str(os.getpid())).touch()
            time.sleep(3_600)

    layers = [{"endless": Endless(), "linear": "linear"}]
    model = hw.fit(table(), "y", layers=layers, test=0.2, folds=2, time_limit=10)
    assert (model.summary.winner, model.summary.skipped) == ("linear", {"endless": "out of time"})
    assert not any(Path("/proc", path.name).exists() for path in tmp_path.iterdir())


def test_an_estimator_gives_the_same_in_its_own_process():
    options = {"layers": [[Ridge()]], "valid": 0.2, "test": 0, "train_on_all": False}
    plain, isolated = (hw.fit(table(), "y", time_limit=limit, **options) for limit in (None, "10m"))
    assert np.array_equal(plain.predict(table(9)), isolated.predict(table(9)))


def test_no_time_at_all_still_gives_a_model_and_says_what_was_skipped():
    model = hw.fit(table(), "y", time_limit=0.001, test=0.2)
    assert (model.summary.winner, model.verdict) == ("baseline", "doubtful")
    assert model.summary.skipped["lightgbm"] == "out of time"


def test_a_forecast_resumes_from_the_cache(tmp_path, monkeypatch):
    series = np.sin(np.arange(120) / 2) + np.random.default_rng(0).normal(0, 0.1, 120)
    fits, fit_job = [], fitting._fit_job
    monkeypatch.setattr(fitting, "_fit_job", lambda *given: fits.append(1) or fit_job(*given))
    first = hw.forecast(series, horizon=3, cache=tmp_path)
    count = len(fits)
    assert hw.forecast(series, horizon=3, cache=tmp_path).table.equals(first.table)
    assert len(fits) == count > 0
    assert not hw.forecast(series + 1, horizon=3, cache=tmp_path).table.equals(first.table)


def test_spare_time_buys_more_seeds_of_the_final_model():
    steps = table(300).with_columns(y=((pl.col("a") > 0) & (pl.col("b") > 0)) + pl.col("y") / 50)
    model = hw.fit(steps, "y", time_limit="1h", test=0.2, folds=2)
    slots = model.fitted.stack.layers[0].values()
    seeds = {slot.learner.algorithm: len(slot.members) for slot in slots}
    expected = {"lightgbm": 2, "xgboost": 2, "mlp": 8, "linear": 1, "kernel": 1, "extra_trees": 4}
    assert seeds.items() <= expected.items()
    assert max(seeds.values()) > 1
