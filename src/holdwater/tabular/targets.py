"""What kind of number is predicted, and the options that speak of it."""

from dataclasses import replace

import numpy as np

from holdwater.errors import HoldwaterError
from holdwater.features.roles import Roles
from holdwater.formula.families import METRIC_OF_FAMILY, family_name
from holdwater.io.column_names import match_columns
from holdwater.io.table import Table, listed_columns
from holdwater.options.parsing import Options
from holdwater.schema.counts import deviance_with_exposure, suited_deviance
from holdwater.schema.target import row_names
from holdwater.scoring.metrics import SCORERS, at_levels
from holdwater.tabular.task import Task, load_task

# Logs are learned where they take away at least this much of the target's skewness.
LEAST_SKEW_REMOVED = 1.0


def load_target(table: Table, target: str, options: Options) -> tuple[Task, Roles]:
    task = load_task(table, target, _implied(table, options))
    if task.objective.is_classification:
        for option in ("exposure", "quantiles", "family"):
            if getattr(options, option):
                raise HoldwaterError(f"{option} applies to a number, but {target!r} holds classes.")
    exposure = options.exposure and _number_column("exposure", options.exposure, task)
    if exposure:
        task = _with_exposure(task, exposure)
    if not task.objective.is_classification:
        task = _with_suited_loss(task, options, bool(exposure))
    if exposure and task.objective.definition.log_target:
        raise HoldwaterError("rmsle cannot be used with exposure. Use poisson, tweedie or gamma.")
    if options.monotone and task.objective.is_multiclass:
        raise HoldwaterError("monotone applies to a number or to two classes, not to more.")
    monotone = {_number_column("monotone", name, task): s for name, s in options.monotone.items()}
    cluster = options.cluster and task.column(options.cluster)
    return task, Roles(exposure, monotone, cluster)


def _implied(table: Table, options: Options) -> Options:
    """A family implies a metric, and these options all imply a number."""
    learners = (learner for layer in options.layers or () for learner in layer.values())
    named = [options.family, *(learner.parameters.get("family") for learner in learners)]
    families = [family_name(each) for each in named if each is not None]
    metric = options.metric or (METRIC_OF_FAMILY[families[0]] if families else None)
    numeric = metric is None and bool(options.exposure or options.quantiles)
    # A column with a role is read, even if it is dropped as a feature.
    roles = [name for name in (options.exposure, options.cluster) if name]
    read = match_columns(roles, table.frame.columns, table.name).values()
    drop = tuple(name for name in listed_columns(options.drop, table) if name not in read)
    task = options.task or ("regression" if numeric else None)
    return replace(options, metric=metric, task=task, drop=drop)


def _number_column(option: str, given: str, task: Task) -> str:
    name = task.column(given)
    if task.schema[name].kind != "number":
        raise HoldwaterError(
            f"{option} needs a column of numbers, but {name!r} is read as a "
            f"{task.schema[name].kind}. Set types if that is wrong."
        )
    if task.target and name == task.target.name:
        raise HoldwaterError(f"{option} cannot name the target {name!r}.")
    return name


def _with_exposure(task: Task, name: str) -> Task:
    values = task.frame[name].to_numpy()
    if len(bad := task.position[values < 0]):
        raise HoldwaterError(f"The exposure {name!r} is negative in {row_names(bad)}.")
    if not (values > 0).any():
        raise HoldwaterError(f"The exposure {name!r} is 0 or missing in every row.")
    task = task.keep(values > 0, f"whose exposure {name!r} is 0 or missing")
    return replace(task, withheld=task.withheld | {name})


def _with_suited_loss(task: Task, options: Options, exposed: bool) -> Task:
    assert task.target is not None
    learners = [learner for layer in options.layers or () for learner in layer.values()]
    formulas = [learner for learner in learners if learner.algorithm == "formula"]
    suited = deviance_with_exposure(task.y) if exposed else suited_deviance(task.y)
    stated = options.metric or options.family or any("family" in f.parameters for f in formulas)
    if task.scorer.levels or (options.quantiles and not stated):
        loss = suited[0] if suited else "log" if not exposed and _logs_suit(task.y) else "squared"
        return replace(
            task, scorer=replace(at_levels(SCORERS["pinball"], options.quantiles), loss=loss)
        )
    # A formula with no family is least squares, as its author knows.
    if stated or suited is None or (formulas and not exposed):
        return task
    metric, reason = suited
    note = f"Metric: {metric}, since {task.target.name!r} {reason}. Set metric to change it."
    return replace(task, scorer=SCORERS[metric], notes=(*task.notes, note))


def _logs_suit(y: np.ndarray) -> bool:
    """A quantile of the log is the log of the quantile, so the better-behaved scale may be used."""

    def skewness(values: np.ndarray) -> float:
        return abs(float(np.mean(((values - values.mean()) / values.std()) ** 3)))

    return bool(y.min() >= 0) and skewness(y) - skewness(np.log1p(y)) > LEAST_SKEW_REMOVED
