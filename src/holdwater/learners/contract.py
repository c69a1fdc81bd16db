"""What every algorithm provides, and what it is given."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Any, Protocol

import numpy as np

from holdwater.features.encoding import Features
from holdwater.features.training import Training
from holdwater.splitting.values import Fold


class Predictor(Protocol):
    """A Stored value that gives `objective.width` columns: probabilities or working values."""

    def predict(self, matrix: Any) -> np.ndarray: ...


class OutOfTimeError(Exception):
    """The time limit passed, or the run was cancelled, before there was anything to return."""


class UnsuitedError(Exception):
    """An algorithm cannot do what the run asks of every member. The message says what."""


@dataclass
class Clock:
    """Lets a long fit ask whether to stop. It remembers having said yes."""

    until: float | None = None
    cancelled: Event = field(default_factory=Event)
    ran_out: bool = False

    def expired(self) -> bool:
        late = self.until is not None and time.monotonic() > self.until
        self.ran_out = self.ran_out or late or self.cancelled.is_set()
        return self.ran_out

    def check(self) -> None:
        if self.expired():
            raise OutOfTimeError


@dataclass(frozen=True, eq=False)
class Problem:
    """One fit's input. `matrix` has one row per row of `train`."""

    matrix: Any
    train: Training
    settings: Mapping[str, Any]
    seed: int
    # How many of the last columns are category codes.
    coded: int = 0
    # Scores to add to, for an algorithm that can start from another's.
    start: np.ndarray | None = None
    # What the folds found, such as a round count, when this is a refit.
    found: Mapping[str, float] = field(default_factory=dict)
    # An algorithm uses more than one only where the result does not depend on the count.
    threads: int = 1
    clock: Clock = field(default_factory=Clock)


@dataclass(frozen=True, eq=False)
class Fit:
    predictor: Predictor
    # What the fit tuned for itself. A refit gets the geometric mean over the folds.
    found: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Algorithm:
    fit: Callable[[Problem], Fit]
    features: Features
    defaults: Mapping[str, Any] = field(default_factory=dict)
    # One fit on all rows that also yields each fold's predictions, and when that is valid.
    cross_fit: Callable[[Problem, Sequence[Fold]], tuple[Fit, list[np.ndarray]]] | None = None
    shortcut_holds: Callable[[Training, Mapping[str, Any]], bool] = lambda train, settings: True
    # Whether it may give NaN for rows that it cannot predict, as a literal formula does.
    partial: bool = False
    # Whether it minimises a deviance itself, on the log scale. Others then learn the plain mean.
    log_link: bool = False
    # Whether it keeps the directions that `monotone.signs` gives.
    monotone: bool = False
    # Whether, with these settings, what it stores may give away single training rows.
    keeps_rows: Callable[[Mapping[str, Any]], bool] = lambda settings: False
