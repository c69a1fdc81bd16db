"""Amazon's pretrained Chronos models, which forecast with no training."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from holdwater.errors import HoldwaterError, import_extra
from holdwater.series.data.panel import Origins, Panel, real_steps
from holdwater.series.models.contract import FitInput, Parameter, SeriesAlgorithm
from holdwater.stored import Stored


@dataclass(frozen=True)
class Chronos(Stored):
    """A model file holds the name alone."""

    model: str
    context: int

    def reach(self, panel: Panel) -> int:
        return 4 * self.context

    def predict(self, panel: Panel, origins: Origins) -> np.ndarray:
        steps = min(self.context, origins.known.max())
        values = panel.values[panel.slots(origins, -steps, 0)]
        values[~real_steps(origins, steps)] = np.nan
        histories = list(import_extra("torch", "pretrained").tensor(values.astype(np.float32)))
        # A name in someone else's model file is no request to download anything.
        pipeline = _pipeline(self.model, download=False)
        medians, _ = pipeline.predict_quantiles(histories, panel.horizon, quantile_levels=[0.5])
        return np.array([median.numpy().ravel() for median in medians], float)


@lru_cache(maxsize=2)
def _pipeline(model: str, download: bool) -> Any:
    kind = import_extra("chronos", "pretrained").BaseChronosPipeline
    try:
        return kind.from_pretrained(model, device_map="cpu", local_files_only=not download)
    except (OSError, ValueError) as error:
        advice = "Check its name" if download else "Fetch it by using the learner 'chronos' once"
        reason = str(error).partition("\n")[0]
        raise HoldwaterError(f"the model {model!r} did not load ({reason}). {advice}") from error


def _fit(fit_input: FitInput) -> Chronos:
    model = str(fit_input.settings["model"])
    try:
        _pipeline(model, download=False)
    except HoldwaterError:
        _pipeline(model, download=True)
    return Chronos(model, fit_input.settings["context"])


CHRONOS = SeriesAlgorithm(
    _fit, {"model": Parameter("amazon/chronos-2"), "context": Parameter.count(2_048, 100_000)}
)
