"""Against a real scheduler and two worker processes on loopback."""

import os
import signal

import numpy as np
import polars as pl
import pytest
from tables import TREES, dated, grouped, outputs, policies, table

import holdwater as hw
from holdwater.engine.cluster import Cluster
from holdwater.tabular import fit
from holdwater.tabular.distributed import sampling

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_cluster_gives_the_local_result_even_if_a_worker_dies(client, monkeypatch):
    frame, address = table(500, "binary"), client.scheduler.address
    expected = hw.fit(frame, "y", test=0.2).predict_proba(frame)
    assert np.array_equal(hw.fit(frame, "y", test=0.2, dask=address).predict_proba(frame), expected)
    victims, spread = [min(client.run(os.getpid).values())], Cluster.map

    def with_a_death(self, *arguments):
        for result in spread(self, *arguments):
            if victims:
                os.kill(victims.pop(), signal.SIGKILL)
            yield result

    monkeypatch.setattr(Cluster, "map", with_a_death)
    assert np.array_equal(hw.fit(frame, "y", test=0.2, dask=client).predict_proba(frame), expected)
    assert not victims


def test_compare_and_forecast_on_a_cluster(client):
    candidates = ["y ~ a", "y ~ a + bs(b, df=4)", TREES]
    here, there = (hw.compare(table(), candidates, folds=3, dask=each) for each in (None, client))
    assert here.table.equals(there.table)
    series = np.sin(np.arange(150) / 2) + np.random.default_rng(0).normal(0, 0.1, 150)
    here, there = (hw.forecast(series, horizon=4, dask=each) for each in (None, client))
    assert here.table.equals(there.table)


@pytest.mark.parametrize(
    ("make", "task", "options"),
    [
        (table, "multiclass", {}),
        (dated, "regression", {"time": "day"}),
        (
            lambda rows, task, seed=0: grouped(rows // 10, 10, task, seed),
            "binary",
            {"group": "who"},
        ),
    ],
    ids=["random", "time", "group"],
)
def test_a_table_too_large_is_trained_across_workers(
    client, make, task, options, tmp_path, monkeypatch
):
    client.wait_for_workers(2)
    frame, new = make(12_000, task), make(4_000, task, seed=5)
    for at, part in enumerate(frame.iter_slices(4_000)):
        part.write_parquet(tmp_path / f"part-{at}.parquet")
    options = {"layers": [[TREES]], **options}
    whole = hw.fit(tmp_path, "y", **options)
    monkeypatch.setattr(fit, "machine_memory", lambda: 1_000)
    monkeypatch.setattr(sampling, "SAMPLE_CELLS", 30_000)
    model = hw.fit(tmp_path, "y", dask=client, **options)
    assert sum(model.split.rows.values()) == 12_000
    assert 800 < model.test_score.rows < 1_600
    ours, theirs = (each.evaluate(new).score.value for each in (model, whole))
    assert ours == pytest.approx(theirs, rel=0.02)
    model.save(tmp_path / "m.hw")
    assert np.array_equal(outputs(hw.load(tmp_path / "m.hw"), new), outputs(model, new))


def test_a_large_table_keeps_its_exposure_and_directions(client, tmp_path, monkeypatch):
    client.wait_for_workers(2)
    frame = policies(12_000).select("a", "b", "colour", "years", "cost")
    frame.write_parquet(tmp_path / "part-0.parquet")
    monkeypatch.setattr(fit, "machine_memory", lambda: 1_000)
    monkeypatch.setattr(sampling, "SAMPLE_CELLS", 30_000)
    options = {"exposure": "years", "monotone": {"a": 1}, "layers": [[TREES]], "dask": client}
    model = hw.fit(tmp_path, "cost", **options)
    assert "come from a sample" in " ".join(model.notes)
    assert model.test_score.value < 0.9 * model.baseline_score.value
    assert model.predict(frame).sum() == pytest.approx(frame["cost"].sum(), rel=0.04)
    rising = frame.select("a").sort("a").with_columns(b=0, colour=pl.lit("red"), years=1)
    assert np.diff(model.predict(rising)).min() >= 0
