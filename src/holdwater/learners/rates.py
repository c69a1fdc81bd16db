"""Counts and amounts: learning them per unit of exposure, and keeping predictions in range."""

from dataclasses import replace

import numpy as np

from holdwater.features.training import Training
from holdwater.learners.contract import Algorithm

# Of the mean. A prediction of exactly 0 would have an infinite deviance.
LEAST_SHARE = 1e-3


def per_unit(train: Training) -> Training:
    """The target as a rate. A row of twice the exposure holds twice the evidence of it."""
    if (exposure := train.inputs.exposure) is None:
        return train
    weight = exposure if train.weight is None else exposure * train.weight
    inputs = replace(train.inputs, exposure=None)
    return train.once(
        "per unit",
        lambda: replace(train, inputs=inputs, target=train.target / exposure, weight=weight),
    )


def least_prediction(train: Training, algorithm: Algorithm) -> float:
    """A target that was never negative is not predicted so, except by a literal formula."""
    y = train.y
    if algorithm.partial or train.objective.is_classification or y.min() < 0:
        return -np.inf
    plain = train.objective.log_link and not algorithm.log_link
    return LEAST_SHARE * float(y.mean()) if plain else 0.0


def balance(train: Training, predicted: np.ndarray) -> float:
    """What makes predictions add up to the target's total.

    Only Poisson deviance, minimised to the end, does that by itself. The others fall short.
    """
    return float(train.importance @ train.y / (train.importance @ predicted[:, 0]))
