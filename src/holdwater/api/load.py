"""`load`."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from holdwater.errors import HoldwaterError
from holdwater.persistence import model_file
from holdwater.results.model import Model
from holdwater.tabular.fitted import Fitted


def load(path: str | PathLike[str], trusted: Sequence[Any] = ()) -> Any:
    """A saved table or forecast model. `trusted` names further types that it may hold."""
    value = model_file.load(path, trusted)
    if isinstance(value, Fitted):
        return Model(value)
    from holdwater.results.forecast import ForecastModel
    from holdwater.series.fitted import FittedForecast

    if not isinstance(value, FittedForecast):
        raise HoldwaterError(f"{Path(path).name} is not a Holdwater model.")
    return ForecastModel(value)
