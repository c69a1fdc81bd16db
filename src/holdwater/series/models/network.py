"""A network shared by all series, from a scaled window to every step ahead at once."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from holdwater.learners.mlp import Network, Trainer
from holdwater.series.data.panel import Origins, Panel, ratio, real_steps
from holdwater.series.models.contract import LAGS, FitInput, Parameter, SeriesAlgorithm
from holdwater.series.models.decomposition import adjusted
from holdwater.series.models.windows import Sampler, Scaled, Standardiser, covariate_windows
from holdwater.stored import Stored

PARAMETERS = {
    "hidden": Parameter.count((128, 128), 8_192),
    "steps": Parameter.count(None),
    "learning_rate": Parameter.positive(0.005),
    "weight_decay": Parameter.share(0.2),
    "batch_size": Parameter.count(128, 100_000),
    "adjusted": Parameter(True),
    "lags": LAGS,
}
BLOCK_CELLS = 60_000
# Making a window costs about as much as learning from it, so each is used more than once.
POOL_ROWS, USES = 4_096, 2
MOST_STEPS = 10_000
# The shares of the steps that go to the first fit, and to each that continues from it.
FIRST_SHARE, LATER_SHARE = 0.45, 0.275
MOST_INPUT = 8


@dataclass(frozen=True, eq=False)
class GlobalNetwork(Stored):
    lags: int
    # Whether it sees each window without its season and the effects of known covariates.
    adjusted: bool
    covariates: Standardiser
    network: Network

    def reach(self, panel: Panel) -> int:
        return sum(map(len, self.network.weights))

    def predict(self, panel: Panel, origins: Origins) -> np.ndarray:
        inputs, level, size = self.inputs(panel, origins)
        forecasts = level + size * self.network.activations(inputs)[-1]
        forecasts[origins.known < 3] = np.nan
        return forecasts

    def inputs(self, panel: Panel, origins: Origins) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The inputs, and the level and size that turn the outputs into forecasts."""
        if self.adjusted:
            plain = adjusted(panel, origins, -(-self.lags // panel.season) * panel.season)
            window = Scaled.of(plain.values, real_steps(origins, plain.values.shape[1]), 3)
            level, size = plain.restored(window.level), window.size * plain.factors
            hidden = np.arcsinh(ratio(level - window.level, window.size))
        else:
            window = Scaled.of(*panel.history(origins, self.lags), max(panel.season, 3))
            level, size, hidden = window.level, window.size, window.level[:, :0]
        angles = 2 * np.pi * panel.calendar[panel.starts[origins.series] + origins.known]
        beside = self.covariates.apply(covariate_windows(panel, origins, self.lags))
        parts = [window.values, window.traits, hidden, np.sin(angles), np.cos(angles), beside]
        inputs = np.hstack(parts, dtype=np.float32)
        return np.clip(inputs, -MOST_INPUT, MOST_INPUT, out=inputs), level, size


def _fit(fit_input: FitInput) -> GlobalNetwork:
    panel, settings = fit_input.panel, fit_input.settings
    lags = settings["lags"] or fit_input.lags
    sampler, model = Sampler(fit_input, lags), fit_input.earlier
    if model is None:
        covariates = Standardiser.of(covariate_windows(panel, sampler.draw(2_000), lags))
        model = GlobalNetwork(lags, settings["adjusted"], covariates, Network((), ()))
    width = model.inputs(panel, sampler.draw(1))[0].size
    trainer = resumed_trainer(model.network, width, panel.horizon, settings, sampler.random)
    learnt = bool(model.network.weights)
    steps = settings["steps"] or min(10 * np.sqrt(panel.lengths.sum()), MOST_STEPS)
    _train(trainer, model, fit_input, sampler, steps * (LATER_SHARE if learnt else FIRST_SHARE))
    return replace(model, network=trainer.snapshot())


def resumed_trainer(
    earlier: Network,
    inputs: int,
    outputs: int,
    settings: Mapping[str, Any],
    random: np.random.Generator,
) -> Trainer:
    """It starts from the earlier network's weights, if that has any."""
    sizes = [inputs, *np.atleast_1d(settings["hidden"]), outputs]
    trainer = Trainer(sizes, settings["weight_decay"], random)
    learnt = (*earlier.weights, *earlier.biases)
    for live, values in zip((*trainer.live.weights, *trainer.live.biases), learnt, strict=False):
        live[:] = values
    return trainer


def scheduled_rate(trainer: Trainer, steps: float, fit_input: FitInput, started: float) -> float:
    """It warms up, and falls to nothing by the last step or the time limit."""
    until = fit_input.clock.until
    spent = (time.monotonic() - started) / (until - started) if until else 0
    left = max(1 - max(trainer.steps / steps, spent), 0)
    return fit_input.settings["learning_rate"] * min((trainer.steps + 1) / 20, 1, 1.5 * left)


def _train(
    trainer: Trainer, model: GlobalNetwork, fit_input: FitInput, sampler: Sampler, steps: float
) -> None:
    size, clock, started = fit_input.settings["batch_size"], fit_input.clock, time.monotonic()
    clock.check()
    while trainer.steps < steps and not clock.expired():
        batches = min(max(POOL_ROWS // size, 1), math.ceil((steps - trainer.steps) / USES))
        inputs, targets, weight = _pool(model, fit_input, sampler, batches * size)
        order = np.concatenate([sampler.random.permutation(len(inputs)) for _ in range(USES)])
        for rows in order.reshape(-1, size):
            gradient = partial(_gradient, targets[rows], weight[rows], fit_input.absolute)
            trainer.step(inputs[rows], gradient, scheduled_rate(trainer, steps, fit_input, started))


def _pool(
    model: GlobalNetwork, fit_input: FitInput, sampler: Sampler, count: int
) -> list[np.ndarray]:
    """Inputs, targets and weights, made in blocks that stay in the processor's cache."""
    panel, blocks = fit_input.panel, []
    drawn, cells = sampler.draw(count), count * (model.lags + panel.horizon)
    for rows in np.array_split(np.arange(count), min(cells // BLOCK_CELLS + 1, count)):
        origins = drawn.take(rows)
        inputs, level, size = model.inputs(panel, origins)
        targets, weight = sampler.targets(origins, panel.truth(origins, fit_input.cut), level, size)
        blocks.append((inputs, targets, weight / (panel.horizon * POOL_ROWS)))
    return [np.vstack(parts, dtype=np.float32) for parts in zip(*blocks, strict=True)]


def _gradient(
    targets: np.ndarray, weight: np.ndarray, absolute: bool, scores: np.ndarray
) -> np.ndarray:
    errors = scores - targets
    return (np.sign(errors) if absolute else errors) * weight


NETWORK = SeriesAlgorithm(_fit, PARAMETERS, iterative=True, calendar=True)
