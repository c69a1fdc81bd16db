"""Naming the shocks in a history, and the covariates that go beyond it."""

from collections.abc import Mapping

import numpy as np

from holdwater.errors import counted, listed
from holdwater.series.backtest.conditions import beyond_range
from holdwater.series.data.covariates import terms_by_role
from holdwater.series.data.reading import History
from holdwater.series.effects.estimate import effects_of
from holdwater.series.effects.shocks import Shock
from holdwater.series.models.adjusted import CalendarAdjusted
from holdwater.series.models.contract import Forecaster

MOST_NAMED = 3
SHOCKS = {
    "break": ("temporary break", "Left {} out of the training"),
    "spike": ("one-off spike", "Left {} out of the training"),
    "shift": ("level shift", "Followed {}"),
}


def effect_notes(history: History, members: Mapping[str, Forecaster]) -> list[str]:
    adjusted = any(isinstance(each, CalendarAdjusted) for each in members.values())
    shocks = effects_of(history.panel).shocks if adjusted else []
    notes = []
    for kind, (noun, sentence) in SHOCKS.items():
        if found := [each for each in shocks if each.kind == kind]:
            found.sort(key=lambda each: -abs(each.size) * (each.last + 1 - each.first))
            places = "; ".join(_place(history, each) for each in found[:MOST_NAMED])
            largest = ", the largest" * (len(found) > MOST_NAMED)
            notes.append(f"{sentence.format(counted(len(found), noun))}{largest}: {places}.")
    return notes + _extrapolation(history)


def _place(history: History, shock: Shock) -> str:
    panel, layout = history.panel, history.layout
    steps = np.array([shock.first, shock.last])
    first, last = layout.labels(panel.first[shock.column] + steps * layout.grid.every)
    when = f"from {first} to {last}" if shock.kind == "break" else f"at {first}"
    whose = f" in {history.name(shock.column)!r}" * (len(panel) > 1)
    return f"{'up' if shock.size > 0 else 'down'} {when}{whose}"


def _extrapolation(history: History) -> list[str]:
    panel = history.panel
    beyond = beyond_range(panel, panel.slots(panel.ends, 0, panel.horizon)) > 0
    terms = np.array(terms_by_role(history.layout.covariates)["future"])
    if not beyond.any():
        return []
    return [
        f"At {counted(int(beyond.any(axis=2).sum()), 'step')} ahead, "
        f"{listed(terms[beyond.any(axis=(0, 1))].tolist())} lies outside anything in the history. "
        "The forecast there is an extrapolation, and its interval is wider."
    ]
