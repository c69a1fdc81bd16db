"""Refusing, before any work is done, the outputs that a call could not or must not write."""

from collections.abc import Mapping
from typing import Any

from holdwater.io.writing import check_output
from holdwater.options.signatures import OUTPUTS

FURTHER_INPUTS = ("test", "valid", "future")


def check_outputs(given: Mapping[str, Any], *inputs: Any) -> None:
    taken = [*inputs, *(given.get(option) for option in FURTHER_INPUTS)]
    for option in OUTPUTS:
        check_output(given.get(option), *taken)
        taken.append(given.get(option))
