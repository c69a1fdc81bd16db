"""A model as a folder in MLflow's format. Writing one does not need MLflow."""

import json
import platform
import re
import shutil
import uuid
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import polars as pl

from holdwater.errors import HoldwaterError
from holdwater.io.outputs import StrPath, failed_writes_explained
from holdwater.io.termination import unwinding_on_sigterm
from holdwater.persistence import model_file
from holdwater.tabular.fitted import Fitted
from holdwater.tabular.predict import prediction_frames

PACKAGE = Path(__file__).parents[1]
MODEL, TRUSTED = "model.hw", "trusted.json"
# The first release whose signatures have a type that lets a column through as it was sent.
MLFLOW = "mlflow>=2.19"
# By learner: the libraries that its saved form depends on, to the version.
OWN_LIBRARIES = {"xgboost": ["xgboost"], "catboost": ["catboost"], "estimator": ["scikit-learn"]}


def write_mlflow_model(fitted: Fitted, folder: StrPath, trusted: Sequence[str | type]) -> None:
    """The folder appears whole or not at all."""
    target = Path(folder).expanduser().resolve()
    part = target.with_name(f".{uuid.uuid4().hex}.part")
    with failed_writes_explained(folder), unwinding_on_sigterm():
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise HoldwaterError(
                f"{str(folder)!r} exists and is not an empty folder, so it is not replaced. Give "
                "another name, or delete it first."
            )
        try:
            (part / "data").mkdir(parents=True)
            _fill(part, fitted, [trusted] if isinstance(trusted, str) else trusted)
            if target.exists():
                target.rmdir()
            part.rename(target)
        finally:
            shutil.rmtree(part, ignore_errors=True)


def _fill(folder: Path, fitted: Fitted, trusted: Sequence[str | type]) -> None:
    model_file.save(fitted, folder / "data" / MODEL)
    # What would not load where it is deployed is refused now.
    model_file.load(folder / "data" / MODEL, trusted)
    # The source goes along, so that no package of this name is asked of a registry.
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(PACKAGE, folder / "code" / PACKAGE.name, ignore=ignored)
    python, requirements = platform.python_version(), sorted(_requirements(fitted))
    flavour = {
        "loader_module": "holdwater.serving.mlflow_loader",
        "python_version": python,
        "data": "data",
        "code": "code",
        "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
    }
    # JSON is YAML too.
    files: dict[str, Any] = {
        "MLmodel": {
            "flavors": {"python_function": flavour},
            "model_uuid": uuid.uuid4().hex,
            "signature": _signature(fitted),
        },
        "python_env.yaml": {
            "python": python,
            "build_dependencies": ["pip"],
            "dependencies": ["-r requirements.txt"],
        },
        "conda.yaml": {
            "name": "holdwater-model",
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": requirements}],
        },
        f"data/{TRUSTED}": [
            t if isinstance(t, str) else f"{t.__module__}.{t.__qualname__}" for t in trusted
        ],
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
    (folder / "requirements.txt").write_text("\n".join(requirements) + "\n", encoding="utf-8")


def _requirements(fitted: Fitted) -> set[str]:
    needed = {each for each in metadata.requires("holdwater") or () if "extra ==" not in each}
    pinned = set(_own_libraries(fitted))
    loose = {each for each in needed if re.split(r"[^\w.-]", each)[0] not in pinned}
    return {MLFLOW, *loose, *(f"{name}=={metadata.version(name)}" for name in pinned)}


def _own_libraries(fitted: Fitted) -> Iterator[str]:
    for layer in fitted.stack.layers:
        for candidate in layer.values():
            yield from OWN_LIBRARIES.get(candidate.learner.algorithm, ())
            if own := candidate.learner.parameters.get("estimator"):
                parts = (own.value, *own.value.get_params().values())
                used = {type(part).__module__.partition(".")[0] for part in parts}
                yield from used & {"xgboost", "catboost", "lightgbm"}


def _signature(fitted: Fitted) -> dict[str, str]:
    """Inputs are of any type, since the model reads "12" and 12 alike and MLflow would not."""
    names = fitted.input_schema.names
    outputs = next(prediction_frames(fitted, {name: [] for name in names or ["row"]}, {})).schema
    kinds = {pl.String: "string", pl.Boolean: "boolean", pl.Int64: "long"}
    columns = {
        "inputs": [{"type": "any", "name": name, "required": True} for name in names],
        "outputs": [
            {"type": kinds.get(type(kind), "double"), "name": name, "required": True}
            for name, kind in outputs.items()
        ],
    }
    return {side: json.dumps(each) for side, each in columns.items() if each}
