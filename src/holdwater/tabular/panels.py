"""Splitting rows so that a formula with an effect for each entity or period can be judged."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from holdwater.checks.dataset import column_values
from holdwater.engine.runner import Runner
from holdwater.errors import HoldwaterError, listed
from holdwater.options.holdout_spec import Boundary, parse_cut
from holdwater.options.parsing import Options
from holdwater.tabular.candidates import BoundLayers
from holdwater.tabular.choose_split import SplitTask, choose_split
from holdwater.tabular.task import Task

# Of the rows at known levels that a random split gives. With fewer, most levels are new.
LEAST_KNOWN = 0.5


def split_for(candidates: BoundLayers, task: Task, options: Options, runner: Runner) -> SplitTask:
    """A new level has no estimate, so a split that holds whole levels out gives way."""
    shared = list(candidates.absorbed)
    if isinstance(options.group, str) and task.column(options.group) in candidates.effects:
        shared, options = [task.column(options.group), *shared], replace(options, group=False)
    split = choose_split(task, options, runner, literal=candidates.literal)
    for role in ("time", "group"):
        if role in split.rule.kind and (held := _held_out(split, candidates.effects, role)):
            if role == "time" and _asks_for_later_rows(options):
                raise HoldwaterError(
                    f"A formula has an effect for each level of {listed(held)}, so it cannot "
                    "predict later rows. Drop that effect, or the date or gap that asks for them."
                )
            shared, options = [*shared, *held], replace(options, **{role: False})  # type: ignore[arg-type]
            split = choose_split(task, options, runner, literal=candidates.literal)
    if not shared:
        return split
    rows = "other" if split.rule.time is None else "later"
    names = listed(dict.fromkeys(shared))
    note = (
        f"A formula has an effect for each level of {names}, so it is judged on {rows} rows of "
        "the same levels. The score says nothing of new ones."
    )
    return replace(split, notes=(*split.notes, note))


def _asks_for_later_rows(options: Options) -> bool:
    cuts = (parse_cut(option, getattr(options, option)) for option in ("test", "valid"))
    return options.gap is not None or any(isinstance(cut, Boundary) for cut in cuts)


def _held_out(split: SplitTask, effects: Sequence[str], role: str) -> list[str]:
    """The effects whose levels a split by `role` alone would mostly hold out."""
    if not effects:
        return []
    rule = replace(split.rule, **{"group" if role == "time" else "time": None})  # type: ignore[arg-type]
    tried = (rule.holdout(0.1, 0), replace(rule, time=None, group=None).holdout(0.1, 0))
    if tried[0] is None or tried[1] is None:
        return []

    def mostly_new(name: str) -> bool:
        values = column_values(split.task.frame[name])
        ours, random = (np.isin(values[f.scored], values[f.train]).mean() for f in tried if f)
        return bool(ours < LEAST_KNOWN * random)

    return [name for name in effects if mostly_new(name)]
