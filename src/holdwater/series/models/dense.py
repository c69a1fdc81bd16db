"""`dense`: the autoregression as one dense layer, trained by SGD with momentum."""

from dataclasses import replace

import numpy as np

from holdwater.errors import HoldwaterError
from holdwater.series.models.contract import LAGS, FitInput, Parameter, SeriesAlgorithm
from holdwater.series.models.linear import Autoregression, training_windows

PARAMETERS = {
    "learning_rate": Parameter.positive(0.001),
    "momentum": Parameter.share(0.9),
    "epochs": Parameter.count(100),
    "batch_size": Parameter.count(32, 100_000),
    "shuffle_buffer": Parameter.count(1_000),
    "lags": LAGS,
}
# An error this many times that of predicting the mean will not come back.
DIVERGED = 1e4


def _descend(fit_input: FitInput) -> Autoregression:
    model, inputs, targets = training_windows(fit_input)
    settings, random = fit_input.settings, np.random.default_rng(fit_input.seed)
    rate, momentum, size = (settings[key] for key in ("learning_rate", "momentum", "batch_size"))
    weights, velocity = np.zeros((2, inputs.shape[1], targets.shape[1]))
    losses: list[float] = []
    while len(losses) < settings["epochs"] and not (losses and fit_input.clock.expired()):
        order, total = shuffled(len(inputs), settings["shuffle_buffer"], random), 0.0
        for start in range(0, len(order), size):
            rows = order[start : start + size]
            errors = inputs[rows] @ weights - targets[rows]
            total += np.vdot(errors, errors)
            velocity = momentum * velocity - (2 * rate / errors.size) * (inputs[rows].T @ errors)
            weights += velocity
        losses.append(total / targets.size)
        if not losses[-1] <= DIVERGED * max(np.mean(targets**2), 1e-12):
            raise HoldwaterError(
                f"its training diverged in epoch {len(losses)}. Lower learning_rate from "
                f"{rate:g} to {rate / 10:g} or less, or lower momentum"
            )
    return replace(model, weights=weights, losses=np.array(losses))


def shuffled(count: int, buffer: int, random: np.random.Generator) -> np.ndarray:
    """The order in which rows leave a buffer that is refilled in order and drawn from at random.

    A row enters once all but `buffer` of those before it have left, so 1 keeps the order.
    """
    if buffer >= count:
        return random.permutation(count)
    held, order = list(range(buffer)), []
    for entering, slot in enumerate(random.integers(buffer, size=count - buffer).tolist(), buffer):
        order.append(held[slot])
        held[slot] = entering
    return np.append(order, random.permutation(held))


DENSE = SeriesAlgorithm(_descend, PARAMETERS, iterative=True)
