"""From a formula's text to its checked factors and the products that make up its columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from keyword import iskeyword
from math import comb
from typing import Any

import numpy as np

from holdwater.errors import HoldwaterError
from holdwater.formula.expressions import (
    CATEGORY,
    OFFSET,
    Tree,
    checked_tree,
    columns_of,
    invert,
    is_comparison,
)
from holdwater.io.column_names import find_column, match_columns
from holdwater.limits import MOST_FORMULA_COLUMNS
from holdwater.stored import Stored

MOST_CHARACTERS = 20_000
MOST_TERMS = 1_000
# formulaic expands a power by brute force.
MOST_EXPANSION_STEPS = 100_000
QUOTED = re.compile(r"""`([^`]*)`|('[^']*'|"[^"]*")|(\w[\w.]*)|\^""")
BAR = re.compile(r"""'[^']*'|"[^"]*"|(\|)""")
ALIAS = re.compile(r"_quoted(\d+)_")


@dataclass(frozen=True, eq=False)
class Formula(Stored):
    text: str
    response: Tree
    factors: dict[str, Tree]
    # Each is a product of factors, and says of each whether its reference level is left out.
    # The empty product is the intercept.
    products: tuple[tuple[tuple[str, bool], ...], ...]
    # Terms whose coefficient is 1, by name.
    offsets: dict[str, Tree] = field(default_factory=dict)
    # The effects after `|`: each is a column, or several that are crossed.
    absorbed: tuple[tuple[str, ...], ...] = ()

    def __repr__(self) -> str:
        return repr(tuple(vars(self).values()))

    @property
    def target(self) -> str:
        return next(columns_of(self.response))

    @property
    def columns(self) -> list[str]:
        trees = (*self.factors.values(), *self.offsets.values())
        named = [name for tree in trees for name in columns_of(tree)]
        return list(dict.fromkeys([*named, *(name for each in self.absorbed for name in each)]))

    def effect_columns(self, kinds: Mapping[str, str]) -> list[str]:
        """The columns whose every level gets an estimate, so that a new level has none."""
        trees = (tree for tree in self.factors.values() if is_category(tree, kinds))
        bare = (tree[1][0] if tree[0] in (CATEGORY, "I") else tree for tree in trees)
        named = [tree[1] for tree in bare if tree[0] == "column"]
        return list(dict.fromkeys([*named, *(name for each in self.absorbed for name in each)]))


class Reader:
    """Hides backquoted names from the parser, and reads `^` as a power, as R users mean it."""

    def __init__(self, text: str, names: Sequence[str]) -> None:
        if len(text) > MOST_CHARACTERS:
            raise HoldwaterError(f"A formula may have at most {MOST_CHARACTERS:,} characters.")
        self.names = names
        self.quoted: list[str] = []
        left, tilde, right = QUOTED.sub(self._replace, text).partition("~")
        bar = next((each.start() for each in BAR.finditer(right) if each[1]), len(right))
        self.left, self.right, self.effects = left.strip(), right[:bar].strip(), right[bar:]
        if not (self.left and tilde and self.right) or "~" in right:
            raise HoldwaterError(f"Write a formula as 'target ~ a + b', not {text!r}.")

    def _replace(self, match: re.Match[str]) -> str:
        # R allows names, such as Sepal.Length or class, that Python's parser does not.
        awkward = match[3] and ("." in match[3] or iskeyword(match[3])) and match[3][0].isalpha()
        if match[1] is None and not (awkward and self.knows(match[3])):
            return match[2] or match[3] or "**"
        self.quoted.append(match[3] or match[1])
        return f"_quoted{len(self.quoted) - 1}_"

    def spelt(self, text: str, quote: str = "") -> str:
        def name(match: re.Match[str]) -> str:
            at = int(match[1])
            return f"{quote}{self.quoted[at]}{quote}" if at < len(self.quoted) else match[0]

        return ALIAS.sub(name, text)

    def column(self, name: str) -> str:
        return find_column(self.spelt(name), self.names, "the table")

    def knows(self, name: str) -> bool:
        return bool(name) and bool(match_columns([self.spelt(name)], self.names, "the table"))

    def tree(self, text: str) -> Tree:
        if self.knows(text):
            return ("column", self.column(text))
        if re.fullmatch(r"\w[\w.]*", text):
            self.column(text)
        return checked_tree(text, self.column, self.knows)

    def response(self) -> Tree:
        tree = self.tree(self.left)
        invert(tree, np.ones(1))
        return tree

    def absorbed(self) -> tuple[tuple[str, ...], ...]:
        terms = self.effects[1:].split("+") if self.effects else []
        effects = (tuple(dict.fromkeys(map(self._effect, re.split(r":|\*\*", t)))) for t in terms)
        return tuple(dict.fromkeys(effects))

    def _effect(self, text: str) -> str:
        name = re.fullmatch(r"(?:C|factor|as\.factor)\(([\w.]+)\)|(\w[\w.]*)", text.strip())
        if name is None:
            raise HoldwaterError(
                "After | come the columns whose effects are absorbed, as in "
                "'y ~ x | state + year' or 'y ~ x | state:year'. Random effects and instruments "
                "are not supported."
            )
        return self.column(name[1] or name[2])


def target_of(text: str, names: Sequence[str]) -> str:
    return next(columns_of(Reader(text, names).response()))


def parse_formula(text: str, kinds: Mapping[str, str], rest: Sequence[str]) -> Formula:
    """`kinds` types every column that may be named, and `.` stands for `rest`."""
    reader = Reader(text, list(kinds))
    response, factors = reader.response(), dict[str, Tree]()
    names: dict[Any, str] = {}
    terms, offsets, absorbed = [], {}, reader.absorbed()
    for term in _terms(reader, [n for n in rest if not any(n in each for each in absorbed)]):
        own = []
        for factor in (each for each in term.factors if each.expr != "1"):
            tree = reader.tree(factor.expr)
            if not any(columns_of(tree)):
                raise HoldwaterError(f"The term {reader.spelt(factor.expr)!r} names no column.")
            name = tree[1] if tree[0] == "column" else reader.spelt(factor.expr, "`")
            if tree[0] == OFFSET:
                if len(term.factors) > 1 or is_category(tree[1][0], kinds):
                    raise HoldwaterError(f"{name} must be a number, and a term of its own.")
                offsets[name] = tree[1][0]
                break
            # As in R and patsy, true and false are two levels.
            tree = (CATEGORY, (tree,), {}) if is_comparison(tree) else tree
            factors[names.setdefault(repr(tree), name)] = tree
            own.append(names[repr(tree)])
        else:
            terms.append(own)
    if not (terms or offsets or absorbed):
        raise HoldwaterError(f"The formula {text!r} has no terms.")
    categories = {name for name, tree in factors.items() if is_category(tree, kinds)}
    if absorbed:
        # The effects hold the intercept, so categories are coded as they would be beside one.
        products = tuple(each for each in _products([[], *terms], categories) if each)
    else:
        products = _products(terms, categories) if terms else ()
    formula = Formula(text, response, factors, products, offsets, absorbed)
    if formula.target in formula.columns:
        raise HoldwaterError(f"The target {formula.target!r} cannot be on both sides of a formula.")
    return formula


