"""Checking a user's candidates against the table, before any of them trains."""

from holdwater.api.options import Options
from holdwater.api.study import Study
from holdwater.ensemble.layers import Layer
from holdwater.errors import HoldwaterError
from holdwater.learners.learner import Learner


def bind_candidates(
    options: Options, study: Study
) -> tuple[tuple[Layer, ...] | None, list[str], bool]:
    """The layers, the columns that their formulas read, and whether any reads the whole frame."""
    if options.layers is None:
        return None, [], False
    layers, literal, raw = [], [], False
    for depth, layer in enumerate(options.layers):
        bound = {name: learner.checked() for name, learner in layer.items()}
        for name, learner in bound.items():
            if learner.algorithm == "formula":
                below = list(options.layers[depth - 1]) if depth else []
                bound[name] = _bound_formula(learner, study, below)
                literal += [c for c in bound[name].parameters["columns"] if c not in below]
            raw |= learner.algorithm == "estimator" and learner.features.raw
        layers.append(bound)
    return tuple(layers), list(dict.fromkeys(literal)), raw


def _bound_formula(learner: Learner, study: Study, below: list[str]) -> Learner:
    from holdwater.learners.formula import bind

    rows = study.rows
    assert rows.target is not None
    if rows.target.task == "multiclass":
        raise HoldwaterError(
            f"A formula needs a number or two classes, but {rows.target.name!r} was read as "
            f"{rows.target.classes} classes. If it is a quantity, pass task='regression'."
        )
    kinds = {column.name: column.kind for column in rows.schema.columns}
    rest = below or [n for n, kind in study.subject.kinds.items() if kind in ("number", "category")]
    bound = bind(learner, rows.target, kinds | dict.fromkeys(below, "number"), rest)
    return (
        bound.but(original=True) if below and set(bound.parameters["columns"]) - {*below} else bound
    )
