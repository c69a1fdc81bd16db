"""A formula's design matrix, with the levels and knots that its training rows gave it."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import reduce
from itertools import product
from math import prod
from typing import Any

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError, did_you_mean
from holdwater.formula.expressions import BASES, CATEGORY, Tree, evaluate, is_comparison
from holdwater.formula.parsing import Formula
from holdwater.limits import MOST_FORMULA_COLUMNS
from holdwater.stored import Stored

MOST_CELLS = 500_000_000
MOST_BASIS_COLUMNS = 200


@dataclass(frozen=True, eq=False)
class Coding(Stored):
    """One factor's columns: a label for each, and a category's levels or a basis's state."""

    labels: tuple[str, ...] = ("",)
    levels: tuple[Any, ...] | None = None
    reference: int = 0
    state: dict[str, Any] | None = None

    def kept(self, reduced: bool) -> list[int]:
        dropped = self.reference if reduced and self.levels is not None else None
        return [at for at in range(len(self.labels)) if at != dropped]

    def names(self, factor: str, reduced: bool) -> list[str]:
        if self.labels == ("",):
            return [factor]
        mark = "T." if reduced and self.levels is not None else ""
        return [f"{factor}[{mark}{self.labels[at]}]" for at in self.kept(reduced)]

    def codes(self, values: Any) -> np.ndarray:
        """Each row's level, or -1 for one that is missing or was not seen."""
        series, levels = pl.Series(values), self.levels or ()
        return (
            series.replace_strict(levels, range(len(levels)), default=-1).fill_null(-1).to_numpy()
        )


def arguments(formula: Formula, frame: pl.DataFrame) -> dict[str, Any]:
    """The values of each factor, before any basis or coding, and of offsets and effects."""
    absorbed = {name: ("column", name) for effect in formula.absorbed for name in effect}
    return {
        name: evaluate(tree[1][0] if tree[0] in (*BASES, CATEGORY) else tree, frame)
        for name, tree in (formula.factors | formula.offsets | absorbed).items()
    }


def complete_rows(values: Mapping[str, Any], rows: int) -> np.ndarray:
    known = (
        v.is_not_null().to_numpy() if isinstance(v, pl.Series) else np.isfinite(v)
        for v in values.values()
    )
    return reduce(np.logical_and, known, np.ones(rows, dtype=bool))


@dataclass(frozen=True, eq=False)
class ModelMatrix(Stored):
    formula: Formula
    codings: dict[str, Coding]

    @classmethod
    def learn(cls, formula: Formula, values: Mapping[str, Any], rows: np.ndarray) -> "ModelMatrix":
        """`rows` masks the complete rows: only they place knots and give levels."""
        codings = {
            name: _learn_coding(name, tree, _masked(values[name], rows))
            for name, tree in formula.factors.items()
        }
        width = sum(
            prod(len(codings[name].kept(reduced)) for name, reduced in factors)
            for factors in formula.products
        )
        if width > MOST_FORMULA_COLUMNS or width * len(rows) > MOST_CELLS:
            raise HoldwaterError(
                f"The formula expands to {width:,} columns by {len(rows):,} rows; the limits are "
                f"{MOST_FORMULA_COLUMNS:,} columns and {MOST_CELLS:,} cells."
            )
        return cls(formula, codings)

    @property
    def names(self) -> list[str]:
        return [
            ":".join(reversed(parts)) or "Intercept"
            for factors in self.formula.products
            for parts in product(*(self.codings[n].names(n, r) for n, r in reversed(factors)))
        ]

    @property
    def references(self) -> dict[str, str]:
        reduced = {name for factors in self.formula.products for name, cut in factors if cut}
        return {
            name: coding.labels[coding.reference]
            for name, coding in self.codings.items()
            if coding.levels is not None and name in reduced
        }

    def matrix(self, values: Mapping[str, Any], rows: int) -> tuple[np.ndarray, np.ndarray]:
        """The columns, and a mask of the rows for which they mean anything."""
        usable, blocks = complete_rows(values, rows), {}
        for name, coding in self.codings.items():
            if coding.levels is not None:
                codes = coding.codes(values[name])
                usable &= codes >= 0
                blocks[name] = codes == np.arange(len(coding.levels))[:, None]
            elif coding.state is not None:
                filled = np.nan_to_num(values[name], posinf=0, neginf=0)
                blocks[name] = _basis(self.formula.factors[name], filled, deepcopy(coding.state))[1]
            else:
                blocks[name] = values[name][None]
        columns, at = np.empty((len(self.names), rows)), 0
        for factors in self.formula.products:
            parts = ([blocks[n][k] for k in self.codings[n].kept(r)] for n, r in reversed(factors))
            for chosen in product(*parts):
                with np.errstate(all="ignore"):
                    columns[at] = reduce(np.multiply, chosen) if chosen else 1
                at += 1
        return columns.T, usable


