"""The main job on real data: fit, save, load and predict.

The table is the RAND Health Insurance Experiment, as statsmodels ships it: 20,190 person-years,
with each one's visits to a doctor.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from statsmodels.datasets import randhie

import holdwater as hw

people = randhie.load_pandas().data
model = hw.fit(people, target="mdvis")
print(model)

with TemporaryDirectory() as folder:
    model.save(Path(folder) / "visits.hw")
    print(hw.load(Path(folder) / "visits.hw").prediction_table(people.head(3)))
