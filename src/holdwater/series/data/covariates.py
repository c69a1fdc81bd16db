"""The other columns of a table of series, as numbers."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from holdwater.schema.levels import differ_in_case, level_keys
from holdwater.stored import Stored

ROLES = ("future", "past", "static")
MOST_LEVELS = {"future": 12, "past": 12, "static": 50}


@dataclass(frozen=True)
class Covariate(Stored):
    """A number, or a category as an indicator for each of its commonest levels."""

    name: str
    role: str
    levels: tuple[str, ...] | None = None
    case_sensitive: bool = False

    @classmethod
    def learn(cls, cells: pl.Series, role: str) -> "Covariate":
        if cells.dtype != pl.String:
            return cls(cells.name, role)
        cased = differ_in_case(cells.drop_nulls().unique())
        counts = _keys(cells, cased).drop_nulls().alias("level").value_counts()
        levels = counts.sort("count", "level", descending=[True, False])["level"]
        # Of two levels, one says it all.
        kept = levels[1:] if len(levels) == 2 and not cells.null_count() else levels
        return cls(cells.name, role, tuple(sorted(kept[: MOST_LEVELS[role]])), cased)

    @property
    def terms(self) -> list[str]:
        if self.levels is None:
            return [self.name]
        return [f"{self.name}={level}" for level in self.levels]

    def encoded(self, cells: pl.Series) -> np.ndarray:
        """An empty number is NaN. An empty category, as where there is no holiday, is no level."""
        if self.levels is None:
            numbers = cells.to_numpy()
            return np.where(np.abs(numbers) < 1e30, numbers, np.nan).astype(np.float32)[:, None]
        keys = _keys(cells, self.case_sensitive)
        codes = keys.cast(pl.Enum(self.levels), strict=False).to_physical()
        return (codes.to_numpy()[:, None] == np.arange(len(self.levels))).astype(np.float32)


def _keys(cells: pl.Series, case_sensitive: bool) -> pl.Series:
    distinct = cells.drop_nulls().unique()
    keys = level_keys(distinct, case_sensitive)
    return cells.replace_strict(distinct, keys, default=None, return_dtype=pl.String)


def encode(covariates: tuple[Covariate, ...], role: str, frame: pl.DataFrame) -> np.ndarray:
    columns = [each.encoded(frame[each.name]) for each in covariates if each.role == role]
    return np.hstack([np.empty((frame.height, 0), np.float32), *columns])


def terms_by_role(covariates: tuple[Covariate, ...]) -> dict[str, list[str]]:
    return {
        role: [term for each in covariates if each.role == role for term in each.terms]
        for role in ROLES
    }
