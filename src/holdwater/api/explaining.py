"""Importance, contributions, gains and the report of a table model."""

from typing import Any

from holdwater.explain.details import Details


def diagnose(vetted: Any, built: Any, tests: Any, runner: Any, costly: bool) -> Details:
    return Details()
