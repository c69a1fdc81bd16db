import subprocess
import sys

import pytest
from tables import QUICK, table

import holdwater as hw

SCRIPT = """
import os, signal, sys
import holdwater as hw

model, row = hw.load(sys.argv[1]), {row!r}
if sys.argv[2] == "warm":
    model.predict(row)
if not os.fork():
    signal.alarm(60)
    try:
        print(model.predict(row)[0], flush=True)
    except hw.HoldwaterError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")
def test_a_forked_child_predicts_or_names_the_remedy(tmp_path):
    model, row = (
        hw.fit(table(), "y", layers=QUICK, out=tmp_path / "m.hw"),
        table().row(0, named=True),
    )
    command = [sys.executable, "-c", SCRIPT.format(row=row), tmp_path / "m.hw"]
    assert float(subprocess.check_output([*command, "cold"])) == model.predict(row)[0]
    assert b"spawn" in subprocess.check_output([*command, "warm"])
