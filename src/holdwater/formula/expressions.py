"""The expressions that a formula may hold, as checked trees that are interpreted, never run."""

import ast
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError, did_you_mean

# ("column", name), ("constant", value), or (operation, arguments, keywords).
Tree = tuple[Any, ...]

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "I": lambda values: values,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "sin": np.sin,
    "cos": np.cos,
    "square": np.square,
    "power": lambda base, exponent: np.power(base, exponent),
}
OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mult": np.multiply,
    "Div": np.divide,
    "Pow": np.power,
    "Mod": np.mod,
    "USub": np.negative,
    "UAdd": np.positive,
}
COMPARISONS = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
}
# These make a whole factor, so nothing may be applied to their result.
BASES = ("poly", "bs", "cr", "cc", "scale", "center")
CATEGORY, OFFSET = "C", "offset"
SYNONYMS = {"factor": CATEGORY, "as.factor": CATEGORY}
CONSTANTS = {"TRUE": True, "FALSE": False, "np.pi": np.pi}
ALLOWED = (*FUNCTIONS, *BASES, CATEGORY, OFFSET, "factor", "Q")


def checked_tree(text: str, column: Callable[[str], str], known: Callable[[str], bool]) -> Tree:
    """`column` gives the table's own name for a name, or refuses it."""

    def visit(node: ast.AST, top: bool = False) -> Tree:
        match node:
            case ast.Constant(value=bool() | int() | float() | str() as value):
                return ("constant", value)
            case ast.Name() | ast.Attribute() if (name := _dotted(node)) in CONSTANTS:
                return ("column", column(name)) if known(name) else ("constant", CONSTANTS[name])
            case ast.Name(id=name):
                return ("column", column(name))
            case ast.BinOp(left, op, right) if type(op).__name__ in OPERATORS:
                return (type(op).__name__, (visit(left), visit(right)), {})
            case ast.UnaryOp(op, operand) if type(op).__name__ in OPERATORS:
                return (type(op).__name__, (visit(operand),), {})
            case ast.Compare(left, [op], [right]) if type(op).__name__ in COMPARISONS:
                return (type(op).__name__, (visit(left), visit(right)), {})
            case ast.Call():
                return call(node, top)
        raise HoldwaterError(f"A formula cannot hold {ast.unparse(node)!r}.")

    def call(node: ast.Call, top: bool) -> Tree:
        written = _dotted(node.func)
        name = SYNONYMS.get(written, written.removeprefix("np.").removeprefix("numpy."))
        if name not in ALLOWED:
            shown = written or ast.unparse(node.func)
            raise HoldwaterError(f"A formula cannot call {shown!r}. {did_you_mean(name, ALLOWED)}")
        if name == "Q" and len(node.args) == 1 and isinstance(node.args[0], ast.Constant):
            return ("column", column(str(node.args[0].value)))
        if name in FUNCTIONS and len(node.args) == 1 + (name == "power") and not node.keywords:
            return (name, tuple(map(visit, node.args)), {})
        if name == OFFSET and top and len(node.args) == 1 and not node.keywords:
            return (name, (visit(node.args[0]),), {})
        if name not in (*BASES, CATEGORY) or not node.args or not top:
            raise HoldwaterError(f"{ast.unparse(node)!r} is not a use of {name} that is supported.")
        settings = {str(each.arg): _setting(each.value) for each in node.keywords}
        extra = tuple(("constant", _setting(each)) for each in node.args[1:])
        return (name, (visit(node.args[0]), *extra), settings)

    try:
        return visit(ast.parse(text.strip(), mode="eval").body, top=True)
    except (SyntaxError, RecursionError, MemoryError):
        raise HoldwaterError(f"Cannot read {text[:80]!r} in the formula.") from None


def _dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute) and (owner := _dotted(node.value)):
        return f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _setting(node: ast.AST) -> Any:
    """A constant, a list of them, or the level in `Treatment(level)`."""
    match node:
        case ast.Constant(value=bool() | int() | float() | str() as value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(value=int() | float() as value)):
            return -value
        case ast.Name(id=name) if name in CONSTANTS:
            return CONSTANTS[name]
        case ast.List(items) | ast.Tuple(items) | ast.Call(ast.Name(id="c"), items, []):
            return tuple(map(_setting, items))
        case ast.Call(func, given, named) if _dotted(func) in ("Treatment", "contr.treatment"):
            levels = [*given, *(each.value for each in named)]
            return _setting(levels[0]) if levels else None
    raise HoldwaterError(f"A formula cannot hold {ast.unparse(node)!r} as a setting.")


def columns_of(tree: Tree) -> Iterator[str]:
    if tree[0] == "column":
        yield tree[1]
    elif tree[0] != "constant":
        for argument in tree[1]:
            yield from columns_of(argument)


def is_comparison(tree: Tree) -> bool:
    return is_comparison(tree[1][0]) if tree[0] == "I" else tree[0] in COMPARISONS


def evaluate(tree: Tree, frame: Any) -> Any:
    """A float array with NaN for missing, a Series of levels, or a constant."""
    if tree[0] == "constant":
        return tree[1] if isinstance(tree[1], str) else np.float64(min(tree[1], 1e308))
    if tree[0] == "column":
        return _column(frame[tree[1]])
    values = [evaluate(argument, frame) for argument in tree[1]]
    texts = [isinstance(value, str | pl.Series) for value in values]
    if tree[0] in COMPARISONS and all(texts):
        outcome = COMPARISONS[tree[0]](*values)
        return (
            outcome.cast(pl.Float64).to_numpy() if isinstance(outcome, pl.Series) else 1.0 * outcome
        )
    if any(texts) and tree[0] != "I":
        name = next(columns_of(tree), "a constant")
        raise HoldwaterError(f"The formula does arithmetic on text, in its use of {name!r}.")
    if tree[0] in COMPARISONS:
        return np.where(np.isnan(values[0] + values[1]), np.nan, COMPARISONS[tree[0]](*values))
    with np.errstate(all="ignore"):
        return (FUNCTIONS | OPERATORS)[tree[0]](*values)


def _column(column: Any) -> Any:
    if isinstance(column, np.ndarray) or column.dtype == pl.String:
        return column
    if column.dtype == pl.Datetime:
        return column.to_physical().cast(pl.Float64).to_numpy() / 86_400e6
    return column.to_numpy()


INVERSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "I": lambda values: values,
    "log": np.exp,
    "log2": np.exp2,
    "log10": lambda values: 10**values,
    "log1p": np.expm1,
    "sqrt": lambda values: np.maximum(values, 0) ** 2,
}
UNDONE = {"Add": np.subtract, "Sub": np.add, "Mult": np.divide, "Div": np.multiply}


def invert(tree: Tree, values: np.ndarray) -> np.ndarray:
    """From the scale of a formula's left side back to the target's own."""
    if tree[0] == "column":
        return values
    if tree[0] in INVERSES:
        with np.errstate(over="ignore"):
            return invert(tree[1][0], INVERSES[tree[0]](values))
    if tree[0] in UNDONE:
        inner, constant = tree[1]
        if inner[0] == "constant" and tree[0] in ("Add", "Mult"):
            inner, constant = constant, inner
        if constant[0] == "constant" and not isinstance(constant[1], str):
            return invert(inner, UNDONE[tree[0]](values, constant[1]))
    raise HoldwaterError(
        "The left side of a formula must be the target, its log or its square root, perhaps "
        "shifted or scaled by a constant, so that predictions can be put back on its scale."
    )
