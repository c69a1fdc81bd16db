import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from tables import dated, table

import holdwater as hw
from holdwater.cli import run

FIT = ["fit", "t.csv", "--target", "y", "--layer", "linear", "--test", "0.25"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table().with_columns(id=pl.int_range(400).cast(str).str.zfill(5)).write_csv("t.csv")


def as_json(capsys, *arguments):
    capsys.readouterr()
    assert run([*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_fit_show_predict_evaluate_refit(capsys):
    fitted = as_json(capsys, *FIT, "--out", "m.hw")
    assert fitted["split"]["rows"] == {"train": 300, "test": 100}
    assert fitted["columns"] == {
        "a": "number",
        "b": "number",
        "idle": "number",
        "colour": "category",
        "id": "ignored",
    }
    assert as_json(capsys, "show", "m.hw") == fitted
    assert (
        run(["predict", "m.hw", "t.csv", "--keep", "id", "--name", "Price", "--out", "p.csv"]) == 0
    )
    written = pl.read_csv("p.csv", schema_overrides={"id": pl.String})
    assert (written.columns, written["id"][7]) == (["id", "Price"], "00007")
    assert np.array_equal(written["Price"], hw.load("m.hw").predict("t.csv"))
    assert run(["predict", "m.hw", "t.csv"]) == 0
    assert capsys.readouterr().out.startswith("prediction,low,high\n")
    scored = as_json(capsys, "evaluate", "m.hw", "t.csv", "--by", "colour")
    assert [each["colour"] for each in scored["segments"]] == ["blue", "green", "red"]
    assert run(["evaluate", "m.hw", "t.csv", "--strict"]) == 3
    assert (
        as_json(capsys, "refit", "m.hw", "t.csv", "--out", "n.hw")["test_score"]
        == fitted["test_score"]
    )


def test_compare_and_audit(capsys):
    compared = as_json(capsys, "compare", "t.csv", "y ~ a", "y ~ a + b")
    assert (compared["best"], compared["tied"], len(compared["table"])) == (1, [1], 2)
    assert (
        as_json(capsys, "audit", "t.csv", "--target", "y", "--test", "t.csv")["verdict"] == "leaks"
    )


def test_split_writes_every_row_once(capsys):
    dated().write_csv("d.csv")
    rows = as_json(capsys, "split", "d.csv", "--out", "parts", "--gap", "5d")["split"]["rows"]
    parts = [pl.read_csv(f"parts/{name}.csv") for name in rows]
    assert list(rows) == ["train", "valid", "test", "unused"]
    assert pl.concat(parts).sort("a").equals(pl.read_csv("d.csv").sort("a"))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["fit", "t.csv", "--target", "colur"], "Did you mean 'colour'?"),
        (["fit", "none.csv", "--target", "y"], "none.csv"),
        (["fit", "t.csv"], "--target"),
        ([*FIT, "--out", "t.csv"], "t.csv"),
        ([*FIT, "--metric", "auc"], "class"),
        ([*FIT, "--folds", "1"], "folds"),
        ([*FIT, "--bogus"], "--bogus"),
        (["show", "t.csv"], "not a Holdwater model"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(arguments, said, capsys):
    before = pl.read_csv("t.csv")
    assert run(arguments) == 2
    printed = capsys.readouterr()
    assert (printed.out, said in printed.err) == ("", True)
    assert pl.read_csv("t.csv").equals(before)


def test_a_name_cannot_steer_the_terminal(capsys):
    table(task="binary").rename({"y": "\x1b[2J[bold]y"}).write_csv("t.csv")
    assert run(["fit", "t.csv", "--target", "\x1b[2J[bold]y", "--layer", "linear"]) == 0
    printed = capsys.readouterr()
    assert "\x1b" not in printed.out + printed.err
    assert "[bold]y" in printed.out


def test_help_imports_nothing_heavy():
    code = "import sys, holdwater.cli; print({'numpy', 'polars', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


INTERRUPTED_SAVE = """
import os, time, zipfile
from holdwater.cli import main

class Finalised:
    def __del__(self):
        raise KeyboardInterrupt

def while_a_member_is_open(archive, name, *rest, **more):
    archive.handle = archive.open(name, "w")
    raise KeyboardInterrupt

def in_a_finaliser(*arguments, **more):
    Finalised()
    for _ in range(3_000):
        time.sleep(0.01)

zipfile.ZipFile.writestr = {}
main()
"""


@pytest.mark.parametrize("moment", ["while_a_member_is_open", "in_a_finaliser"])
def test_ctrl_c_at_an_awkward_moment_stops_cleanly(moment, tmp_path):
    old = (Path(__file__).parents[1] / "persistence/released/format-1-formula.hw").read_bytes()
    (tmp_path / "m.hw").write_bytes(old)
    command = [sys.executable, "-c", INTERRUPTED_SAVE.format(moment), *FIT, "--out", "m.hw"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.split()[-1]) == (130, "Stopped.")
    assert "Traceback" not in done.stderr
    assert (tmp_path / "m.hw").read_bytes() == old
    assert {path.name for path in tmp_path.iterdir()} == {"t.csv", "m.hw"}
