"""The mark on values that a model file may hold."""


class Stored:
    """Base of the frozen dataclasses that a model file may hold.

    Fields are None, bool, int, float, str, bytes, numeric NumPy arrays, other Stored values, and
    tuples or str-keyed dicts of these. A class's module, name and fields are part of the file
    format. `__post_init__` runs on load too, so it is the place to validate a field.
    """
