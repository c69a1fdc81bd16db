"""What every forecasting method provides, and what it is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from holdwater.learners.contract import Clock
from holdwater.series.data.panel import Origins, Panel


class Forecaster(Protocol):
    """A Stored value. It gives a row of `horizon` values per origin, from the history before it.

    A row of NaN says that the history is too short, and seasonal naive then stands in.
    """

    def reach(self, panel: Panel) -> int:
        """About how many values it reads per origin, which sizes a batch."""

    def predict(self, panel: Panel, origins: Origins) -> np.ndarray: ...


class NoWindowsError(Exception):
    """No series has enough values before the cut-off to learn from."""


@dataclass(frozen=True, eq=False)
class FitInput:
    """One fit's input. Only each series' first `cut` steps may be learned from."""

    panel: Panel
    cut: np.ndarray
    lags: int
    # Whether the metric asks for medians and not means.
    absolute: bool
    seed: int
    settings: Mapping[str, Any] = field(default_factory=dict)
    # The same candidate as it was fitted at an earlier cut-off.
    earlier: Any = None
    clock: Clock = field(default_factory=Clock)


@dataclass(frozen=True)
class Method:
    fit: Callable[[FitInput], Forecaster]
    defaults: Mapping[str, Any] = field(default_factory=dict)
