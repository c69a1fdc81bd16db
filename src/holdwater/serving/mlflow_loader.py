"""What MLflow imports to load a folder that `to_mlflow` wrote."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl

from holdwater.persistence import model_file
from holdwater.serving.mlflow_folder import MODEL, TRUSTED
from holdwater.tabular.fitted import Fitted
from holdwater.tabular.predict import prediction_frames


@dataclass(frozen=True, eq=False)
class PyFunc:
    fitted: Fitted

    def predict(self, rows: Any) -> pd.DataFrame:
        """The columns of `prediction_table`."""
        table = pl.concat(prediction_frames(self.fitted, rows, {}))
        index = rows.index if isinstance(rows, pd.DataFrame) else None
        return pd.DataFrame({column.name: column.to_numpy() for column in table}, index)


def _load_pyfunc(data: str) -> PyFunc:
    trusted = json.loads((Path(data) / TRUSTED).read_text(encoding="utf-8"))
    return PyFunc(model_file.load(Path(data) / MODEL, trusted))
