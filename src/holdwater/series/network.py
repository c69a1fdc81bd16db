"""A network shared by all series, from a scaled window to every step ahead at once."""

import time
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from holdwater.learners.mlp import Network, Trainer
from holdwater.series.contract import Lesson, Method
from holdwater.series.panel import Origins, Panel
from holdwater.series.windows import Sampler, Scaled, Standard, covariate_windows
from holdwater.stored import Stored

DEFAULTS = {
    "hidden": (192, 192),
    "steps": None,
    "learning_rate": 0.003,
    "weight_decay": 0.05,
    "batch_size": 256,
    "from_last": True,
    "lags": None,
}
BLOCK_CELLS = 100_000
MOST_STEPS = 10_000
# The shares of the steps that go to the first fit, and to each that continues from it.
FIRST_SHARE, LATER_SHARE = 0.45, 0.275
MOST_INPUT = 8


@dataclass(frozen=True, eq=False)
class Shared(Stored):
    lags: int
    # How many of the last values make the level that a window is measured from.
    recent: int
    covariates: Standard
    network: Network

    def reach(self, panel: Panel) -> int:
        return sum(map(len, self.network.weights))

    def predict(self, panel: Panel, origins: Origins) -> np.ndarray:
        window, inputs = self.inputs(panel, origins)
        forecasts = window.level + window.size * self.network.activations(inputs)[-1]
        forecasts[origins.known < 3] = np.nan
        return forecasts

    def inputs(self, panel: Panel, origins: Origins) -> tuple[Scaled, np.ndarray]:
        window = Scaled.of(panel, origins, self.lags, self.recent)
        angles = 2 * np.pi * panel.calendar[panel.starts[origins.series] + origins.known]
        beside = self.covariates.apply(covariate_windows(panel, origins, self.lags))
        parts = [window.values, window.traits, np.sin(angles), np.cos(angles), beside]
        inputs = np.hstack(parts, dtype=np.float32)
        return window, np.clip(inputs, -MOST_INPUT, MOST_INPUT, out=inputs)


def _fit(lesson: Lesson) -> Shared:
    panel, settings = lesson.panel, lesson.settings
    lags = settings["lags"] or lesson.lags
    sampler, model = Sampler(lesson, lags), lesson.earlier
    if model is None:
        recent = 1 if settings["from_last"] else max(panel.season, 3)
        covariates = Standard.of(covariate_windows(panel, sampler.draw(2_000), lags))
        model = Shared(lags, recent, covariates, Network((), ()))
    width = model.inputs(panel, sampler.draw(1))[1].size
    sizes = [width, *np.atleast_1d(settings["hidden"]), panel.horizon]
    trainer = Trainer(sizes, settings["weight_decay"], sampler.random)
    learnt = (*model.network.weights, *model.network.biases)
    for live, earlier in zip((*trainer.live.weights, *trainer.live.biases), learnt, strict=False):
        live[:] = earlier
    steps = settings["steps"] or min(10 * np.sqrt(panel.lengths.sum()), MOST_STEPS)
    _train(trainer, model, lesson, sampler, steps * (LATER_SHARE if learnt else FIRST_SHARE))
    return replace(model, network=trainer.snapshot())


def _train(trainer: Trainer, model: Shared, lesson: Lesson, sampler: Sampler, steps: float) -> None:
    panel, size, clock = lesson.panel, lesson.settings["batch_size"], lesson.clock
    batches = int(np.clip(BLOCK_CELLS // (size * (model.lags + panel.horizon)), 1, 8))
    started = time.monotonic()
    clock.check()
    while trainer.steps < steps and not clock.expired():
        origins = sampler.draw(batches * size)
        window, inputs = model.inputs(panel, origins)
        truth = panel.truth(origins, lesson.cut)
        targets, weight = window.targets(truth, sampler.scale[origins.series])
        weight = np.minimum(weight, 10) ** (1 if lesson.absolute else 2)
        targets, weight = targets.astype("f4"), (weight / weight.size).astype("f4")
        # Under a time limit the rate still falls to nothing by the end.
        spent = (time.monotonic() - started) / (clock.until - started) if clock.until else 0
        for rows in np.arange(len(origins)).reshape(batches, size):
            left = max(1 - max(trainer.steps / steps, spent), 0)
            rate = lesson.settings["learning_rate"] * min((trainer.steps + 1) / 20, 1, 1.5 * left)
            pull = partial(_pull, targets[rows], weight[rows], lesson.absolute)
            trainer.step(inputs[rows], pull, rate)


def _pull(
    targets: np.ndarray, weight: np.ndarray, absolute: bool, scores: np.ndarray
) -> np.ndarray:
    errors = scores - targets
    return (np.sign(errors) if absolute else errors) * weight


NETWORK = Method(_fit, DEFAULTS)
