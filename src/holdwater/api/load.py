"""`load`."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from holdwater.errors import HoldwaterError
from holdwater.options.reference import LOADING
from holdwater.options.signatures import takes
from holdwater.persistence import model_file
from holdwater.results.model import Model
from holdwater.tabular.fitted import Fitted


@takes(LOADING)
def load(path: str | PathLike[str], trusted: Sequence[str | type] = ()) -> Any:
    """The Model or ForecastModel that was saved at `path`."""
    value = model_file.load(path, trusted)
    if isinstance(value, Fitted):
        return Model(value)
    from holdwater.results.forecast import ForecastModel
    from holdwater.series.fitted import FittedForecast

    if not isinstance(value, FittedForecast):
        raise HoldwaterError(f"{Path(path).name} is not a Holdwater model.")
    return ForecastModel(value)
