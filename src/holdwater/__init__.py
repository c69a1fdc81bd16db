"""Models for tables and time series, with a score that holds on unseen data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from holdwater.errors import HoldwaterError

if TYPE_CHECKING:
    from holdwater.api.audit import audit as audit
    from holdwater.api.compare import compare as compare
    from holdwater.api.estimators import Classifier as Classifier
    from holdwater.api.estimators import Regressor as Regressor
    from holdwater.api.fit import fit as fit
    from holdwater.api.forecast import forecast as forecast
    from holdwater.api.forecast import windows as windows
    from holdwater.api.load import load as load
    from holdwater.api.split import split as split
    from holdwater.findings import Finding as Finding
    from holdwater.learners.learner import Learner as Learner
    from holdwater.results.audit import Audit as Audit
    from holdwater.results.comparison import Comparison as Comparison
    from holdwater.results.evaluation import Evaluation as Evaluation
    from holdwater.results.forecast import Forecast as Forecast
    from holdwater.results.forecast import ForecastModel as ForecastModel
    from holdwater.results.forecast_evaluation import ForecastEvaluation as ForecastEvaluation
    from holdwater.results.model import Model as Model
    from holdwater.results.monitoring import Monitoring as Monitoring
    from holdwater.scoring.metrics import Metric as Metric
    from holdwater.summary import Score as Score

__version__ = "0.2.0"

# Imported on first use, so that `holdwater --help` does not wait for NumPy.
_HOMES = {
    "fit": "api.fit",
    "load": "api.load",
    "compare": "api.compare",
    "forecast": "api.forecast",
    "audit": "api.audit",
    "split": "api.split",
    "windows": "api.forecast",
    "Model": "results.model",
    "Evaluation": "results.evaluation",
    "Monitoring": "results.monitoring",
    "Comparison": "results.comparison",
    "Forecast": "results.forecast",
    "ForecastModel": "results.forecast",
    "ForecastEvaluation": "results.forecast_evaluation",
    "Audit": "results.audit",
    "Score": "summary",
    "Finding": "findings",
    "Learner": "learners.learner",
    "Metric": "scoring.metrics",
    "Classifier": "api.estimators",
    "Regressor": "api.estimators",
}
__all__ = list(_HOMES)
__all__ += ["HoldwaterError"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'holdwater' has no attribute {name!r}")
    return getattr(import_module(f"holdwater.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
