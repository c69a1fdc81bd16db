"""Amazon's pretrained Chronos models, which forecast with no training."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from holdwater.errors import HoldwaterError, import_extra
from holdwater.series.data.calendar import DAY
from holdwater.series.data.panel import Origins, Panel, real_steps
from holdwater.series.models.contract import FitInput, Parameter, SeriesAlgorithm
from holdwater.stored import Stored

# Each covariate costs as much as the series itself.
MOST_COVARIATES = 8
# By default histories are cut so that together, with their covariates, they hold this many values.
USUAL_VALUES = 500_000
SHORTEST_CONTEXT, LONGEST_CONTEXT = 512, 2_048


@dataclass(frozen=True)
class Chronos(Stored):
    """A model file holds the name alone."""

    model: str
    context: int
    # Each input's columns of the covariates known ahead. Flags that never coincide share one.
    future: tuple[tuple[int, ...], ...] = ()
    past: tuple[tuple[int, ...], ...] = ()
    holidays: bool = False

    def reach(self, panel: Panel) -> int:
        return 4 * self.context

    def predict(self, panel: Panel, origins: Origins) -> np.ndarray:
        steps = min(self.context, origins.known.max())
        slots, real = panel.slots(origins, -steps, panel.horizon), real_steps(origins, steps)
        values = np.where(real, panel.values[slots[:, :steps]], np.nan).astype(np.float32)
        inputs: list[Any] = list(import_extra("torch", "pretrained").tensor(values))
        future = [_coded(panel.future, slots, columns) for columns in self.future]
        if self.holidays and panel.holidays is not None and panel.wall is not None:
            days = panel.wall[slots] // DAY
            future.append(np.isin(days, panel.holidays.around(days)[0]).astype(np.float32))
        known = future + [_coded(panel.past, slots[:, :steps], columns) for columns in self.past]
        if known:
            inputs = [
                {
                    "target": values[row, first:],
                    "past_covariates": {str(n): c[row, first:steps] for n, c in enumerate(known)},
                    "future_covariates": {str(n): c[row, steps:] for n, c in enumerate(future)},
                }
                for row, first in enumerate(real.argmax(axis=1))
            ]
        pipeline = _pipeline(self.model)
        medians, _ = pipeline.predict_quantiles(inputs, panel.horizon, quantile_levels=[0.5])
        return np.array([median.numpy().ravel() for median in medians], float)


def _coded(covariates: np.ndarray, slots: np.ndarray, columns: tuple[int, ...]) -> np.ndarray:
    return np.sum([covariates[slots, each] for each in columns], axis=0)


def _grouped(covariates: np.ndarray) -> tuple[tuple[int, ...], ...]:
    """Neighbouring rare flags that never coincide, such as kinds of event, become one flag."""
    groups: list[list[int]] = []
    taken = np.ones(len(covariates), bool)
    for at, column in enumerate(np.nan_to_num(covariates).T):
        rare = bool(((column == 0) | (column == 1)).all() and column.mean() < 0.05)
        if rare and groups and not (taken & (column == 1)).any():
            groups[-1].append(at)
            taken |= column == 1
        else:
            groups.append([at])
            taken = (column == 1) | (not rare)
    return tuple(map(tuple, groups))


@lru_cache(maxsize=2)
def _pipeline(model: str) -> Any:
    """From this machine alone: a name in someone's model file is no request to download.

    It is loaded by its folder, since by its name the loader would ask the hub even so.
    """
    try:
        hub = import_extra("huggingface_hub", "pretrained")
        folder = Path(model)
        if not folder.is_dir():
            folder = Path(hub.hf_hub_download(model, "config.json", local_files_only=True)).parent
        if (folder / "adapter_config.json").exists():
            raise ValueError("it is an adapter, which names another model")
        return _load(str(folder.absolute()))
    except (OSError, ValueError) as error:
        raise _not_loaded(model, error, "Fetch it by using the learner 'chronos' once") from error


def _load(name: str) -> Any:
    kind = import_extra("chronos", "pretrained").BaseChronosPipeline
    return kind.from_pretrained(name, device_map="cpu")


def _not_loaded(model: str, error: Exception, advice: str) -> HoldwaterError:
    reason = str(error).partition("\n")[0]
    return HoldwaterError(f"the model {model!r} did not load ({reason}). {advice}")


def _fetched(model: str) -> Any:
    try:
        return _pipeline(model)
    except HoldwaterError:
        hub = import_extra("huggingface_hub", "pretrained")
        try:
            hub.snapshot_download(model, allow_patterns=["*.json", "*.safetensors"])
        except (OSError, ValueError) as error:
            raise _not_loaded(model, error, "Check its name") from error
    return _pipeline(model)


def _fit(fit_input: FitInput) -> Chronos:
    model, panel = str(fit_input.settings["model"]), fit_input.panel
    # Earlier generations of the model take no covariates.
    takes = isinstance(_fetched(model), import_extra("chronos", "pretrained").Chronos2Pipeline)
    future = _grouped(panel.future)[: MOST_COVARIATES * takes]
    past = _grouped(panel.past)[: MOST_COVARIATES * takes - len(future)]
    usual = USUAL_VALUES / (len(panel) * (1 + len(future) + len(past)))
    context = fit_input.settings["context"] or np.clip(usual, SHORTEST_CONTEXT, LONGEST_CONTEXT)
    return Chronos(model, int(context), future, past, takes)


CHRONOS = SeriesAlgorithm(
    _fit,
    {"model": Parameter("amazon/chronos-2"), "context": Parameter.count(None, 100_000)},
    costly=True,
)
