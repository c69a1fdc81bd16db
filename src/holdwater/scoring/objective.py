"""What is learned: the shape of predictions, their link, their loss and the targets allowed.

Learners and the blend ask the Objective, so a new loss is one entry in LOSSES.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from holdwater.scoring.links import cross_entropy, exponential, to_probabilities, to_scores
from holdwater.scoring.metric_functions import TWEEDIE_POWER, true_class_probability, unit_deviance
from holdwater.stored import Stored

# A function of the target and of each row's `Objective.outcome`.
RowFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Loss:
    of_rows: RowFunction
    # With respect to the score, up to a constant factor, from the prediction's error or,
    # with a log link, from the prediction.
    gradient: RowFunction
    # Each boosting library's own name for it.
    native: Mapping[str, str]
    # The quantile of the target that minimises it; None for the mean.
    quantile: float | None = None
    # Learners fit log(1 + target).
    log_target: bool = False
    # A row counts in inverse proportion to its target.
    relative: bool = False
    # The prediction is a positive mean, and a learner's parts add up to its log.
    log_link: bool = False


SQUARED = Loss(
    lambda y, error: np.square(error),
    lambda y, error: error,
    {"lightgbm": "l2", "xgboost": "reg:squarederror", "catboost": "RMSE"},
)
ABSOLUTE = Loss(
    lambda y, error: np.abs(error),
    lambda y, error: np.sign(error),
    {"lightgbm": "l1", "xgboost": "reg:absoluteerror", "catboost": "MAE"},
    quantile=0.5,
)
BINARY_LOG_LOSS = Loss(
    lambda y, probability: -np.log(np.maximum(probability, 1e-15)),
    lambda y, error: error,
    {"lightgbm": "binary", "xgboost": "binary:logistic", "catboost": "MultiClass"},
)
LOG_LOSS = replace(
    BINARY_LOG_LOSS,
    native={"lightgbm": "multiclass", "xgboost": "multi:softprob", "catboost": "MultiClass"},
)


def _deviance(power: float, **native: str) -> Loss:
    return Loss(
        partial(unit_deviance, power=power),
        lambda y, mean: (mean - y) * mean ** (1 - power),
        native,
        log_link=True,
    )


def _pinball(level: float) -> Loss:
    return Loss(
        lambda y, error: error * ((error > 0) - level),
        lambda y, error: (error > 0) - level,
        {"lightgbm": "quantile"},
        quantile=level,
    )


LOSSES = {
    "squared": SQUARED,
    "absolute": ABSOLUTE,
    "log": replace(SQUARED, log_target=True),
    "relative": replace(ABSOLUTE, relative=True),
    "poisson": _deviance(1, lightgbm="poisson", xgboost="count:poisson", catboost="Poisson"),
    # The power is the one that LightGBM and XGBoost take by default.
    "tweedie": _deviance(
        TWEEDIE_POWER,
        lightgbm="tweedie",
        xgboost="reg:tweedie",
        catboost=f"Tweedie:variance_power={TWEEDIE_POWER}",
    ),
    # CatBoost has no gamma loss, and its Tweedie power must be under 2.
    "gamma": _deviance(
        2, lightgbm="gamma", xgboost="reg:gamma", catboost="Tweedie:variance_power=1.99"
    ),
}


@dataclass(frozen=True)
class Objective(Stored):
    """Predictions have one column, or one per class if there are over two.

    A number has three scales: the user's (natural), the one on which learners fit and blends
    average (working), and the one on which a learner's parts add up (scores).
    """

    classes: int = 0
    # A key of LOSSES, or "quantile" for the one at `level`. Classes are learned by log loss.
    loss: str = "squared"
    level: float = 0.5

    @property
    def is_classification(self) -> bool:
        return self.classes > 0

    @property
    def is_binary(self) -> bool:
        return self.classes == 2

    @property
    def is_multiclass(self) -> bool:
        return self.classes > 2

    @property
    def width(self) -> int:
        return self.classes if self.is_multiclass else 1

    @property
    def definition(self) -> Loss:
        if self.is_classification:
            return BINARY_LOG_LOSS if self.is_binary else LOG_LOSS
        return _pinball(self.level) if self.loss == "quantile" else LOSSES[self.loss]

    @property
    def is_least_squares(self) -> bool:
        """Whether the loss is squared error on the working scale, which has closed forms."""
        return self.definition.of_rows is SQUARED.of_rows

    @property
    def log_link(self) -> bool:
        return self.definition.log_link

    def on_working_scale(self) -> "Objective":
        """For a target that `working` has transformed, with weights that `row_weights` gave."""
        return replace(
            self, loss={"log": "squared", "relative": "absolute"}.get(self.loss, self.loss)
        )

    def working(self, target: np.ndarray) -> np.ndarray:
        return np.log1p(target) if self.definition.log_target else target

    def natural(self, values: np.ndarray) -> np.ndarray:
        return np.expm1(np.clip(values, 0, 700)) if self.definition.log_target else values

    def link(self, predicted: np.ndarray) -> np.ndarray:
        if self.log_link:
            return np.log(predicted)
        return to_scores(predicted) if self.is_classification else predicted

    def inverse_link(self, scores: np.ndarray) -> np.ndarray:
        if self.log_link:
            return exponential(scores)
        return to_probabilities(scores) if self.is_classification else scores

    def outputs(self, y: np.ndarray) -> np.ndarray:
        """The target shaped like predictions: a column, or one indicator per class."""
        if self.is_multiclass:
            return np.eye(self.classes, dtype=np.float32)[y]
        return y[:, None].astype(float, copy=False)

    def standardised(self, y: np.ndarray) -> tuple[np.ndarray, float, float]:
        """Labels that float32 can hold, and the centre and spread that restore them."""
        if self.is_classification:
            return y, 0.0, 1.0
        centre, spread = float(y.mean()), float(y.std()) or 1.0
        if self.log_link:
            centre, spread = 0.0, abs(centre) or 1.0
        return (y - centre) / spread, centre, spread

    def row_weights(self, target: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        """What each row counts for in the loss."""
        weight = np.ones(len(target)) if weight is None else weight
        return weight / np.abs(target) if self.definition.relative else weight

    def outcome(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """One number per row that averages as predictions do, and that decides the row's loss.

        That is the true class's probability, the prediction under a log link, or else the error.
        """
        if self.is_classification:
            return true_class_probability(y, predicted)
        return predicted[:, 0] if self.log_link else predicted[:, 0] - y

    def total_loss(self, scores: np.ndarray, outputs: np.ndarray, weight: np.ndarray) -> float:
        if self.is_classification:
            return cross_entropy(scores, outputs, weight)
        y = outputs[:, 0]
        return float(
            weight @ self.definition.of_rows(y, self.outcome(y, self.inverse_link(scores)))
        )

    def gradient(self, scores: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        predicted = self.inverse_link(scores)
        return self.definition.gradient(
            outputs, predicted if self.log_link else predicted - outputs
        )

    def best_constant(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """The one prediction, on the working scale, with the least loss."""
        if (quantile := self.definition.quantile) is not None:
            return np.quantile(y, [quantile], weights=weight, method="inverted_cdf")
        mean = np.average(self.outputs(y), axis=0, weights=weight)
        if not self.is_classification:
            return mean
        # Half a row of every class, so that one unseen in training is not called impossible.
        return (mean * len(y) + 0.5) / (len(y) + 0.5 * self.classes)
