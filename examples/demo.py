"""The main job on real data: fit, save, load and predict.

The table is the diabetes study of Efron, Hastie, Johnstone and Tibshirani (2004), as scikit-learn
ships it: 442 patients, and how far the disease had progressed after a year.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.datasets import load_diabetes

import holdwater as hw

patients = load_diabetes(as_frame=True, scaled=False).frame
model = hw.fit(patients, target="target")
print(model)

with TemporaryDirectory() as folder:
    model.save(Path(folder) / "diabetes.hw")
    print(hw.load(Path(folder) / "diabetes.hw").prediction_table(patients.head(3)))
