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


def capped(train: Training, share: float) -> tuple[Training, float]:
    """The amounts cut off at that quantile of those above 0, and what restores the total.

    Which rows have an amount can often be learned, while a few huge ones are mostly luck.
    """

    def cut() -> tuple[Training, float]:
        amounts = train.target[train.target > 0]
        if not len(amounts):
            return train, 1.0
        limited = replace(train, target=np.minimum(train.target, np.quantile(amounts, share)))
        return limited, float(train.importance @ train.target / (train.importance @ limited.target))

    return train.once(("capped", share), cut)


def least_prediction(train: Training, algorithm: Algorithm) -> float:
    """A target that was never negative is not predicted so, except by a literal formula."""
    y = train.y
    if algorithm.partial or train.objective.is_classification or y.min() < 0:
        return -np.inf
    plain = train.objective.log_link and not algorithm.log_link
    return LEAST_SHARE * float(y.mean()) if plain else 0.0


def balance(whole: Training, sample: Training, predicted: np.ndarray) -> float:
    """What makes predictions add up to the target's total, from those of a sample of the rows.

    Only Poisson deviance, minimised to the end, does that by itself. The others fall short.
    """
    return float(whole.best_constant[0] / np.average(predicted[:, 0], weights=sample.importance))
