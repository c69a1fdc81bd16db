from pathlib import Path

import numpy as np
import polars as pl
import pytest
from tables import TASKS, codes, entities, table

import holdwater as hw
from holdwater.checks.catalog import CHECKS
from holdwater.engine.job import Outcome


@pytest.mark.parametrize("task", TASKS)
def test_a_clean_table_holds(task):
    result = hw.audit(table(1_000, task), "y")
    assert (result.verdict, result.findings, result.split.kind) == ("holds", [], "random")


def test_every_code_is_documented():
    manual = (Path(__file__).parents[2] / "docs" / "findings.md").read_text()
    assert [each.code for each in CHECKS if f"`{each.code}`" not in manual] == []


def test_only_checks_that_had_something_to_examine_are_listed():
    numbers, classes = (hw.audit(table(task=task), "y").summary.checked for task in TASKS[:2])
    assert "target-sum" in set(numbers) - set(classes)
    assert "rare-class" in set(classes) - set(numbers)
    assert "dated-rows" not in hw.audit(table(), "y", time=False).summary.checked


def test_a_check_that_cannot_run_is_a_doubt(monkeypatch):
    def failing(data, job, *rest):
        return Outcome(error="MemoryError: no room")

    monkeypatch.setattr("holdwater.engine.runner.run_job", failing)
    result = hw.audit(entities(), "y")
    finding = codes(result)["not-checked"]
    assert (result.verdict, "no room" in finding.message) == ("doubtful", True)
    assert "possible-entity" in set(finding.evidence["checks"]) - set(result.summary.checked)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(25))
def test_odd_tables_are_audited_without_an_error(seed):
    random = np.random.default_rng(seed)
    rows = int(random.choice([12, 40, 70, 300]))
    makers = [
        lambda: random.normal(size=rows) * 10.0 ** random.integers(-5, 30),
        lambda: random.integers(2019, random.integers(2020, 2030), rows),
        lambda: random.integers(1, random.choice([2, 13, 32]), rows),
        lambda: np.arange(rows) // random.integers(1, 9),
        lambda: random.integers(1.5e9, 1.6e9, rows),
        lambda: random.integers(random.integers(1, 40), size=rows).astype(str),
        lambda: np.datetime64("2020-01-01") + random.integers(random.integers(1, 999), size=rows),
    ]
    columns = []
    for at, maker in enumerate(random.choice(makers, random.integers(1, 9))):
        empty = np.flatnonzero(random.random(rows) < random.choice([0, 0, 0.2, 0.98, 1]))
        columns.append(pl.Series(f"c{at}", maker()).scatter(empty, None))
    y = random.normal(size=rows).cumsum()
    y = [y, y > np.median(y), np.maximum(y - np.median(y), 0)][seed % 3]
    frame = pl.DataFrame([*columns, pl.Series("y", y)])
    result = hw.audit(frame, "y", task="binary" if seed % 3 == 1 else "regression")
    assert sum(result.split.rows.values()) == rows
    assert "not-checked" not in codes(result)
