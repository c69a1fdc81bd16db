import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import scipy.linalg  # noqa: F401
from tables import QUICK, table
from threadpoolctl import threadpool_info, threadpool_limits

import holdwater as hw
from holdwater.engine import threads


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_a_cpu_quota_caps_the_cores(monkeypatch):
    monkeypatch.setattr(threads, "_cpu_quota", lambda: 0.5)
    assert threads.all_cores() == 1


def test_the_last_call_to_end_lifts_the_limit():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        first, second = threads.one_blas_thread(), threads.one_blas_thread()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() <= {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before


def test_concurrent_predictions_leave_blas_as_it_was():
    model, rows = hw.fit(table(), "y", layers=QUICK), table(20)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        before = blas_threads()
        list(pool.map(model.predict, [rows] * 60))
        assert blas_threads() == before


FRESH_FIT = """
import sys, numpy as np, holdwater as hw
from threadpoolctl import threadpool_info
from holdwater.learners import kernel

x = np.random.default_rng(0).normal(size=(400, 2))
hw.fit({"t": np.arange(400), "x": x[:, 0], "y": x.sum(axis=1) > 0}, "y", time="t", test=0.2)
assert "scipy" not in sys.modules, "a dated fit has no need of it"

def solve(*arguments, plain=kernel._solve):
    solution = plain(*arguments)
    print(*(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"))
    return solution

kernel._solve = solve
hw.fit(x[:, :1], x.sum(axis=1), test=0.2, threads=1)
"""


def test_scipy_is_loaded_only_when_needed_and_is_then_limited_too():
    run = subprocess.run([sys.executable, "-c", FRESH_FIT], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert set(run.stdout.split()) == {"1"}
