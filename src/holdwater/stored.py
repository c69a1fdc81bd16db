"""The mark on values that a model file may hold."""

from dataclasses import MISSING, Field, dataclass, fields
from typing import Any, Self


class Stored:
    """Base of the frozen dataclasses that a model file may hold.

    Fields are None, bool, int, float, str, bytes, numeric NumPy arrays, other Stored values, and
    tuples or str-keyed dicts of these. A class's tag (persistence/tags.py) and fields are part of
    the file format. `__post_init__` runs on load too, so it is the place to validate a field.
    """

    @classmethod
    def upgraded(cls, stored: dict[str, Any], version: int) -> dict[str, Any]:
        """Today's fields, from those in a file of that format version.

        Override it to rename or convert a field. A new one with a default needs no upgrade.
        """
        return stored

    @classmethod
    def restored(cls, stored: dict[str, Any], version: int) -> Self:
        value, stored = object.__new__(cls), cls.upgraded(stored, version)
        for each in fields(cls):  # type: ignore[arg-type]
            object.__setattr__(value, each.name, _stored_or_default(each, stored))
        if hasattr(value, "__post_init__"):
            value.__post_init__()
        return value

    def anonymised(self) -> Self:
        """What a model file holds of it. Override it to leave out any single row's values."""
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Pickling leaves out cached properties, as a model file does."""
        return {each.name: getattr(self, each.name) for each in fields(self)}  # type: ignore[arg-type]


def _stored_or_default(field: Field[Any], stored: dict[str, Any]) -> Any:
    if field.name not in stored and field.default_factory is not MISSING:
        return field.default_factory()
    return stored[field.name] if field.default is MISSING else stored.get(field.name, field.default)


def renamed(stored: dict[str, Any], **new_names: str) -> dict[str, Any]:
    """For `upgraded`: the fields, with each old name replaced by its new one."""
    return {new_names.get(name, name): value for name, value in stored.items()}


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
