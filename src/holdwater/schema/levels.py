"""Matching levels across files, and the labels of a class target."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError, did_you_mean
from holdwater.limits import MOST_CLASSES
from holdwater.schema.categories import (
    describe_category,
    differ_in_case,
    level_key,
    level_keys,
    parse_levels,
    truth,
)
from holdwater.schema.column import Column
from holdwater.schema.numbers import parse_numbers, plain_numbers, read_loosely
from holdwater.stored import Stored

__all__ = ["MISSING", "UNKNOWN", "Labels", "differ_in_case", "level_key", "level_keys"]

MISSING, UNKNOWN = -1, -2
Label = bool | int | float | str
_PLAIN = Column("the target", "category")


@dataclass(frozen=True)
class Labels(Stored):
    """The classes, sorted, as the user wrote them. A class's code is its position."""

    values: tuple[Label, ...]
    spelling: Column = _PLAIN
    # If the labels were typed as numbers: that column. A cell that is no number is then no label.
    as_numbers: Column | None = None

    def __post_init__(self) -> None:
        kinds = set(map(type, self.values))
        if (
            len(kinds) > 1
            or not kinds <= {bool, int, float, str}
            or len(set(self.values)) < len(self.values)
        ):
            raise HoldwaterError("Class labels must be distinct and of one type.")

    @classmethod
    def infer(cls, raw: pl.Series, column: Column | None = None) -> "Labels":
        """From the target as written. Its typed `column` brings the user's missing marks."""
        spelling = Column(raw.name, "category", column.na if column else ())
        if column is not None:
            spelling = replace(spelling, case_sensitive=column.case_sensitive)
        numbers, as_numbers = None, None
        # Times and bounds, such as 9:30 and >8, are labels as they stand.
        if column is not None and column.kind == "number" and not (column.clock or column.censored):
            numbers, as_numbers = parse_numbers(raw, column, plain_numbers(raw)).values, column
            raw = raw.filter(numbers.is_not_null())
        undecided = [raw.name] if column is None else []
        parsed = parse_levels([raw], [describe_category(raw, spelling)], undecided)[0]
        spelling, levels = parsed.column, parsed.values.drop_nulls().unique()
        if len(levels) > MOST_CLASSES:
            raise HoldwaterError(
                f"{raw.name!r} has {len(levels):,} classes; the limit is {MOST_CLASSES:,}. "
                "Merge the rare ones or, if it is a quantity, set task to 'regression'."
            )
        return cls(
            tuple(sorted(set(_as_written(levels, raw.dtype, numbers)))), spelling, as_numbers
        )

    def encode(self, raw: pl.Series, column: Column | None = None) -> np.ndarray:
        """Each cell's code: MISSING for an empty one and UNKNOWN for a label never seen."""
        spelling = self.spelling
        if column is not None:
            spelling = replace(spelling, na=(*spelling.na, *column.na))
        cells = parse_levels([raw], [spelling])[0].values
        distinct = cells.drop_nulls().unique()
        codes = pl.Series(self._codes(distinct), dtype=pl.Int64)
        if distinct.is_empty():
            return np.full(len(cells), MISSING, dtype=np.int64)
        if self.as_numbers is not None and (codes == UNKNOWN).any():
            is_stray = parse_numbers(distinct, self.as_numbers).values.is_null()
            codes = codes.set(is_stray & (codes == UNKNOWN), MISSING)
        return cells.replace_strict(distinct, codes, default=MISSING).to_numpy(writable=True)

    def _codes(self, levels: pl.Series) -> list[int]:
        own = pl.Series([str(value) for value in self.values], dtype=pl.String)
        exact = self.spelling.case_sensitive
        by_key = {key: code for code, key in enumerate(level_keys(own, exact).to_list())}
        codes = [by_key.get(key, UNKNOWN) for key in level_keys(levels, exact).to_list()]
        if UNKNOWN not in codes:
            return codes
        by_value = {value: code for code, value in enumerate(self.values)}
        return [
            by_value.get(number, UNKNOWN) if code == UNKNOWN and number is not None else code
            for code, number in zip(codes, read_loosely(levels), strict=True)
        ]

    def index(self, label: object) -> int:
        """The code of a label given in an option, however it is spelled."""
        code = int(self.encode(pl.Series([str(label)]))[0])
        if code < 0:
            hint = did_you_mean(label, map(str, self.values))
            raise HoldwaterError(f"{label!r} is not a class of {self.spelling.name!r}. {hint}")
        return code

    def decode(self, codes: np.ndarray) -> np.ndarray:
        # NumPy's own strings would drop a trailing NUL and pad every cell to the longest label.
        is_text = any(isinstance(value, str) for value in self.values)
        return np.array(self.values, dtype=object if is_text else None)[np.asarray(codes, int)]


def _as_written(levels: pl.Series, dtype: pl.DataType, numbers: pl.Series | None) -> list[Label]:
    if dtype == pl.Boolean:
        return [bool(truth(level)) for level in levels]
    if dtype.is_float():
        return levels.cast(pl.Float64).to_list()
    if (
        dtype.is_integer()
        or levels.cast(pl.Int64, strict=False).cast(pl.String).eq_missing(levels).all()
    ):
        return [int(level) for level in levels]
    if numbers is not None:
        found = numbers.drop_nulls().unique().to_list()
        is_whole = all(value.is_integer() for value in found)
        has_points = levels.str.contains(r"[.,]0+$").all()
        return [int(value) for value in found] if is_whole and not has_points else found
    if levels.str.contains(r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?$").all():
        floats = levels.cast(pl.Float64)
        if floats.n_unique() == len(levels):  # 1.1 and 1.10 are two sections, not one number
            return floats.to_list()
    return levels.to_list()
