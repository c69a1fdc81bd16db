"""Checking a user's candidates against the table, before any of them trains."""

from collections.abc import Sequence
from dataclasses import dataclass

from holdwater.ensemble.layers import Layer
from holdwater.errors import HoldwaterError
from holdwater.formula.parsing import parse_formula
from holdwater.learners.learner import Learner
from holdwater.options.parsing import Options
from holdwater.tabular.task import Task


@dataclass(frozen=True)
class BoundLayers:
    layers: tuple[Layer, ...] | None = None
    # The table's columns that formulas read.
    literal: tuple[str, ...] = ()
    # Whether anything reads the other columns, and whether it wants them as a frame.
    open: bool = True
    raw: bool = False


def bind_layers(options: Options, task: Task) -> BoundLayers:
    if options.layers is None:
        return BoundLayers()
    layers, literal, readers = [], [], []
    for depth, layer in enumerate(options.layers):
        bound = {name: learner.checked() for name, learner in layer.items()}
        below = list(options.layers[depth - 1]) if depth else []
        for name, learner in bound.items():
            if learner.algorithm == "formula":
                bound[name] = _bound_formula(learner, task, options, below)
                literal += [c for c in bound[name].parameters["parsed"].columns if c not in below]
            elif not depth or learner.original:
                readers.append(learner)
        layers.append(bound)
    raw = any(learner.features.raw for learner in readers)
    return BoundLayers(tuple(layers), tuple(dict.fromkeys(literal)), bool(readers), raw)


def _bound_formula(learner: Learner, task: Task, options: Options, below: Sequence[str]) -> Learner:
    """In an upper layer, a formula's terms may be the candidates of the layer below."""
    target, text = task.target, learner.parameters.get("formula")
    assert target is not None
    if not isinstance(text, str):
        raise HoldwaterError("Give a formula as text, such as 'rent ~ size + borough'.")
    if target.task == "multiclass":
        raise HoldwaterError(
            f"A formula needs a number or two classes, but {target.name!r} has {target.classes}."
        )
    kinds = {column.name: column.kind for column in task.schema.columns}
    apart = task.withheld | (
        {task.column(options.group)} if isinstance(options.group, str) else set()
    )
    rest = below or [name for name in kinds if name not in apart]
    formula = learner.parameters.get("parsed") or parse_formula(
        text, kinds | dict.fromkeys(below, "number"), rest
    )
    if formula.target != target.name:
        raise HoldwaterError(
            f"{text!r} predicts {formula.target!r}, but the target is {target.name!r}."
        )
    if target.classes and formula.response[0] != "column":
        raise HoldwaterError(f"{target.name!r} holds classes, which a formula cannot transform.")
    # A detected group changes the split, but only one that the user names changes the errors.
    se = learner.parameters.get("se") or (
        "cluster" if isinstance(options.group, str) else "classical"
    )
    return learner.but(
        parsed=formula, se=se, original=bool(below and set(formula.columns) - {*below})
    )
