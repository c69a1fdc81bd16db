import json
import subprocess
import sys

import pytest
from tables import QUICK, table

import holdwater as hw

ROWS = table(20, "binary", 1).drop("y")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    model = hw.fit(table(task="binary"), "y", layers=QUICK).with_threshold(0.1)
    model.to_mlflow(folder := tmp_path_factory.mktemp("exported") / "folder")
    return model, folder


def test_the_folder_predicts_with_its_own_code_and_holds_no_pickle(written):
    model, folder = written
    flavour = json.loads((folder / "MLmodel").read_text())["flavors"]["python_function"]
    script = (
        f"import sys; sys.path.insert(0, {flavour['code']!r}); import pathlib, pandas\n"
        f"import {flavour['loader_module']} as loader\n"
        "assert pathlib.Path.cwd() in pathlib.Path(loader.__file__).resolve().parents\n"
        f"model = loader._load_pyfunc({flavour['data']!r})\n"
        f"print(model.predict(pandas.DataFrame({ROWS.to_dicts()})).to_json(orient='records'))"
    )
    printed = subprocess.check_output([sys.executable, "-B", "-c", script], cwd=folder)
    assert json.loads(printed) == list(map(pytest.approx, model.prediction_table(ROWS).to_dicts()))
    assert not [each for each in folder.rglob("*") if each.suffix in (".pkl", ".pyc")]
    requirements = (folder / "requirements.txt").read_text()
    assert "polars" in requirements
    assert "holdwater" not in requirements


def test_mlflow_loads_it(written, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setattr(sys, "path", list(sys.path))
    pyfunc, (model, folder) = pytest.importorskip("mlflow.pyfunc"), written
    found = pyfunc.load_model(str(folder)).predict(ROWS.to_pandas())
    assert found.to_dict("records") == model.prediction_table(ROWS).to_dicts()


def test_a_folder_with_files_in_it_is_not_replaced(written, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(hw.HoldwaterError, match="not an empty folder"):
        written[0].to_mlflow(tmp_path)
    assert [each.name for each in tmp_path.iterdir()] == ["notes.txt"]
