"""Checking a user's candidates against the table, before any of them trains."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from holdwater.ensemble import portfolio
from holdwater.ensemble.build import StackSpec
from holdwater.ensemble.layers import Layer
from holdwater.errors import HoldwaterError
from holdwater.features.training import Training
from holdwater.formula.families import METRIC_OF_FAMILY, family_name
from holdwater.formula.parsing import parse_formula
from holdwater.learners.learner import Learner
from holdwater.options.parsing import Options
from holdwater.options.recipe import AUTO
from holdwater.schema.target import check_scorable
from holdwater.tabular.task import Task


@dataclass(frozen=True)
class BoundLayers:
    layers: tuple[Layer, ...] | None = None
    # The table's columns that formulas read.
    literal: tuple[str, ...] = ()
    # Whether anything reads the other columns, and whether it wants them as a frame.
    open: bool = True
    raw: bool = False
    # The columns with an estimate for each level, and those of them that stand after a `|`.
    effects: tuple[str, ...] = ()
    absorbed: tuple[str, ...] = ()


def bind_layers(options: Options, task: Task) -> BoundLayers:
    learners = [learner for layer in options.layers or () for learner in layer.values()]
    for option in ("family", "cluster"):
        if getattr(options, option) and not any(each.algorithm == "formula" for each in learners):
            hint = " For other candidates, set metric." * (option == "family")
            raise HoldwaterError(f"{option} applies to formulas, such as 'y ~ x'.{hint}")
    if options.layers is None:
        return BoundLayers()
    kinds = {column.name: column.kind for column in task.schema.columns}
    layers, literal, effects, absorbed, frames = [], [], [], [], []
    for depth, layer in enumerate(options.layers):
        bound = {name: _checked(learner, depth) for name, learner in layer.items()}
        below = list(options.layers[depth - 1]) if depth else []
        for name, learner in bound.items():
            if learner.algorithm == "formula":
                bound[name] = _bound_formula(learner, task, options, below)
                formula = bound[name].parameters["parsed"]
                literal += [each for each in formula.columns if each not in below]
                effects += formula.effect_columns(kinds | dict.fromkeys(below, "number"))
                absorbed += [column for each in formula.absorbed for column in each]
            elif not depth or learner.original:
                frames.append(learner.algorithm != AUTO and learner.features.raw)
        layers.append(bound)
    return BoundLayers(
        tuple(layers),
        tuple(dict.fromkeys(literal)),
        bool(frames),
        any(frames),
        tuple(each for each in dict.fromkeys(effects) if each in literal),
        tuple(dict.fromkeys(absorbed)),
    )


def _checked(learner: Learner, depth: int) -> Learner:
    if learner.algorithm != AUTO:
        return learner.checked()
    if depth or learner.parameters:
        raise HoldwaterError("auto belongs in the first layer, and takes no parameters.")
    return learner


def stack_spec(candidates: BoundLayers, data: Training, spec: StackSpec) -> StackSpec:
    """With `auto` in one layer the search runs as usual, and the user's candidates join it."""
    if candidates.layers is None:
        return spec
    first, *upper = candidates.layers
    own = {name: each for name, each in first.items() if each.algorithm != AUTO}
    if len(own) == len(first):
        return replace(spec, layers=candidates.layers)
    core, taken = portfolio.feeding(data), {name for layer in candidates.layers for name in layer}

    def free(name: str) -> str:
        names = (f"{name}_{number}" for number in count(2))
        return next(each for each in names if each not in taken and each not in core)

    if upper:
        usual = {free(name) if name in taken else name: each for name, each in core.items()}
        return replace(spec, layers=(usual | own, *upper))
    return replace(spec, extra={free(n) if n in core else n: each for n, each in own.items()})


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
    named = (each for each in (options.group, options.cluster) if isinstance(each, str))
    apart = task.withheld | {task.column(each) for each in named}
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
    if AUTO in below and AUTO in formula.columns:
        raise HoldwaterError("auto is several candidates, so a formula cannot have it as a term.")
    # A detected group changes the split, but only one that the user names changes the errors.
    clustered = options.cluster or isinstance(options.group, str)
    se = learner.parameters.get("se") or ("cluster" if clustered else "classical")
    if options.cluster and se != "cluster":
        raise HoldwaterError(f"cluster asks for clustered errors, so se cannot be {se!r}.")
    family = _family(learner, task, options)
    if family and formula.response[0] != "column":
        raise HoldwaterError(
            f"A {family} formula has a log link already. Write the plain target: '{target.name} ~'."
        )
    if family:
        check_scorable(METRIC_OF_FAMILY[family], task.y, task.position, target.name)
    original = bool(below and set(formula.columns) - {*below})
    return learner.but(parsed=formula, se=se, family=family, original=original)


def _family(learner: Learner, task: Task, options: Options) -> str | None:
    """An exposure multiplies the prediction, which takes a log link."""
    given = learner.parameters.get("family") or options.family
    if given and task.objective.is_classification:
        raise HoldwaterError("family applies to a number, but the target holds classes.")
    if not given and options.exposure:
        return "gamma" if task.scorer.loss == "gamma" else "poisson"
    return family_name(given) if given else None
