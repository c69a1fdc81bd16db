import os
import signal
import subprocess
import sys

import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from tables import QUICK, table

import holdwater as hw

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    table(3_000).write_csv(folder / "t.csv")
    hw.fit(folder / "t.csv", "y", layers=QUICK, out=folder / "m.hw")
    return folder


@pytest.mark.parametrize("method", ["save", "report"])
def test_a_model_or_report_replaces_only_its_like(folder, tmp_path, method):
    write, path = getattr(hw.load(folder / "m.hw"), method), tmp_path / "work"
    path.write_text("a,y\n1,2\n")
    with pytest.raises(hw.HoldwaterError, match="not replaced"):
        write(path)
    assert path.read_text() == "a,y\n1,2\n"
    path.write_text("")
    write(path)
    write(path)
    assert path.stat().st_size > 1_000


class NeverFitted(Ridge):
    def fit(self, X, y):
        pytest.fail("the work began")


def test_bad_outputs_are_refused_before_the_work(folder, tmp_path):
    for out in (folder / "t.csv", tmp_path / "absent" / "m.hw", tmp_path / ("m" * 300), "-"):
        with pytest.raises(hw.HoldwaterError):
            hw.fit(table(), "y", layers=[[NeverFitted()]], out=out)
    unloadable = make_pipeline(FunctionTransformer(lambda x: x), NeverFitted())
    with pytest.raises(hw.HoldwaterError, match="loads again"):
        hw.fit(table(), "y", layers=[[unloadable]], out=tmp_path / "m.hw")
    assert list(tmp_path.iterdir()) == []


@posix_only
@pytest.mark.parametrize("out", ["-", "o.csv", "o.parquet", "o.xlsx", "o.jsonl", "json"])
def test_a_full_disk_is_one_message_and_status_2(folder, tmp_path, out):
    limited = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)); "
    command = [sys.executable, "-Bu", "-c", limited + "from holdwater.cli import main; main()"]
    command += ["predict", folder / "m.hw", folder / "t.csv"]
    command += ["--json"] if out == "json" else ["--out", out]
    with (tmp_path / "stdout").open("wb") as stdout:
        run = subprocess.run(
            command, cwd=tmp_path, stdout=stdout, stderr=subprocess.PIPE, text=True
        )
    assert (run.returncode, run.stderr.count("\n")) == (2, 1), run.stderr
    assert "Cannot write" in run.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["stdout"]


@posix_only
def test_sigterm_leaves_no_part_file(tmp_path):
    script = """
import signal
from holdwater.io.outputs import atomic_path
with atomic_path("out.csv") as temporary:
    temporary.write_text("half")
    signal.raise_signal(signal.SIGTERM)
"""
    (tmp_path / "out.csv").write_text("old")
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGTERM
    )
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.csv": "old"}


def test_a_narrow_encoding_escapes_what_it_cannot_print(tmp_path):
    frame = table().rename({"y": "Łódź"})
    hw.fit(frame, "Łódź", layers=QUICK, out=tmp_path / "m.hw")
    command = [sys.executable, "-m", "holdwater", "show", tmp_path / "m.hw"]
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert b"\\u0141\xf3d" in subprocess.run(command, env=narrow, capture_output=True).stdout
