"""`direct_linear` and `direct_network`: one model for all series and steps ahead."""

import time
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from holdwater.learners.mlp import Network
from holdwater.series.data.panel import Origins, Panel
from holdwater.series.models.contract import FitInput, Parameter, SeriesAlgorithm
from holdwater.series.models.features import StepRows, forecast_rows, training_rows
from holdwater.series.models.network import resumed_trainer, scheduled_rate
from holdwater.series.models.windows import Standardiser
from holdwater.stored import Stored

# A value is drawn as a target about this often, each time at another step ahead.
DRAWS_PER_VALUE = 8
LINEAR_ROWS, NETWORK_ROWS = 20_000, 40_000
BATCH_SIZE = 256
# By default, this many steps times the root of the number of values.
STEPS_PER_ROOT = 2
MOST_INPUT = 6
# The share of the first fit's work that goes to each that continues from it.
LATER_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class DirectLinear(Stored):
    """A weighted sum of past means, whose weights change smoothly with the step ahead."""

    weights: np.ndarray

    def reach(self, panel: Panel) -> int:
        return 8 * panel.horizon

    def predict(self, panel: Panel, origins: Origins) -> np.ndarray:
        rows = forecast_rows(panel, origins, context=False)
        return rows.forecasts(_by_step(rows, panel.horizon) @ self.weights, origins)


def _by_step(rows: StepRows, horizon: int) -> np.ndarray:
    past, steps = np.nan_to_num(rows.matrix), rows.steps[:, None].astype(np.float32)
    fading = np.exp(-steps / max(horizon / 4, 2))
    return np.hstack([past, past / (1 + steps), past * fading, (1 + steps) / horizon])


def _fit_linear(fit_input: FitInput) -> DirectLinear:
    """Ridge regression, reweighted towards the median if the metric asks for that."""
    count = min(LINEAR_ROWS, DRAWS_PER_VALUE * int(fit_input.cut.sum()))
    rows, target, weight = training_rows(fit_input, count, context=False)
    inputs, residuals = _by_step(rows, fit_input.panel.horizon), np.zeros_like(target)
    penalty = fit_input.settings["penalty"] / min(fit_input.cut.sum(), len(target))
    for _ in range(3 if fit_input.absolute else 1):
        weighted = inputs * (weight / np.maximum(np.abs(residuals), 0.5))[:, None]
        gram = (weighted.T @ inputs).astype(float)
        # The last weight is the drift, which a trending series needs whole.
        ridge = penalty * np.append(gram.diagonal()[:-1], 0.1 * gram[-1, -1]) + 1e-6
        weights = np.linalg.solve(gram + np.diag(ridge), target @ weighted)
        residuals = target - inputs @ weights.astype(np.float32)
    return DirectLinear(weights)


@dataclass(frozen=True, eq=False)
class DirectNetwork(Stored):
    inputs: Standardiser
    network: Network

    def reach(self, panel: Panel) -> int:
        return 16 * panel.horizon

    def predict(self, panel: Panel, origins: Origins) -> np.ndarray:
        rows = forecast_rows(panel, origins, context=True)
        return rows.forecasts(self.network.activations(self.matrix(rows))[-1][:, 0], origins)

    def matrix(self, rows: StepRows) -> np.ndarray:
        centre, inverse = (each.astype("f4") for each in (self.inputs.centre, self.inputs.inverse))
        matrix = np.clip((rows.matrix - centre) * inverse, -MOST_INPUT, MOST_INPUT)
        matrix[np.isnan(matrix)] = 0
        return np.ascontiguousarray(matrix)


def _fit_network(fit_input: FitInput) -> DirectNetwork:
    model, values, started = fit_input.earlier, int(fit_input.cut.sum()), time.monotonic()
    share, settings = 1 if model is None else LATER_SHARE, fit_input.settings
    steps = (
        int(share * (settings["steps"] or np.clip(STEPS_PER_ROOT * np.sqrt(values), 60, 5_000))) + 1
    )
    count = min(max(share * NETWORK_ROWS, steps * BATCH_SIZE / 6), DRAWS_PER_VALUE * values)
    rows, target, weight = training_rows(fit_input, int(count), context=True)
    model = model or DirectNetwork(Standardiser.of(rows.matrix[:4_000]), Network((), ()))
    inputs, random = model.matrix(rows), np.random.default_rng(fit_input.seed)
    trainer = resumed_trainer(model.network, inputs.shape[1], 1, settings, random)
    fit_input.clock.check()
    while trainer.steps < steps and not fit_input.clock.expired():
        first = trainer.steps * BATCH_SIZE % max(len(inputs) - BATCH_SIZE, 1)
        batch = slice(first, first + BATCH_SIZE)
        gradient = partial(_gradient, target[batch, None], weight[batch, None], fit_input.absolute)
        trainer.step(inputs[batch], gradient, scheduled_rate(trainer, steps, fit_input, started))
    return replace(model, network=trainer.snapshot())


def _gradient(
    target: np.ndarray, weight: np.ndarray, absolute: bool, scores: np.ndarray
) -> np.ndarray:
    errors = scores - target
    return (np.clip(4 * errors, -1, 1) if absolute else errors) * weight / len(errors)


DIRECT_LINEAR = SeriesAlgorithm(_fit_linear, {"penalty": Parameter.positive(150)}, calendar=True)
DIRECT_NETWORK = SeriesAlgorithm(
    _fit_network,
    {
        "hidden": Parameter.count((64, 32), 8_192),
        "steps": Parameter.count(None),
        "learning_rate": Parameter.positive(0.006),
        "weight_decay": Parameter.share(0.3),
    },
    iterative=True,
    calendar=True,
    nonlinear=True,
)
