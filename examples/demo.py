"""The main job on real data: fit, save, load, predict, and write a report.

The table is the diabetes study of Efron, Hastie, Johnstone and Tibshirani (2004), as scikit-learn
ships it: 442 patients, and how far the disease had progressed after a year.
"""

from pathlib import Path

from sklearn.datasets import load_diabetes

import holdwater as hw

folder = Path("demo")
folder.mkdir(exist_ok=True)
model_file, report = folder / "diabetes.hw", folder / "report.html"

patients = load_diabetes(as_frame=True, scaled=False).frame.rename(
    columns={"target": "progression"}
)
print(hw.fit(patients, target="progression", out=model_file, report=report))
print(hw.load(model_file).prediction_table(patients.head(3)))
print(f"The report is in {report.resolve()}. Open it in a browser.")
