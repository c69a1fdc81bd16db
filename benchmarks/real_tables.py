"""The tables of a folder with a manifest.json.

It is a list of objects with name, file, kind (binary, multiclass or regression), target, time and
group (a column or null), and optionally drop, drop_duplicates, log_target and aside.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd


def specs(*folders):
    for folder in map(Path, folders):
        for spec in json.loads((folder / "manifest.json").read_text()):
            if spec["kind"] != "forecast":
                yield spec | {"path": folder / spec["file"]}


def cleaned(spec):
    frame = pd.read_csv(spec["path"], low_memory=False)
    frame = frame.drop(columns=spec.get("drop") or []).dropna(subset=[spec["target"]])
    frame = frame.drop_duplicates() if spec.get("drop_duplicates") else frame
    if spec.get("log_target"):
        frame[spec["target"]] = np.log1p(frame[spec["target"]])
    return frame.reset_index(drop=True)