def _masked(values: Any, rows: np.ndarray) -> Any:
    return values.filter(pl.Series(rows)) if isinstance(values, pl.Series) else values[rows]


def _learn_coding(name: str, tree: Tree, values: Any) -> Coding:
    if tree[0] in BASES:
        state: dict[str, Any] = {}
        if isinstance(values, pl.Series):
            raise HoldwaterError(f"{name} needs numbers, not categories.")
        return Coding(_basis(tree, values, state)[0], state=_storable(state))
    if tree[0] != CATEGORY and not isinstance(values, pl.Series):
        return Coding()
    levels = tuple(pl.Series(values).unique().sort())
    labels = tuple(level if isinstance(level, str) else f"{level:.15g}" for level in levels)
    if tree[0] == CATEGORY and is_comparison(tree[1][0]):
        levels, labels = (0.0, 1.0), ("False", "True")
    asked = (
        [each[1] for each in tree[1][1:]] + list(tree[2].values()) if tree[0] == CATEGORY else []
    )
    if not asked or asked[0] is None:
        return Coding(labels, levels)
    if asked[0] not in levels or len(asked) > 1:
        raise HoldwaterError(f"{name} has no level {asked[0]!r}. {did_you_mean(asked[0], labels)}")
    return Coding(labels, levels, levels.index(asked[0]))


def _storable(state: Mapping[str, Any]) -> dict[str, Any]:
    """A polynomial's state has dicts keyed 0, 1, 2..., which tuples index alike."""
    return {
        key: tuple(value[at] for at in range(len(value))) if isinstance(value, dict) else value
        for key, value in state.items()
    }


def _basis(
    tree: Tree, values: np.ndarray, state: dict[str, Any]
) -> tuple[tuple[str, ...], np.ndarray]:
    """A basis's labels, and its columns as rows. It fills an empty `state` and obeys a full one."""
    from formulaic.transforms import TRANSFORMS

    given, named = [each[1] for each in tree[1][1:]], dict(tree[2])
    sizes = [*given, named.get("df"), named.get("degree")]
    if any(isinstance(size, int | float) and size > MOST_BASIS_COLUMNS for size in sizes):
        raise HoldwaterError(f"{tree[0]} may have at most {MOST_BASIS_COLUMNS} columns.")
    if tree[0] in ("bs", "cr", "cc"):
        # As in R: a row beyond the training range still gets a prediction.
        named.setdefault("extrapolation", "extend")
    try:
        with np.errstate(all="ignore"):
            made = TRANSFORMS[tree[0]](values, *given, **named, _state=state)
    except Exception as error:
        raise HoldwaterError(f"{tree[0]} failed in the formula: {error}") from error
    made, meta = getattr(made, "__wrapped__", made), getattr(made, "__formulaic_metadata__", None)
    if isinstance(made, dict):
        return tuple(map(str, made)), np.array([np.asarray(each) for each in made.values()])
    if made.ndim == 1:
        return ("",), made[None]
    labels = (meta and meta.column_names) or range(1, made.shape[1] + 1)
    return tuple(map(str, labels)), made.T
