"""Metrics by name, and what each asks of a task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from holdwater.errors import HoldwaterError, did_you_mean
from holdwater.scoring import metric_functions
from holdwater.scoring.metric_functions import TWEEDIE_POWER, Weighted

UNIT_RANGE = (0.0, 1.0)
ANY_RANGE = (-np.inf, np.inf)
USUAL_QUANTILES = (0.1, 0.5, 0.9)
DEVIANCE_POWERS = {"poisson": 1.0, "tweedie": TWEEDIE_POWER, "gamma": 2.0}
NEEDS = ("values", "probabilities", "labels")


@dataclass(frozen=True)
class Metric:
    """A user's own metric, called as scikit-learn's are: `function(truth, predicted)`.

    `needs` is "values", "probabilities" or "labels"; by default values for regression and labels
    otherwise. Classes arrive as integer codes: 1 for the positive class of two, else positions
    in `classes_`. With row weights the function also gets `sample_weight=`.
    """

    function: Callable[..., float]
    greater_is_better: bool = False
    needs: str | None = None

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise HoldwaterError(f"hw.Metric takes a function, not {self.function!r}.")
        if self.needs is not None and self.needs not in NEEDS:
            raise HoldwaterError(
                f"A metric cannot need {self.needs!r}. {did_you_mean(self.needs, NEEDS)}"
            )


@dataclass(frozen=True)
class Scorer:
    """A metric, ready for one task."""

    name: str
    formula: Callable[[np.ndarray, np.ndarray], Weighted]
    needs: str
    greater_is_better: bool = False
    bounds: tuple[float, float] = (0.0, np.inf)
    # What learners minimise for it: a key of objective.LOSSES.
    loss: str = "squared"
    # The quantiles that it scores, if it is the pinball loss.
    levels: tuple[float, ...] = ()

    @property
    def sign(self) -> int:
        """Multiplying by this makes higher better."""
        return 1 if self.greater_is_better else -1

    @property
    def ranks(self) -> bool:
        """If so, the baseline's small changes from fold to fold must not be read as a ranking."""
        return self.formula in (metric_functions.auc, metric_functions.average_precision)

    def shortfall(self, value: float) -> float:
        """How far a score is from perfect; NaN if a user's metric does not say what that is."""
        best = self.bounds[self.greater_is_better]
        return abs(value - best) if np.isfinite(best) else np.nan

    def weighted(self, truth: np.ndarray, predicted: np.ndarray) -> Weighted:
        """`predicted` is a matrix of values or probabilities, or a vector of decided labels.

        For the pinball loss, a column for each quantile may follow the values.
        """
        if self.levels and predicted.size > len(truth):
            return self.formula(truth, predicted[:, 1:])
        if self.needs == "values":
            return self.formula(truth, predicted.reshape(len(truth)))
        if self.needs == "labels" and predicted.ndim == 2:
            return self.formula(truth, likeliest(predicted))
        return self.formula(truth, predicted)

    def __call__(
        self, truth: np.ndarray, predicted: np.ndarray, weight: np.ndarray | None = None
    ) -> float:
        return self.weighted(truth, predicted)(np.ones(len(truth)) if weight is None else weight)


def likeliest(probabilities: np.ndarray) -> np.ndarray:
    if probabilities.shape[1] == 1:
        return (probabilities[:, 0] >= 0.5).astype(np.intp)
    return probabilities.argmax(axis=1)


def at_levels(scorer: Scorer, levels: Sequence[float]) -> Scorer:
    """The pinball loss at these quantiles. With none, or another metric, nothing changes."""
    if scorer.name != "pinball" or not levels:
        return scorer
    formula = partial(metric_functions.pinball, levels=tuple(levels))
    return replace(scorer, formula=formula, levels=tuple(levels))


SCORERS = {
    scorer.name: scorer
    for scorer in (
        Scorer("rmse", metric_functions.rmse, "values"),
        Scorer("rmsle", metric_functions.rmsle, "values", loss="log"),
        Scorer("mae", metric_functions.mae, "values", loss="absolute"),
        Scorer("mape", metric_functions.mape, "values", loss="relative"),
        Scorer("r2", metric_functions.r2, "values", True, (-np.inf, 1.0)),
        *(
            Scorer(name, partial(metric_functions.deviance, power=power), "values", loss=name)
            for name, power in DEVIANCE_POWERS.items()
        ),
        at_levels(Scorer("pinball", metric_functions.mae, "values"), USUAL_QUANTILES),
        Scorer("auc", metric_functions.auc, "probabilities", True, UNIT_RANGE),
        Scorer(
            "average_precision",
            metric_functions.average_precision,
            "probabilities",
            True,
            UNIT_RANGE,
        ),
        Scorer("logloss", metric_functions.log_loss, "probabilities"),
        Scorer("brier", metric_functions.brier, "probabilities"),
        Scorer("accuracy", metric_functions.accuracy, "labels", True, UNIT_RANGE),
        Scorer("balanced_accuracy", metric_functions.balanced_accuracy, "labels", True, UNIT_RANGE),
        Scorer("f1", metric_functions.f1, "labels", True, UNIT_RANGE),
        Scorer("mcc", metric_functions.mcc, "labels", True, (-1.0, 1.0)),
    )
}
USUAL = {"regression": "rmse", "binary": "auc", "multiclass": "logloss"}


def named_scorer(name: object) -> Scorer:
    key = str(name).strip().lower()
    key = "rmse" if key == "prmse" else key
    if key not in SCORERS:
        raise HoldwaterError(f"No metric {name!r}. {did_you_mean(name, SCORERS)}")
    return SCORERS[key]


def scorer_for(metric: str | Metric | None, task: str, weighted: bool = False) -> Scorer:
    if isinstance(metric, Metric):
        scorer = _own_scorer(metric, task, weighted)
    elif callable(metric):
        raise HoldwaterError("Wrap the metric: hw.Metric(function, greater_is_better=, needs=).")
    else:
        scorer = named_scorer(metric or USUAL[task])
    if (scorer.needs == "values") != (task == "regression"):
        raise HoldwaterError(
            f"The metric {scorer.name!r} does not fit a {task} task. "
            f"Use {USUAL[task]!r}, or set task if it was inferred wrongly."
        )
    if scorer.formula is metric_functions.f1 and task == "multiclass":
        return replace(scorer, formula=metric_functions.macro_f1)
    return scorer


def _own_scorer(metric: Metric, task: str, weighted: bool) -> Scorer:
    name = getattr(metric.function, "__name__", "custom")
    needs = metric.needs or ("values" if task == "regression" else "labels")

    def formula(truth: np.ndarray, predicted: np.ndarray) -> Weighted:
        shown = predicted[:, 0] if predicted.shape[1:] == (1,) else predicted

        def at(weight: np.ndarray) -> float:
            kept = weight > 0
            extra = {"sample_weight": weight[kept]} if weighted else {}
            try:
                return float(metric.function(truth[kept], shown[kept], **extra))
            except Exception as error:
                raise HoldwaterError(f"The metric {name!r} failed: {error}") from error

        return at

    # A saved model keeps the name alone, which must not be mistaken for a built-in metric's.
    name = f"own_{name}" if name in SCORERS else name
    return Scorer(name, formula, needs, metric.greater_is_better, ANY_RANGE)
