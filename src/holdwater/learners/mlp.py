"""A small dense network, trained by Adam in NumPy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from holdwater.features.encoding import Features
from holdwater.learners.boosting import standardised
from holdwater.learners.contract import Algorithm, Fit, Problem
from holdwater.learners.log_link import with_log_link
from holdwater.learners.tiles import in_tiles
from holdwater.scoring.links import to_probabilities
from holdwater.stored import Stored

DEFAULTS = {
    "hidden": (128, 64),
    "epochs": None,
    "learning_rate": 0.003,
    "weight_decay": 0.05,
    "batch_size": None,
    "most_steps": 3_500,
}
EPOCHS_OF_PATIENCE = 6
TILES_IN_CACHE = 6


@dataclass(frozen=True, eq=False)
class Network(Stored):
    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]
    centre: float = 0.0
    spread: float = 1.0
    logistic: bool = False

    def activations(self, matrix: np.ndarray) -> list[np.ndarray]:
        """The input, each hidden layer's output, and the scores."""
        outputs = [matrix]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            if len(outputs) > 1:
                np.maximum(outputs[-1], 0, out=outputs[-1])
            outputs.append(outputs[-1] @ weight)
            outputs[-1] += bias
        return outputs

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        scores = in_tiles(lambda tiles: self.activations(tiles)[-1], matrix, TILES_IN_CACHE)
        scores = self.centre + self.spread * scores
        return to_probabilities(scores) if self.logistic else scores


class Trainer:
    """AdamW on one flat vector of parameters, with a running average of it as the result."""

    def __init__(self, sizes: Sequence[int], decay: float, random: np.random.Generator) -> None:
        self.shapes = [*pairwise(sizes), *((size,) for size in sizes[1:])]
        total = sum(int(np.prod(shape)) for shape in self.shapes)
        self.values, self.gradient, self.first_moment, self.second_moment, self.mean = np.zeros(
            (5, total), "f4"
        )
        self.live, self.gradients, self.average = map(
            self._view, (self.values, self.gradient, self.mean)
        )
        for weight in self.live.weights:
            weight[:] = random.normal(size=weight.shape) / np.sqrt(len(weight))
        self.live.weights[-1][:] *= 0.1
        self.decay, self.steps = decay, 0

    def _view(self, flat: np.ndarray) -> Network:
        ends = np.cumsum([int(np.prod(shape)) for shape in self.shapes])
        parts = zip(np.split(flat, ends[:-1]), self.shapes, strict=True)
        views = tuple(part.reshape(shape) for part, shape in parts)
        return Network(views[: len(views) // 2], views[len(views) // 2 :])

    def step(
        self, batch: np.ndarray, loss_gradient: Callable[[np.ndarray], np.ndarray], rate: float
    ) -> None:
        """`loss_gradient` gives the loss's gradient with respect to the batch's scores."""
        *inputs, scores = self.live.activations(batch)
        back, ones = loss_gradient(scores), np.ones(len(batch), dtype=np.float32)
        for layer in reversed(range(len(inputs))):
            np.matmul(inputs[layer].T, back, out=self.gradients.weights[layer])
            np.matmul(ones, back, out=self.gradients.biases[layer])
            if layer:
                back = back.dot(self.live.weights[layer].T)
                back *= inputs[layer] > 0
        self.steps += 1
        # The small constants keep idle units' moments clear of slow subnormal numbers.
        self.first_moment += 0.1 * (self.gradient - self.first_moment + 1e-20)
        self.second_moment += 0.01 * (self.gradient**2 - self.second_moment + 1e-20)
        size = rate * (1 - 0.99**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        self.values *= 1 - rate * self.decay
        self.values -= size * self.first_moment / (np.sqrt(self.second_moment) + 1e-8)
        self.mean += max(0.01, 4 / (self.steps + 3)) * (self.values - self.mean)

    def snapshot(self) -> Network:
        return self._view(self.mean.copy())


def fit(problem: Problem) -> Fit:
    matrix, train, settings = np.ascontiguousarray(problem.matrix), problem.train, problem.settings
    objective, weight = train.objective, train.importance.astype(np.float32)
    labels, centre, spread = standardised(problem)
    outputs = objective.outputs(labels).astype(np.float32)
    epochs = settings["epochs"] or problem.found.get("epochs")
    held = None if epochs else train.holdout
    rows = np.arange(len(train)) if held is None else held.train
    size = settings["batch_size"] or int(np.clip(len(rows) // 40, 32, 512))
    batches = -(-len(rows) // size)
    random = np.random.default_rng(problem.seed)
    sizes = [matrix.shape[1], *np.atleast_1d(settings["hidden"]), objective.width]
    trainer = Trainer(sizes, settings["weight_decay"], random)
    if objective.is_classification:
        trainer.live.biases[-1][:] = objective.link(train.best_constant[None])[0]

    def loss_gradient(scores: np.ndarray) -> np.ndarray:
        return objective.gradient(scores, outputs[batch]) * weight[batch, None] / len(batch)

    def loss(scored: np.ndarray) -> float:
        scores = trainer.average.activations(matrix[scored])[-1]
        return objective.total_loss(scores, outputs[scored], weight[scored])

    best_loss, best_epoch, best = np.inf, 1, trainer.snapshot()
    for epoch in range(
        1, round(epochs or (max(settings["most_steps"] // batches, 3) if held else 100)) + 1
    ):
        for batch in np.array_split(random.permutation(rows), batches):
            trainer.step(matrix.take(batch, axis=0), loss_gradient, settings["learning_rate"])
        now = -epoch if held is None else loss(held.scored)
        if now < best_loss:
            best_loss, best_epoch, best = now, epoch, trainer.snapshot()
        if epoch - best_epoch >= EPOCHS_OF_PATIENCE + best_epoch // 5 or problem.clock.expired():
            break
    network = Network(best.weights, best.biases, centre, spread, objective.is_classification)
    predictor = with_log_link(best, train) if objective.log_link else network
    return Fit(predictor, {} if held is None else {"epochs": best_epoch})


ALGORITHM = Algorithm(
    fit, Features(numbers="pieces", categories="dummies+means"), DEFAULTS, log_link=True
)
