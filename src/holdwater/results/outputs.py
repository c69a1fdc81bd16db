"""Refusing, before any work is done, the outputs that a call could not or must not write."""

from collections.abc import Mapping
from typing import Any

from holdwater.io.outputs import MODEL, REPORT, check_output
from holdwater.options.recipe import parse_layers
from holdwater.options.signatures import OUTPUTS
from holdwater.persistence import model_file

FURTHER_INPUTS = ("test", "valid", "future", "holidays")


def check_outputs(given: Mapping[str, Any], *inputs: Any, model: str = "save") -> None:
    """`model` is the option that names the model's file."""
    taken = [*inputs, *(given.get(option) for option in FURTHER_INPUTS)]
    for option in OUTPUTS:
        check_output(given.get(option), *taken)
        taken.append(given.get(option))
    REPORT.check_replaces_its_like(given.get("report"))
    MODEL.check_replaces_its_like(given.get(model))
    if given.get(model) and given.get("layers") is not None:
        for layer in parse_layers(given["layers"]):
            model_file.check_storable(tuple(layer.values()))
