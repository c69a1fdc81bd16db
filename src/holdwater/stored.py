"""The mark on values that a model file may hold."""

from dataclasses import dataclass, fields
from typing import Any


class Stored:
    """Base of the frozen dataclasses that a model file may hold.

    Fields are None, bool, int, float, str, bytes, numeric NumPy arrays, other Stored values, and
    tuples or str-keyed dicts of these. A class's module, name and fields are part of the file
    format. `__post_init__` runs on load too, so it is the place to validate a field.
    """

    def __getstate__(self) -> dict[str, Any]:
        """Pickling leaves out cached properties, as a model file does."""
        return {each.name: getattr(self, each.name) for each in fields(self)}  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Foreign:
    """A user's own estimator. A model file holds it in the skops format."""

    value: Any

    @property
    def name(self) -> str:
        last = self.value.steps[-1][1] if hasattr(self.value, "steps") else self.value
        return type(last).__name__

    def __repr__(self) -> str:
        return repr(self.value)