def is_category(tree: Tree, kinds: Mapping[str, str]) -> bool:
    if tree[0] == "I":
        return is_category(tree[1][0], kinds)
    return tree[0] == CATEGORY or (tree[0] == "column" and kinds[tree[1]] in ("category", "text"))


def _terms(reader: Reader, rest: Sequence[str]) -> list[Any]:
    from formulaic.parser import DefaultFormulaParser

    # Every name as the one alias, so that `. - a` finds the `a` that `.` gave.
    aliases = {name: f"_quoted{len(reader.quoted) + at}_" for at, name in enumerate(reader.names)}
    reader.quoted += reader.names
    parser = DefaultFormulaParser(feature_flags=set())
    context = {"__formulaic_variables_available__": [aliases[name] for name in rest]}
    context["__formulaic_variables_used_lhs__"] = []
    try:
        tree = parser.get_ast(reader.right, context=context)
        for token in _tokens(tree):
            if token.kind.value == "name":
                token.token = aliases[reader.column(token.token)]
        if _most_terms(tree, len(rest)) > MOST_TERMS:
            raise HoldwaterError(
                f"The formula expands to too many terms: the limits are {MOST_TERMS:,} terms and "
                f"{MOST_FORMULA_COLUMNS:,} columns. Use fewer interactions."
            )
        terms = tree.to_terms(context=context)
        return sorted(getattr(terms, "root", terms), key=lambda term: term.degree)
    except HoldwaterError:
        raise
    except Exception as error:
        # formulaic lets many kinds of error through on malformed text.
        reason = reader.spelt(str(error).split("\n")[0], "`")
        raise HoldwaterError(f"Cannot read the formula: {reason}") from error


def _tokens(node: Any) -> list[Any]:
    if hasattr(node, "token"):
        return [node]
    return [token for argument in node.args for token in _tokens(argument)]


def _most_terms(node: Any, rest: int) -> int:
    if hasattr(node, "token"):
        return 1
    symbol, sizes = node.operator.symbol, [_most_terms(each, rest) for each in node.args]
    if symbol == ".":
        return rest
    if symbol == "in":
        # formulaic adds the outer term, and R does not.
        raise HoldwaterError("A formula cannot hold %in%. Write a:g, or g/a for g + a:g.")
    if max(sizes) > MOST_TERMS or symbol in ("+", "-"):
        return sum(sizes)
    if symbol == "**":
        power = int(node.args[1].token)
        if power > 20 or sizes[0] ** power > MOST_EXPANSION_STEPS:
            return MOST_TERMS + 1
        return sum(comb(sizes[0], size) for size in range(1, power + 1))
    return sizes[0] * sizes[1] + (0 if symbol == ":" else sum(sizes))


def _products(terms: list[list[str]], categories: set[str]) -> tuple[Any, ...]:
    """formulaic decides which categories lose their reference level, on a stand-in table."""
    import formulaic
    import pandas as pd

    if any(len(categories.intersection(term)) > 8 for term in terms):
        raise HoldwaterError("A formula may cross at most 8 categories in one term.")
    aliases = {name: f"f{at}" for at, name in enumerate({n: 0 for term in terms for n in term})}
    names = {alias: name for name, alias in aliases.items()}
    frame = pd.DataFrame(
        {
            alias: pd.Categorical(["a", "b"]) if name in categories else [1.0, 2.0]
            for name, alias in aliases.items()
        },
        index=[0, 1],
    )
    written = dict.fromkeys(":".join(aliases[name] for name in term) or "1" for term in terms)
    spec = formulaic.Formula(list(written), _ordering="none").get_model_matrix(frame, context={})
    return tuple(
        tuple((names[each.factor.expr], each.reduced) for each in scoped.factors)
        for encoded in spec.model_spec.structure
        for scoped in encoded.scoped_terms
    )
