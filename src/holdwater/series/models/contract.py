"""What every forecasting method provides, and what it is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Protocol

import numpy as np

from holdwater.learners.contract import Clock
from holdwater.series.data.panel import Origins, Panel

MOST_LAGS = 10_000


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
    """One fit's input. The panel is masked after each series' first `cut` steps."""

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
class Parameter:
    """A learner's setting: its default, and what a value must be, as a test and in words."""

    default: Any
    allows: Callable[[Any], bool] = lambda value: True
    needed: str = ""

    @classmethod
    def count(cls, default: Any, most: int = 10**9) -> "Parameter":
        return cls(
            default,
            lambda value: isinstance(value, Integral) and 1 <= int(value) <= most,
            f"a whole number from 1 to {most:,}",
        )

    @classmethod
    def share(cls, default: float | None) -> "Parameter":
        return cls(
            default, lambda value: isinstance(value, Real) and 0 <= float(value) <= 1, "from 0 to 1"
        )

    @classmethod
    def positive(cls, default: float) -> "Parameter":
        return cls(default, lambda value: isinstance(value, Real) and float(value) > 0, "above 0")


LAGS = Parameter.count(None, MOST_LAGS)


@dataclass(frozen=True)
class SeriesAlgorithm:
    fit: Callable[[FitInput], Forecaster]
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    # Whether it trains until told to stop, and so must share a time limit with others that do.
    iterative: bool = False
    # Whether by default it sees series without their calendar effects and shocks.
    calendar: bool = False
    # Whether it is so slow that, beside others, it forecasts only some of the backtest's origins.
    costly: bool = False
    # Whether, so adjusted, it sees logarithms where effects multiply and a median is wanted.
    logs: bool = True
    # Whether it can find effects of covariates that a regression has left.
    nonlinear: bool = False

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: each.default for name, each in self.all_parameters.items()}

    @property
    def all_parameters(self) -> dict[str, Parameter]:
        flag = Parameter(self.calendar, lambda value: isinstance(value, bool), "True or False")
        return {**self.parameters, "calendar": flag}
