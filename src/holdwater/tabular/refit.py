"""`refit`: a model's chosen recipe on new data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from holdwater.errors import HoldwaterError
from holdwater.io.column_names import match_columns
from holdwater.io.reading import read_table
from holdwater.learners.member import BASELINE
from holdwater.options.parsing import read_options
from holdwater.runs import Call
from holdwater.scoring.metrics import SCORERS
from holdwater.tabular.choose_split import role_options
from holdwater.tabular.fit import fit_table
from holdwater.tabular.fitted import Fitted, TrainedModel


def refit(fitted: Fitted, data: Any, given: Mapping[str, Any]) -> TrainedModel:
    target, summary, stack = fitted.target, fitted.summary, fitted.stack
    if "metric" not in given and summary.metric not in SCORERS:
        raise HoldwaterError(
            f"The model does not hold the code of {summary.metric!r}. Pass metric."
        )
    table = read_table(data, read_options(given))
    # Typing the first row refuses a table that lacks a column, in the usual words.
    fitted.schema.apply(replace(table, frame=table.frame.head(1)))
    columns = (*fitted.schema.columns, target.column)
    found = match_columns([each.name for each in columns], table.frame.columns, table.name)
    table = replace(table, frame=table.frame.rename({own: name for name, own in found.items()}))
    wanted = {each.name for each in columns}
    recipe = {
        "target": target.name,
        "task": target.task,
        "metric": summary.metric,
        # Under a random split, copies of rows must still be looked for.
        "group": None
        if summary.split.kind == "random" and "copied-rows" in summary.checked
        else False,
        **role_options(fitted.roles, summary.split.kind),
        **fitted.options,
        "quantiles": stack.quantiles or None,
        "monotone": {n: s for n, s in fitted.layout.roles.monotone.items() if n in wanted} or None,
        "drop": [name for name in table.frame.columns if name not in wanted],
        "types": {each.name: each.kind for each in fitted.schema.columns},
        "na": {each.name: each.na for each in columns if each.na},
        "layers": [
            {name: candidate.learner for name, candidate in layer.items()} or {"baseline": BASELINE}
            for layer in stack.layers
        ],
    }
    if target.task == "binary" and target.labels:
        recipe["positive"] = target.labels.values[target.positive]
    if "cost" in given:
        # New prices call for a new threshold.
        recipe.pop("threshold", None)
    stated = {key: value for key, value in recipe.items() if value is not None}
    return fit_table(table, Call.of("fit", {**stated, **given}), stack.weights)
