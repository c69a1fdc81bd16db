"""Everything that a table model's file holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from holdwater.checks.split.shared_rows import SeenRows
from holdwater.ensemble.build import ValidatedStack
from holdwater.ensemble.stack import Stack
from holdwater.explain.details import Details
from holdwater.features.inputs import InputLayout, prediction_columns
from holdwater.monitoring.reference import Reference
from holdwater.options.holdout_spec import parse_cut
from holdwater.schema.schema import Schema
from holdwater.schema.target import Target
from holdwater.scoring.metrics import SCORERS, Scorer
from holdwater.stored import Stored
from holdwater.summary import FitSummary, Pricing
from holdwater.tabular.choose_split import SplitTask

# What `refit` repeats. A date or a table as test or valid belongs to the old data.
KEPT_OPTIONS = (
    "folds",
    "repeats",
    "gap",
    "threshold",
    "cost",
    "trust",
    "min_count",
    "seed",
    "train_on_all",
)


@dataclass(frozen=True, eq=False)
class Fitted(Stored):
    schema: Schema
    layout: InputLayout
    target: Target
    # The time, group and weight columns, where there are any.
    roles: dict[str, str]
    stack: Stack
    summary: FitSummary
    options: dict[str, Any]
    seen: SeenRows
    details: Details
    reference: Reference
    # On the test rows, if mistakes were given a cost.
    pricing: Pricing | None = None

    # What a user's own metric reads, since its name does not say.
    metric_needs: str | None = None

    @property
    def needs(self) -> str | None:
        named = SCORERS.get(self.summary.metric)
        return named.needs if named else self.metric_needs

    @classmethod
    def upgraded(cls, stored: dict[str, Any], version: int) -> dict[str, Any]:
        if "reference" in stored:
            return stored
        known = stored["profile"], stored["layout"], stored["details"].importance
        return stored | {"reference": Reference.from_profile(*known)}

    @cached_property
    def input_schema(self) -> Schema:
        return self.schema.select(self.layout.names)


class TrainedModel(NamedTuple):
    """A new model, with what a model file does not hold."""

    fitted: Fitted
    scorer: Scorer | None
    out_of_fold: pl.DataFrame | None = None


def kept_options(given: Mapping[str, Any]) -> dict[str, Any]:
    kept = {key: given[key] for key in KEPT_OPTIONS if key in given}
    cuts = {key: parse_cut(key, given.get(key)) for key in ("test", "valid")}
    kept |= {key: cut for key, cut in cuts.items() if isinstance(cut, float)}
    if hasattr(kept.get("gap"), "total_seconds"):
        kept["gap"] = f"{kept['gap'].total_seconds():f}s"
    if isinstance(kept.get("trust"), set | frozenset):
        kept["trust"] = sorted(kept["trust"])
    return kept


def out_of_fold_table(split_task: SplitTask, validated: ValidatedStack) -> pl.DataFrame:
    """Per usable row: its position in the table, set, fold and each candidate's prediction."""
    task, split, target = split_task.task, split_task.split, split_task.task.target
    assert target is not None
    count, train = len(task.y), split.main.train
    sets, which = split.sets(), np.zeros(count, dtype=int)
    for at, members in enumerate(sets.values(), 1):
        which[members] = at
    fold = np.full(count, np.nan)
    for at, each in reversed(list(enumerate(split.main.folds))):
        fold[train[each.scored]] = at
    columns = {}
    labels = target.labels.values if target.labels else None
    natural = {
        name: validated.data.objective.natural(each) for name, each in validated.predictions.items()
    }
    for name, values in prediction_columns(natural, labels).items():
        columns[name] = np.full(count, np.nan)
        columns[name][train] = values
    return pl.DataFrame(
        [
            pl.Series("row", task.position),
            pl.Series("set", ["unused", *sets]).gather(which),
            pl.Series("fold", fold, nan_to_null=True).cast(pl.Int64),
            *(pl.Series(name, values, nan_to_null=True) for name, values in columns.items()),
        ]
    )
