"""`load`."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from holdwater.api.fitted import Fitted
from holdwater.api.model import Model
from holdwater.errors import HoldwaterError
from holdwater.modelfile import file


def load(path: str | PathLike[str], trusted: Sequence[Any] = ()) -> Any:
    """A saved table or forecast model. `trusted` names further types that it may hold."""
    value = file.load(path, trusted)
    if isinstance(value, Fitted):
        return Model(value)
    if not hasattr(value, "opened"):
        raise HoldwaterError(f"{Path(path).name} is not a Holdwater model.")
    return value.opened()
