"""NannyML's side of monitoring.py, which runs it: CBPE for classes and DLE for numbers."""

import json
import sys
import time
from pathlib import Path

import nannyml
import pandas as pd

folder, kind, count = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
reference, *samples = (pd.read_csv(folder / f"{at}.csv") for at in range(count + 1))
features = [name for name in reference if name.startswith("x")]
chances = [name for name in reference if name.startswith("p")]
words = [name for name in features if not pd.api.types.is_numeric_dtype(reference[name])]
for rows in (reference, *samples):
    rows[words] = rows[words].astype(str).astype(object)
    rows["said"] = rows[chances].to_numpy().argmax(axis=1)

start = time.perf_counter()
shared = {"y_true": "y", "chunk_number": 1}
if kind == "regression":
    metric = "rmse"
    estimator = nannyml.DLE(feature_column_names=features, y_pred="p0", metrics=[metric], **shared)
else:
    metric = "roc_auc"
    estimator = nannyml.CBPE(
        y_pred_proba="p1" if kind == "binary" else dict(enumerate(chances)),
        y_pred="said",
        metrics=[metric],
        problem_type=f"classification_{kind}",
        **shared,
    )
estimator.fit(reference)
estimates, ends = [], []
for rows in samples:
    result = estimator.estimate(rows.drop(columns="y")).to_df()
    estimates.append(float(result[metric, "value"].iloc[-1]))
    ends.append(time.perf_counter())
times = {"seconds": ends[-1] - start, "later seconds": ends[-1] - ends[0]}
print(json.dumps({"estimates": estimates, **times}))
